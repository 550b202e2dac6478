import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from search_core.analyzer import Analyzer
from search_core.rewrite import Alternative, Clause, Rewrite, Slot
from search_service.highlights import Highlighter

ANALYZER = Analyzer()


def highlighter(query):
    slots = tuple(Slot((Alternative(term, (term,)),)) for term in ANALYZER.terms(query))
    return Highlighter(Rewrite((Clause(query, slots),)), ANALYZER)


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
    snippet = highlighter("glaze").snippet("Clay is dug. " * 200 + "Then comes glazing. " + "It is fired. " * 200)
    assert "<mark>glazing</mark>" in snippet
    assert snippet[0] == snippet[-1] == "…"
    assert len(snippet) < 300


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("ab İß<&.+#機械é1", max_size=6), st.text("ab İß<&.+#機械é1", max_size=40))
def test_marking_never_changes_the_text(query, text):
    bare = re.sub("</?mark>", "", highlighter(query).whole(text))
    assert bare == html.escape(text)


@pytest.mark.parametrize("others", ["", "– “é”", "абвгдежзиклмнопрстуфхцчшщэюя"])
def test_a_word_is_marked_alike_whatever_else_the_text_holds(others):
    text = f"Web cobweb (web) 2web web's wéb webs, weber web {others}"
    marked = re.findall("<mark>(.*?)</mark>", highlighter("web").whole(text))
    assert marked == ["Web", "web", "web", "web&#x27;s", "wéb", "webs", "web"]
