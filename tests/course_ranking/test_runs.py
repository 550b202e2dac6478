from datetime import date

import numpy as np
import pytest

from course_ranking.runs import Standings, standing_runs
from search_core.columns import Columns, write_columns
from search_core.course import Course
from search_core.roles import Roles


def shown(folder, runs, day, relevance=None):
    courses = [
        Course(str(n), "Bees", group="g", availability=run.get("is", ""), extra=run) for n, run in enumerate(runs)
    ]
    write_columns(courses, folder)
    columns = Columns(folder)
    standing = Standings(columns, Roles.of(filter(None, map(columns.scale, columns.labels)))).on(
        date.fromisoformat(day)
    )
    firsts, sizes = standing_runs(np.arange(len(runs)), np.float32(relevance or [0] * len(runs)), columns, standing)
    assert sizes.tolist() == [len(runs)]
    return firsts.item()


DATED = [{"start_date": day} for day in ("2030-03-01", "2031-03-01", "2032-03-01")]


@pytest.mark.parametrize(("day", "run"), [("2029-01-01", 0), ("2030-03-20", 0), ("2030-06-01", 1), ("2040-01-01", 2)])
def test_the_run_follows_the_day(tmp_path, day, run):
    assert shown(tmp_path, DATED, day) == run


@pytest.mark.parametrize(
    "runs",
    [
        [{"start_date": "2030-09-01"}, {"start_date": "2030-01-10", "end_date": "2030-06-01"}],
        [{"start_date": "2030-09-01"}, {"start_date": "2025-01-01", "is": "Available"}],
        [{"start_date": "2030-01-01", "is": "Upcoming"}, {"start_date": "2030-09-01", "is": "Upcoming"}],
        [{"start_date": "2029-01-01", "end_date": "2029-06-01", "is": "Available"}, {"start_date": "2030-09-01"}],
        [{"is": "Archived"}, {"is": "Upcoming"}, {}],
        [{"term": "Fall 2029"}, {"term": "Spring 2030"}, {"term": "Fall 2030"}],
    ],
)
def test_dates_terms_and_availability_all_count(tmp_path, runs):
    assert shown(tmp_path, runs, "2030-04-15") == 1


def test_a_run_that_was_asked_for_stays(tmp_path):
    assert shown(tmp_path, DATED, "2032-01-01", [1.0, 0.9, 0.9]) == 2
    assert shown(tmp_path, DATED, "2032-01-01", [1.0, 0.2, 0.2]) == 0
