import numpy as np
import pytest

from course_ranking.ordering import first_of_each_group, parse_sort
from search_core.errors import BadRequestError


@pytest.mark.parametrize(
    ("sort", "ids"),
    [
        ("price", "acbd"),
        ("-price", "bcad"),
        ("Price:DESC", "bcad"),
        ("rating", "abcd"),
        ("rating:asc", "cbad"),
        ("title", "dbac"),
        ("level", "abdc"),
        ("-level", "badc"),
    ],
)
def test_courses_that_lack_the_field_come_last_and_ties_keep_their_order(bundle, sort, ids):
    columns, rows = bundle.columns, np.array([3, 2, 1, 0])
    order = parse_sort(sort, columns.labels).order(rows, columns)
    assert "".join(columns.ids[row] for row in rows[order]) == ids


@pytest.mark.parametrize("sort", ["", "relevance"])
def test_relevance_is_no_sort(sort):
    assert parse_sort(sort, ["price"]) is None


@pytest.mark.parametrize("sort", ["price:up", "colour"])
def test_a_bad_sort_is_refused(sort):
    with pytest.raises(BadRequestError, match=sort):
        parse_sort(sort, ["price"])


def test_the_best_run_stands_for_its_group(bundle):
    firsts, sizes = first_of_each_group(np.array([3, 2, 1, 0]), bundle.columns)
    assert (firsts.tolist(), sizes.tolist()) == ([0, 1, 2], [1, 2, 1])
