"""Passages and lessons, from an invented catalogue to the API, the command and the pages."""

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import moocsearch
from moocsearch.cli import app
from search_service.deep_links import at_anchor, at_second
from tests.homes import copy_home

CHAT = [
    "Welcome back, and thank you for all of your kind messages",
    "Please remember to hand in the worksheet before Friday",
    "The forum is open if anything was unclear last time",
    "We have a great deal to get through today",
] * 4
QUOTE = ["and so it is that", "a bubble of trapped air makes the pot explode in the kiln"]
BREAD = (
    "Yeast feeds on sugar and gives off carbon dioxide. The gas is caught by gluten, and the dough swells. "
    "A warm kitchen speeds up fermentation, and the loaf doubles in an hour. "
)
OPENING = "A practical evening class for neighbours. " + ". ".join(CHAT)


def lesson(name, course, title, *lines, **columns):
    cues = [{"start": 10 * at, "text": line} for at, line in enumerate([*CHAT, *lines, *CHAT])]
    return {"id": name, "course_id": course, "title": title, "transcript": cues, **columns}


ROWS = [
    {"id": "pots", "title": "Pottery", "description": "Make bowls and mugs.", "level": "Beginner"},
    lesson("wedge", "pots", "Wedging", *QUOTE, "Knead the clay well", url="https://www.youtube.com/watch?v=abc"),
    lesson("throw", "pots", "Throwing", "Centre the clay on the wheel", url="javascript:alert(1)"),
    lesson("trim", "pots", "Trimming", "Shave the clay foot", video_url="https://example.org/secret.mp4"),
    lesson("glaze", "pots", "Glazing <b>", "Dip the clay in the glaze", level="Advanced"),
    lesson("soil", "garden", "Soil", "Heavy clay holds water", course_title="Gardening"),
    lesson("seeds", "garden", "Seeds", "Sow thinly, and never in clay", course_title="Gardening"),
    {"id": "home", "title": "Home skills", "description": f"{OPENING}. {BREAD * 3}"},
    {
        "id": "bikes",
        "title": "Bicycles",
        "url": "https://example.org/bikes",
        "description": "<p>Look after a bicycle.</p><h2 id='flat'>Flat tyres</h2><p>Patch the puncture.</p>",
    },
]


@pytest.fixture(scope="module")
def home(index_rows):
    return index_rows(ROWS)


@pytest.fixture(scope="module")
def search(home):
    return moocsearch.Search(home, warm=False).search


def lessons_of(reply):
    return {hit.id: [one.id for one in hit.lessons] for hit in reply.hits}


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (f'"{QUOTE[1]}"', 170),
        ("bubble of air makes a pot really explode", 170),
        ("so it is that a bubble of trapped air", 160),
    ],
)
def test_a_quotation_gives_its_cue(search, text, start):
    hit = search(text).hits[0]
    passage = hit.lessons[0].passage
    assert (hit.id, hit.outline, passage.start) == ("pots", None, start)
    assert passage.url == f"https://www.youtube.com/watch?v=abc&t={start}s"
    assert "<mark>bubble</mark>" in hit.lessons[0].highlights.description


def test_a_course_found_by_the_meaning_of_a_later_passage_shows_it(search):
    hit = search("why does bread rise").hits[0]
    assert (hit.id, hit.passage.start) == ("home", None)
    assert "the dough swells" in hit.highlights.description
    assert "neighbours" not in hit.passage.text
    assert search("").hits[0].passage is None


def test_a_passage_links_to_its_heading(search):
    passage = search("puncture").hits[0].passage
    assert (passage.heading, passage.url) == ("Flat tyres", "https://example.org/bikes#flat")


def test_no_link_is_unsafe_or_private(search):
    passages = {hit.id: hit.passage for hit in search("clay", group=False).hits}
    assert [(passages[name].start, passages[name].url) for name in ("throw", "trim")] == [(160, None)] * 2


def test_a_course_comes_once_with_its_best_lessons(search):
    reply = search('"clay"', facets=["level"], sort="title")
    pots, garden = reply.hits
    assert reply.total == 2
    assert (pots.id, pots.runs, pots.lesson_count, len(pots.lessons)) == ("pots", 1, 4, 3)
    assert [one.score for one in pots.lessons] == sorted((one.score for one in pots.lessons), reverse=True)
    assert (garden.parent_title, garden.id, garden.lesson_count) == ("Gardening", garden.lessons[0].id, 2)
    assert search('"clay"', sort="title", start=1).hits == (garden,)
    assert search('"clay"', group=False).total == 6
    for value in reply.facets["level"]:
        assert search('"clay"', filters=[f"level:{value.value}"]).total == value.count


def test_a_filter_holds_for_the_course_and_for_its_lessons(search):
    assert sorted(lessons_of(search("clay", filters=["level:Beginner"]))["pots"]) == ["throw", "trim", "wedge"]
    assert lessons_of(search("clay", filters=["level:Advanced"])) == {"glaze": ["glaze"]}


def test_hidden_lessons_and_those_of_hidden_courses_never_show(home, new_folder):
    copy = copy_home(home, new_folder() / "home")
    (copy / "rules.toml").write_text('hidden = ["pots", "soil"]')
    search = moocsearch.Search(copy, warm=False).search
    assert lessons_of(search('"clay"')) == {"seeds": ["seeds"]}
    assert search('"clay"', group=False).total == 1


def test_the_command_shows_passages_and_lessons(home):
    lines = CliRunner().invoke(app, ["search", QUOTE[1], "--size", "1", "--home", str(home)]).output.splitlines()
    assert lines[1:2] + lines[3:4] == ["  1. Pottery", "     - Wedging | id wedge"]
    assert QUOTE[1] in lines[4]
    assert "       2:50 | https://www.youtube.com/watch?v=abc&t=170s" in lines


def test_the_pages_lead_from_a_search_to_a_lesson_and_its_course(home, visit_home):
    page = visit_home(home, "/?q=trapped air&lang=fr")
    card = page.locator(".card").first
    link = card.get_by_role("link", name="Regarder à partir de 2:50")
    expect(link).to_have_attribute("href", "https://www.youtube.com/watch?v=abc&t=170s")
    link.click(trial=True)
    card.get_by_role("link", name="Wedging").click()
    page.locator(".offered").get_by_role("link", name="Pottery").click()
    expect(page.locator("[aria-labelledby=lessons] a")).to_have_text(["Wedging", "Throwing", "Trimming", "Glazing <b>"])
    expect(page.locator("#runs")).to_have_count(0)


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://youtu.be/abc?t=5&si=x", "https://youtu.be/abc?si=x&t=75s"),
        ("https://www.youtube-nocookie.com/embed/abc", "https://www.youtube-nocookie.com/embed/abc?start=75"),
        ("https://player.vimeo.com/video/1?h=2#t=3s", "https://player.vimeo.com/video/1?h=2#t=75s"),
        ("https://youtube.com.example.org/a.mp4?k=1", "https://youtube.com.example.org/a.mp4?k=1#t=75"),
        ("https://example.org/#/lessons/1", "https://example.org/#/lessons/1"),
    ],
)
def test_each_kind_of_address_gets_its_own_form_of_time(url, link):
    assert at_second(url, 75.9) == link


def test_an_anchor_is_escaped():
    assert at_anchor("https://example.org/a#old", 'é "x"') == "https://example.org/a#%C3%A9%20%22x%22"
