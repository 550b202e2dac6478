import pytest

import moocsearch
from search_core.errors import BadRequestError
from search_core.sample import sample_rows

ROWS = sample_rows()


@pytest.mark.parametrize(
    ("filters", "holds"),
    [
        (["level:beginner"], lambda row: row["level"] == "Beginner"),
        (["level:Beginner", "level:Advanced"], lambda row: row["level"] in ("Beginner", "Advanced")),
        (["Subject:law", "price:free"], lambda row: row["subject"] == "Law" and row["price"] == 0),
        (["price:20..50"], lambda row: 20 <= row["price"] <= 50),
        (["price:..0"], lambda row: row["price"] == 0),
        (["rating:4.7.."], lambda row: (row["rating"] or 0) >= 4.7),
        (["popularity:10000.."], lambda row: row["enrolments"] >= 10000),
        (["availability:Upcoming"], lambda row: row["availability"] == "Upcoming"),
        (["language:Klingon"], lambda row: False),
    ],
)
def test_filters_keep_just_the_courses_that_hold(sample_search, filters, holds):
    assert sample_search.search(filters=filters).total == sum(map(holds, ROWS))


@pytest.mark.parametrize(
    "options",
    [
        {"filters": ["colour:red"]},
        {"filters": ["level"]},
        {"filters": ["price:cheap"]},
        {"filters": ["price:nan"]},
        {"sort": "colour"},
        {"sort": "price:sideways"},
        {"facets": ["colour"]},
        {"size": 101},
        {"start": -1},
        {"text": "a" * 1001},
    ],
)
def test_a_bad_request_is_refused(sample_search, options):
    with pytest.raises(BadRequestError):
        sample_search.search(**options)


@pytest.mark.parametrize(
    ("sort", "key"),
    [
        ("price", lambda hit: hit.price),
        ("-price", lambda hit: -hit.price),
        ("popularity", lambda hit: -hit.popularity),
        ("rating", lambda hit: -(hit.rating or 0)),
        ("rating:asc", lambda hit: hit.rating or 9),
        ("level", lambda hit: ["Beginner", "Intermediate", "Advanced", "All levels"].index(hit.level)),
        ("org:desc", lambda hit: [-ord(letter) for letter in hit.org[0].lower()]),
    ],
)
def test_sorting_orders_the_whole_set_with_missing_values_last(sample_search, sort, key):
    hits = [hit for start in (0, 100, 200) for hit in sample_search.search(sort=sort, size=100, start=start).hits]
    assert len({hit.id for hit in hits}) == len(ROWS)
    assert list(map(key, hits)) == sorted(map(key, hits))


@pytest.fixture(scope="module")
def ecology(index_rows):
    runs = [
        {"id": f"run{n}", "code": "ECO 1", "title": "Urban Ecology", "term": term, "level": "Beginner"}
        for n, term in enumerate(["Spring", "Autumn"] * 4)
    ]
    others = [
        {"id": "rivers", "code": "ECO 2", "title": "River Ecology", "term": "Spring", "level": "Advanced"},
        {"id": "woods", "code": "ECO 3", "title": "Forest Ecology", "term": "Winter", "level": "Beginner"},
    ]
    return moocsearch.Search(index_rows(runs + others, group_by=["code"]))


def test_grouping_keeps_other_courses_on_the_first_page(ecology):
    reply = ecology.search("ecology", size=3)
    assert reply.total == 3
    assert {hit.title: hit.runs for hit in reply.hits} == {"Urban Ecology": 8, "River Ecology": 1, "Forest Ecology": 1}
    assert ecology.search("ecology", group=False).total == 10


def test_grouped_facets_count_courses_and_a_filter_picks_the_run(ecology):
    counts = {one.value: one.count for one in ecology.search("ecology", facets=["term"]).facets["term"]}
    assert counts == {"Spring": 2, "Autumn": 1, "Winter": 1}
    (hit,) = ecology.search("ecology", filters=["term:autumn"]).hits
    assert (hit.extra["term"], hit.runs) == ("Autumn", 4)


def test_similar_courses_leave_out_other_runs(ecology):
    assert {course.id for course in ecology.similar("run3")} == {"rivers", "woods"}
