import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from search_core.analyzer import Analyzer
from search_core.course import Course, Outline
from search_core.rewrite import Alternative, Clause, Rewrite, Slot
from search_service.highlights import Highlighter
from search_service.passages import PassageFinder

ANALYZER = Analyzer()


def rewrite(query):
    slots = tuple(Slot((Alternative(term, (term,)),)) for term in ANALYZER.terms(query))
    return Rewrite((Clause(query, slots),))


def highlighter(query):
    return Highlighter(rewrite(query), ANALYZER)


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("problem solve", "Problem-Solving Skills", "<mark>Problem</mark>-<mark>Solving</mark> Skills"),
        ("electromagnetisme", "L’Électromagnétisme", "L’<mark>Électromagnétisme</mark>"),
        ("c", "C, C++ and Cocoa", "<mark>C</mark>, C++ and Cocoa"),
        ("c++", "C, C++", "C, <mark>C++</mark>"),
        ("net", "ASP.NET and net zero", "ASP.NET and <mark>net</mark> zero"),
        (".net", "ASP.NET and net zero", "ASP<mark>.NET</mark> and net zero"),
        ("art", "Start art articles", "Start <mark>art</mark> articles"),
        ("cs 229", "CS229", "<mark>CS229</mark>"),
        ("機械学習", "機械学習入門", "<mark>機械学習</mark>入門"),
        ("script", "<script>x</script>", "&lt;<mark>script</mark>&gt;x&lt;/<mark>script</mark>&gt;"),
    ],
)
def test_matches_are_marked(query, text, marked):
    assert highlighter(query).whole(text) == marked


def test_the_snippet_goes_to_a_late_match():
    text = "Clay is dug. " * 200 + "Then comes glazing. " + "It is fired. " * 200
    _, snippet = PassageFinder(rewrite("glaze"), ANALYZER, highlighter("glaze")).find(Course("a", "Pots", text), ())
    assert "<mark>glazing</mark>" in snippet
    assert snippet[0] == snippet[-1] == "…"
    assert len(snippet) < 300


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("ab İß<&.+#機械é1", max_size=6), st.text("ab İß<&.+#機械é1", max_size=40))
def test_marking_never_changes_the_text(query, text):
    bare = re.sub("</?mark>", "", highlighter(query).whole(text))
    assert bare == html.escape(text)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("ab é機械", max_size=12), st.lists(st.text("ab é<.機械\n", max_size=9), max_size=30), st.data())
def test_a_passage_is_a_part_of_the_text(query, pieces, data):
    text = " ".join(pieces * 8)
    cues = tuple(sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=5))))
    course = Course("a", "T", text, outline=Outline(cues, tuple(map(float, cues))))
    similarities = data.draw(st.lists(st.floats(-1, 1), max_size=4))
    passage, shown = PassageFinder(rewrite(query), ANALYZER, highlighter(query)).find(course, similarities)
    assert text.startswith(passage.text, passage.offset)
    assert re.sub("</?mark>|…", "", shown) == html.escape(passage.text)


@pytest.mark.parametrize("others", ["", "– “é”", "абвгдежзиклмнопрстуфхцчшщэюя"])
def test_a_word_is_marked_alike_whatever_else_the_text_holds(others):
    text = f"Web cobweb (web) 2web web's wéb webs, weber web {others}"
    marked = re.findall("<mark>(.*?)</mark>", highlighter("web").whole(text))
    assert marked == ["Web", "web", "web", "web&#x27;s", "wéb", "webs", "web"]
