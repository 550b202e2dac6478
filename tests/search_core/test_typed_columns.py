import json
import random

import numpy as np
import pytest

from course_ranking.ordering import parse_sort
from search_core.columns import Columns, write_columns
from search_core.course import Course
from search_core.errors import BadRequestError
from search_core.filters import parse_filters
from search_core.records import write_records
from search_service.bands import bands
from search_service.facets import FacetCounter


@pytest.fixture
def table(tmp_path):
    def make(courses):
        write_columns(courses, tmp_path)
        return Columns(tmp_path)

    return make


@pytest.fixture
def column(table):
    return lambda name, cells: table([Course(str(n), "T", extra={name: cell}) for n, cell in enumerate(cells)])


def passing(columns, *texts):
    rows = np.arange(len(columns.ids))
    masks = [chosen.passes(rows, columns) for chosen in parse_filters(texts, columns.labels)]
    return rows[np.logical_and.reduce(masks)].tolist()


def ordered(columns, sort):
    return parse_sort(sort, columns.labels).order(np.arange(len(columns.ids)), columns).tolist()


def facet(columns, field, *texts):
    rows = np.arange(len(columns.ids))
    masks = {chosen: chosen.passes(rows, columns) for chosen in parse_filters(texts, columns.labels)}
    found = FacetCounter([field], columns, lambda one: bands(one, columns, rows)).count(
        rows, masks, size=20, grouped=False
    )
    return {one.value: one.count for one in found[field]}


#: Each column is in ascending order.
COLUMNS = {
    "hours": [8, "２５", 60.5, "1E+02", 120],
    "units": ["1 TO 4 credits.", "2 credits", "3 credits", "4 OR 8 credits", "10 credits"],
    "Credit Hours": ["1 hours.", "3 hours.", "12 hours."],
    "duration": ["Less Than 2 Hours", "10 days", "2 weeks", "1 - 3 Months", "6 weeks", "Self-paced"],
    "runtime": ["45 min", "1h15", "PT1H30M", "01:45:00", "2,5 heures", "2 h + 1 h", "10 ч"],
    "effort": ["2-4 hours per week", "3 hrs/week", "10 hrs/week"],
    "start_date": ["2026-12-31", "2027-01-01", "February 2027", "2027-03-31T09:00:00", "2027-03-31T18:30:00+02:00"],
    "term": ["2026 Fall", "Winter 2027", "Spring 2027", "2027-su", "Autumn 2027"],
    "start_time": ["12:15 AM", "9:00am", "12:00 PM", "1-3pm", "17:30", "ARRANGED"],
    "fee": ["Free", "$9.50", "49 USD", "$1,299"],
    "sessions": [[1, 9], [2], [10]],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_typed_column_sorts_by_value(column, name):
    cells = COLUMNS[name]
    assert ordered(column(name, cells[::-1]), name) == list(range(len(cells)))[::-1]


def test_words_and_gaps_sort_last_in_either_direction(column):
    assert ordered(column("length", ["Self-paced", "2 weeks", None, "10 weeks"]), "-length") == [3, 1, 0, 2]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("hours:..30", [0, 1]),
        ("hours:60.5", [2]),
        ("hours:..600 minutes", [0]),
        ("-hours:25..100", [0, 4]),
        ("units:3", [0, 2]),
        ("units:5..", [3, 4]),
        ("units:2..3 credits", [0, 1, 2]),
        ("Credit Hours:2..4", [1]),
        ("duration:..2 weeks", [0, 1, 2]),
        ("duration:2..6 weeks", [2, 3, 4]),
        ("duration:1 day..2 weeks", [1, 2]),
        ("duration:1 - 3 months", [3]),
        ("duration:..1 month", [0, 1, 2]),
        ("duration:self paced", [5]),
        ("runtime:75..105 minutes", [1, 2, 3]),
        ("effort:..3", [0, 1]),
        ("start_date:2027-01-01..2027-03-31", [1, 2, 3, 4]),
        ("start_date:..2026", [0]),
        ("start_date:2027-03", [3, 4]),
        ("start_date:14 Feb 2027", [2]),
        ("term:fall 2027", [4]),
        ("term:2027", [1, 2, 3, 4]),
        ("term:..Spring 2027", [0, 1, 2]),
        ("start_time:09:00..12:00", [1, 2]),
        ("start_time:2pm..", [3, 4]),
        ("start_time:arranged", [5]),
        ("fee:..50", [0, 1, 2]),
        ("fee:paid", [1, 2, 3]),
        ("sessions:8..9", [0]),
    ],
)
def test_a_filter_keeps_what_is_in_range(column, text, rows):
    name = text.partition(":")[0].lstrip("-")
    assert passing(column(name, COLUMNS[name]), text) == rows


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("hours:many", "a length with its unit"),
        ("hours:30..10", "lower end first"),
        ("units:..3 weeks", "a number"),
        ("duration:..6", "a length with its unit"),
        ("start_date:01/02/2027..", "YYYY-MM-DD"),
        ("start_date:2027-02-30", "YYYY-MM-DD"),
        ("start_time:25:00", "a time"),
        ("term:soon", "a season"),
        ("fee:$1..€5", "an amount"),
    ],
)
def test_a_filter_that_cannot_apply_is_an_error_with_a_remedy(column, text, remedy):
    name = text.partition(":")[0]
    with pytest.raises(BadRequestError, match=remedy):
        passing(column(name, COLUMNS[name]), text)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("campus", ["North", "South"]),
        ("room", [101, 230]),
        ("x", ["01", "02"]),
        ("x", ["ECO 101", "Lab 2"]),
        ("x", ["1.2.10"]),
    ],
)
def test_labels_have_no_range(column, name, cells):
    with pytest.raises(BadRequestError, match="no range"):
        passing(column(name, cells), f"{name}:1..200")


def test_ambiguous_dates_name_the_cause(column):
    columns = column("start", ["01/02/2027", "2027-03-03", "04/05/2027"])
    assert passing(columns, "start:01/02/2027") == [0]
    for attempt in (lambda: passing(columns, "start:2027-01.."), lambda: ordered(columns, "start")):
        with pytest.raises(BadRequestError, match="the day or the month comes first"):
            attempt()


def test_exclusions_combine_with_other_filters_and_keep_gaps(column):
    columns = column("campus", ["North", "South", "North; South", None, "East"])
    assert passing(columns, "-campus:north", "-campus:east") == [1, 3]
    assert passing(columns, "campus:south", "-campus:north") == [1]
    assert facet(columns, "campus", "-campus:north") == {"East": 1, "South": 1}


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        (["North; Riverside", "North|East"], {"North": 2, "Riverside": 1, "East": 1}),
        (["North, Riverside", "North"], {"North": 2, "Riverside": 1}),
        (["Cambridge, MA", "Boston, MA"], {"Cambridge, MA": 1, "Boston, MA": 1}),
        (["Arts, Crafts\nLaw", "Arts, Crafts", "Law"], {"Arts, Crafts": 2, "Law": 2}),
        (["Tue Thu", "Thu"], {"Tue": 1, "Thu": 2}),
        (["Hall (east; west)"], {"Hall (east; west)": 1}),
    ],
)
def test_lists_are_split(column, cells, counts):
    columns = column("place", cells)
    assert facet(columns, "place") == counts
    assert 0 in passing(columns, f"place:{cells[0]}")


def test_a_course_has_each_of_its_languages(table):
    columns = table([Course("a", "A", language="English, French"), Course("b", "B", language="French")])
    assert facet(columns, "language") == {"French": 2, "English": 1}
    assert passing(columns, "language:english") == [0]


def test_prices_are_compared_only_within_a_currency(table):
    prices = [(900, "INR"), (40, "$"), (0, ""), (20, "USD"), (30, "€"), (60, "USD"), (None, ""), (10, "EUR")]
    columns = table([Course(str(n), "T", price=price, currency=sign) for n, (price, sign) in enumerate(prices)])
    assert passing(columns, "price:..50 usd") == passing(columns, "price:..$50") == [1, 2, 3]
    assert passing(columns, "price:..50 GBP") == passing(columns, "price:..0") == [2]
    assert ordered(columns, "price") == [2, 3, 1, 5, 7, 4, 0, 6]
    assert ordered(columns, "-price") == [5, 1, 3, 4, 7, 0, 2, 6]
    assert facet(columns, "price") == {"Free": 1, "Paid": 6, "Paid in USD": 3, "Paid in EUR": 2, "Paid in INR": 1}
    with pytest.raises(BadRequestError, match="several currencies"):
        passing(columns, "price:..50")


@pytest.mark.parametrize(
    "cell",
    [
        lambda n: n,
        lambda n: f"{n % 40} weeks",
        lambda n: f"{n} hours" if n % 9 else "Self-paced",
        lambda n: f"{n} min" if n % 2 else f"{n % 7}-{n % 7 + 2} months",
        lambda n: f"{2015 + n % 13}-{1 + n % 12:02}-{1 + n % 28:02}",
        lambda n: f"{n % 24}:{n % 60:02}",
        lambda n: f"${n}" if n % 2 else f"{n} EUR",
    ],
)
def test_a_column_of_many_values_has_a_few_ranges_whose_counts_hold(column, cell):
    columns = column("x", list(map(cell, random.Random(0).choices(range(1, 5000), k=3000))))
    counts = facet(columns, "x")
    assert 2 < len(counts) <= 17
    assert counts == {value: len(passing(columns, f"x:{value}")) for value in counts}
    assert len(passing(columns, *(f"x:{value}" for value in counts))) == 3000


def test_a_column_of_few_values_lists_them_in_order(column):
    assert list(facet(column("x", ["10 weeks", "2 weeks", "14 days", "Any time"]), "x").values()) == [2, 1, 1]


TITLES = ["abanico", "Álgebra", "C", "C++", "¿Qué es?", '"Unit 1"', "unit 02", "Unit 10", "Zoo"]


def test_titles_sort_naturally(table):
    assert ordered(table([Course(title, title) for title in TITLES[::-1]]), "title") == list(range(len(TITLES)))[::-1]


@pytest.mark.parametrize("campus", ["North", "North; Riverside"])
def test_an_earlier_bundle_is_typed_when_it_is_opened(tmp_path, campus):
    courses = [
        Course("a", "Unit 10", price=5, currency="EUR", extra={"hours": 100, "campus": campus}),
        Course("b", "Unit 2", price=5, currency="USD", extra={"hours": 8}),
    ]
    write_records(courses, tmp_path, "courses")
    labels = {"price": ["Paid"], "hours": ["100", "8"], "campus": [campus]}
    (tmp_path / "columns.json").write_text(json.dumps({"labels": labels, "ids": ["a", "b"], "codes": {}}))
    numbers = {"price": [5.0, 5.0], "rating": [np.nan] * 2, "popularity": [np.nan] * 2}
    np.savez(
        tmp_path / "columns.npz", starts=[0, 3, 5], labels=[0, 1, 3, 0, 2], title_order=[0, 1], groups=[0, 1], **numbers
    )
    columns = Columns(tmp_path)
    assert ordered(columns, "title") == ordered(columns, "hours") == [1, 0]
    assert passing(columns, "campus:north") == passing(columns, "price:5 EUR") == [0]
