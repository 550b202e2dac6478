"""Typed columns from an export to replies, rules, pages and the words of a query."""

from datetime import date

import pytest

import moocsearch
from query_rewriter import quantities
from search_core.bundle import Bundle
from search_core.errors import BadRequestError
from search_core.home import Home
from search_core.rules import Rules
from search_core.settings import Search
from search_core.view import CatalogueView
from search_core.visibility import Audience, idle_rules

YEAR = date.today().year
ROWS = [
    {"id": "old", "title": "Beekeeping", "group": "bees", "start_date": f"15/02/{YEAR - 2}", "hours": "100"},
    {"id": "next", "title": "Beekeeping", "group": "bees", "start_date": f"15/02/{YEAR + 2}", "hours": "100"},
    {"id": "later", "title": "Beekeeping", "group": "bees", "start_date": f"15/02/{YEAR + 3}", "hours": "100"},
    {"id": "law", "title": "Maritime Law", "start_date": f"01/03/{YEAR + 1}", "hours": "8", "language": "en; fr"},
    {"id": "yoga", "title": "30 Day Yoga Challenge", "duration": "4 weeks", "credits": 3, "margin": 12, "hours": "25"},
    {
        "id": "soil",
        "title": "Soil",
        "code": "CS 2078",
        "duration": "12 weeks",
        "effort": "3 hrs/week",
        "margin": 40,
        "team": "Ada; Bo",
    },
    {"id": "draft", "title": "Orchards", "duration": "Undecided"},
]


@pytest.fixture(scope="module")
def home(index_rows):
    home = index_rows(ROWS)
    (home / "rules.toml").write_text('hidden = ["draft"]')
    return home


@pytest.fixture(scope="module")
def search(home):
    return moocsearch.Search(home)


@pytest.fixture(scope="module")
def bundle(home):
    return Bundle.current(Home(home))


def ids(reply):
    return [hit.id for hit in reply.hits]


def test_the_next_run_stands_for_a_course_and_is_sorted_by(search):
    assert ids(search.search("beekeeping"))[0] == "next"
    assert ids(search.search(sort="start_date"))[:2] == ["law", "next"]
    assert ids(search.search(filters=[f"start_date:..{YEAR}"])) == ["old"]


def test_default_facets_have_the_typed_columns_and_count_courses(search):
    facets = search.search().facets
    assert [one.value for one in facets["duration"]] == ["4 weeks", "12 weeks"]
    assert {one.value for one in facets["language"]} == {"English", "French"}
    assert {"start_date", "effort", "credits"} <= facets.keys()
    hours = search.search(facets=["hours"], filters=["hours:8"]).facets["hours"]
    assert [(one.value, one.count, one.selected) for one in hours] == [
        ("8", 1, True),
        ("25", 1, False),
        ("100", 1, False),
    ]


@pytest.mark.parametrize("options", [{"filters": ["margin:..20"]}, {"filters": ["-margin:12"]}, {"sort": "margin"}])
def test_a_private_column_is_no_field(search, options):
    with pytest.raises(BadRequestError, match="no field 'margin'"):
        search.search(**options)


@pytest.mark.parametrize("word", ["Undecided", "Unheard of"])
def test_an_error_does_not_tell_a_hidden_word_from_any_other(search, word):
    with pytest.raises(BadRequestError, match="is not a value of duration"):
        search.search(filters=[f"duration:{word}"])


@pytest.mark.parametrize(
    ("rule", "hidden"),
    [
        ("margin:..20", ["yoga"]),
        ("duration:2 months..", ["soil"]),
        ("duration:undecided", ["draft"]),
        (f"start_date:..{YEAR}", ["old"]),
        ("-hours:..200", ["soil", "draft"]),
        ("team:bo", ["soil"]),
        ("team:Ada; Bo", ["soil"]),
        ("language:French", ["law"]),
    ],
)
def test_rules_take_the_same_filters(bundle, rule, hidden):
    mask = ~Audience(Rules(hidden_where=(rule,)), Search()).visible(bundle)
    assert [course for course, is_hidden in zip(bundle.columns.ids, mask, strict=True) if is_hidden] == hidden


@pytest.mark.parametrize("rule", ["margin:thin", "-margin:thin", "team:A..C"])
def test_a_rule_that_cannot_apply_is_reported(bundle, rule):
    rules = Rules(hidden_where=(rule,))
    assert Audience(rules, Search()).visible(bundle).all()
    assert "hides nothing" in next(idle_rules(bundle, rules))


@pytest.fixture
def read(bundle, monkeypatch):
    class Fixed(date):
        @classmethod
        def today(cls):
            return date(2077, 4, 14)

    monkeypatch.setattr(quantities, "date", Fixed)

    def spans(text, private=()):
        view = CatalogueView(bundle, bundle.is_present, private)
        return [(text[span.start : span.end], *span.filters) for span in quantities.quantity_spans(text, view)]

    return spans


@pytest.mark.parametrize(
    ("text", "span", "wanted"),
    [
        ("bees Fall 2077", "Fall 2077", "start_date:2077-08-01..2077-12-31"),
        ("law next spring", "next spring", "start_date:2078-01-01..2078-05-31"),
        ("law summer semester", "summer semester", "start_date:2077-05-01..2077-08-31"),
        ("law starting in March", "starting in March", "start_date:2078-03"),
        ("law in may", "in may", "start_date:2077-05"),
        ("law after December 2077", "after December 2077", "start_date:2078-01.."),
        ("law next month", "next month", "start_date:2077-05"),
        ("law this week", "this week", "start_date:2077-04-12..2077-04-18"),
        ("law starting soon", "starting soon", "start_date:2077-04-14..2077-05-14"),
        ("law 2078", "2078", "start_date:2078"),
        ("law under 10 hours", "under 10 hours", "hours:..10 hours"),
        ("law in under an hour", "in under an hour", "hours:..1 hour"),
        ("10 hour law", "10 hour", "hours:8..12 hours"),
        ("6-week law course", "6-week", "duration:6 weeks"),
        ("law two to four weeks", "two to four weeks", "duration:2..4 weeks"),
        ("law 3 months or more", "3 months or more", "duration:3 months.."),
        ("law at most 4 hours a week", "at most 4 hours a week", "effort:..4 hours"),
        ("short law course", "short", "duration:..4 weeks"),
        ("law 3 credits", "3 credits", "credits:3"),
        ("law 3 credit hours", "3 credit hours", "credits:3"),
        ("law 2+ units", "2+ units", "credits:2.."),
    ],
)
def test_a_quantity_in_a_query_becomes_a_filter(read, search, text, span, wanted):
    assert read(text) == [(span, wanted)]
    search.search(filters=[wanted])


def test_several_quantities_come_in_order(read):
    assert [span for span, _ in read("3 credit law next month under 6 weeks")] == [
        "3 credit",
        "next month",
        "under 6 weeks",
    ]


@pytest.mark.parametrize(
    "text",
    [
        *("spring boot", "transactions in spring", "fall prevention", "arab spring 2011", "may day", "march madness"),
        *("history of 1968", "excel 2019", "election of 2078", "agenda 2090", "CS 2078", "30 day yoga challenge"),
        *("short stories", "short story course", "short selling", "python 3 unit testing", "4 hour work week"),
    ],
)
def test_a_subject_is_no_quantity(read, text):
    assert read(text) == []


def test_only_a_public_column_answers(read):
    assert read("law 3 credits under 10 hours next month", private=["credits", "hours", "start_date"]) == []
