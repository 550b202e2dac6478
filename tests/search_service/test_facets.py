"""Requirements, strict ranges, the size of a facet, searching its values, and statistics."""

import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

import moocsearch
from search_core.columns import Columns, write_columns
from search_core.course import Course
from search_core.errors import BadRequestError
from search_core.filters import parse_filters, parse_requirement
from search_core.sample import sample_rows
from search_service.facets import FacetCounter
from search_service.reply import FacetValue, FieldStats
from search_service.stats import field_stats

ROWS = sample_rows()
CONDITIONS = {
    "level:Beginner": lambda row: row["level"] == "Beginner",
    "level:Advanced": lambda row: row["level"] == "Advanced",
    "-level:Intermediate": lambda row: row["level"] != "Intermediate",
    "-subject:Law": lambda row: row["subject"] != "Law",
    "price:0<..<49": lambda row: 0 < row["price"] < 49,
    "price:49..": lambda row: row["price"] >= 49,
    "rating:4.6<..": lambda row: (row["rating"] or 0) > 4.6,
}


@pytest.fixture
def columns_of(tmp_path):
    def make(courses):
        write_columns(courses, tmp_path)
        return Columns(tmp_path)

    return make


@pytest.fixture
def column(columns_of):
    return lambda name, cells: columns_of([Course(str(n), "T", extra={name: cell}) for n, cell in enumerate(cells)])


def passing(columns, text):
    requirement = parse_requirement(text, lambda texts: parse_filters(texts, columns.labels))
    return np.flatnonzero(requirement.passes(np.arange(len(columns.ids)), columns)).tolist()


def stats(columns, asked, rows=None):
    view = SimpleNamespace(bundle=SimpleNamespace(columns=columns), fields=list(columns.labels))
    return field_stats((asked,), np.arange(len(columns.ids)) if rows is None else np.array(rows), {}, view)


def test_requirements_all_hold_and_narrow_their_own_facets(sample_search):
    chance = random.Random(0)
    for _ in range(40):
        groups = [chance.sample(list(CONDITIONS), chance.randint(1, 3)) for _ in range(chance.randint(1, 3))]
        kept = [row for row in ROWS if all(any(CONDITIONS[one](row) for one in group) for group in groups)]
        reply = sample_search.search(require=[" OR ".join(group) for group in groups], filters="level:Advanced")
        levels = Counter(row["level"] for row in kept)
        assert reply.total == levels["Advanced"]
        assert {one.value: one.count for one in reply.facets["level"] if one.count} == levels


def test_a_required_value_is_listed_as_selected_however_rare(sample_search):
    reply = sample_search.search(require=["skills:loops", "skills:variables"], facets="skills", facet_size=1)
    assert {one.value for one in reply.facets["skills"] if one.selected} == {"loops", "variables"}
    assert reply.total == sum({"loops", "variables"} <= set(row["skills"]) for row in ROWS) > 0


def test_an_or_within_a_value_is_no_alternative(column):
    columns = column("format", ["Lab OR lecture", "Lab", "Online"])
    assert passing(columns, "format:Lab OR lecture OR format:Online") == [0, 2]


@pytest.mark.parametrize(
    ("name", "cells", "between"),
    [
        ("credits", [1, 2, 3], "1<..<3"),
        ("duration", ["2 weeks", "20 days", "4 weeks"], "2<..<4 weeks"),
        ("fee", ["Free", "$5", "$10"], "0<..<10 USD"),
        ("start", ["2027-01-31", "2027-02-01", "2027-03-01"], "2027-01<..<2027-03-01"),
        ("term", ["Fall 2026", "Spring 2027", "Fall 2027"], "2026<..<Fall 2027"),
    ],
)
def test_a_strict_range_leaves_out_its_ends(column, name, cells, between):
    columns = column(name, cells)
    assert passing(columns, f"{name}:{between}") == [1]
    assert passing(columns, f"{name}:{between.replace('<', '')}") == [0, 1, 2]


@pytest.mark.parametrize(
    ("asked", "cells", "expected"),
    [
        ("credits", [3, "1 to 4", 2], FieldStats(1, 4)),
        ("duration", ["2 weeks", "10+ weeks", "Self-paced"], FieldStats(2, 10, "week")),
        ("duration", ["90 min", "1 day"], FieldStats(1.5, 24, "hour")),
        ("duration:Weeks", ["10 days", "1 month"], FieldStats(1.42, 4.35, "week")),
        ("fee", ["Free", "$5", "$70", "900 EUR"], FieldStats(0, 70, "USD")),
        ("fee:eur", ["$5", "$70", "900 EUR"], FieldStats(900, 900, "EUR")),
        ("start", ["2027-01-18", "March 2027"], FieldStats("2027-01-18", "2027-03-31")),
        ("term", ["2027-su", "2026 Fall"], FieldStats("Fall 2026", "Summer 2027")),
        ("time", ["9:05am", "5:30pm"], FieldStats("09:05", "17:30")),
        ("campus", ["North", "South"], None),
    ],
)
def test_statistics_are_the_ends_of_a_field(column, asked, cells, expected):
    name = asked.partition(":")[0]
    assert stats(column(name, cells), asked).get(name) == expected


def test_statistics_name_no_currency_that_only_other_courses_have(columns_of):
    prices = [(0, ""), (5, "zł"), (7, "CHF"), (9, "CHF")]
    columns = columns_of([Course(str(n), "T", price=price, currency=sign) for n, (price, sign) in enumerate(prices)])
    assert stats(columns, "price", [0, 1]) == {"price": FieldStats(0, 5, "ZŁ")}
    assert stats(columns, "price", [0]) == {"price": FieldStats(0, 0)}


def test_statistics_follow_every_filter_but_their_own(sample_search):
    prices = [row["price"] for row in ROWS if row["level"] == "Advanced" and row["price"]]
    reply = sample_search.search(filters=["level:Advanced", "price:..1"], require="price:paid", stats="price")
    assert reply.stats == {"price": FieldStats(min(prices), max(prices), "USD")}
    assert sample_search.search().stats == {}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("art", ["Art (Modern)", "Arts"]),
        ("MOD ar", ["Art (Modern)"]),
        ("eco", ["Économie"]),
        ("c++", ["C++"]),
        ("学习", ["机器学习"]),
        (".*", []),
    ],
)
def test_a_facet_is_searched_by_the_starts_of_words(column, query, found):
    columns = column("track", ["Art (Modern)", "Arts", "Smart cities", "Économie", "C++", "C", "机器学习"])
    counter = FacetCounter(["track"], columns, lambda _: None)
    facets = counter.count(np.arange(len(columns.ids)), {}, size=2, grouped=False, query=query)
    assert [one.value for one in facets.get("track", ())] == found


def test_a_facet_has_the_size_that_is_asked_for(sample_search):
    skills = {skill.lower() for row in ROWS for skill in row["skills"]}
    for size in (1, 30, 1000):
        assert len(sample_search.search(facets="skills", facet_size=size).facets["skills"]) == min(size, len(skills))


def test_a_search_of_a_facet_leaves_out_chosen_values_that_do_not_match(sample_search):
    reply = sample_search.search(filters="level:Advanced", facets="level", facet_query="beg")
    assert reply.facets == {"level": (FacetValue("Beginner", sum(row["level"] == "Beginner" for row in ROWS)),)}


@pytest.mark.parametrize(
    "options",
    [
        {"require": "level:Beginner OR colour:red"},
        {"require": "level"},
        {"require": " OR ".join(["level:Beginner"] * 101)},
        {"filters": "price:..<"},
        {"filters": "price:5<..<5"},
        {"stats": "colour"},
        {"stats": "rating:stars"},
        {"facet_size": 0},
        {"facet_size": 1001},
        {"facet_query": "a" * 1001},
    ],
)
def test_what_cannot_apply_is_refused(sample_search, options):
    with pytest.raises(BadRequestError):
        sample_search.search(**options)


def test_hidden_courses_are_in_no_statistic_and_no_search_of_a_facet(sample_search, copy_of_sample):
    top = max(ROWS, key=lambda row: row["enrolments"])
    skill = next(one for one in top["skills"] if sum(one.lower() in str(row["skills"]).lower() for row in ROWS) == 1)
    (home := copy_of_sample()).joinpath("rules.toml").write_text(f'hidden = ["{top["id"]}"]')
    hiding = moocsearch.Search(home, warm=False)
    for options in ({"facet_query": skill}, {"require": f"skills:{skill}"}):
        assert skill in [one.value for one in sample_search.search(facets="skills", **options).facets["skills"]]
        assert not hiding.search(facets="skills", **options).facets.get("skills")
    second = sorted(row["enrolments"] for row in ROWS)[-2]
    assert hiding.search(stats="popularity").stats["popularity"].max == second
