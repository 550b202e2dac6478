import numpy as np
import pytest

from indexer.substance import measure_substance
from search_core.course import Course
from search_core.vectors import Vectors, write_vectors


@pytest.fixture
def measured(tmp_path):
    def measure(courses, vectors=None):
        vectors = np.ones((len(courses), 3), np.int8) if vectors is None else vectors
        write_vectors(vectors, vectors, np.arange(len(courses) + 1), tmp_path)
        return measure_substance(courses, Vectors(tmp_path))

    return measure


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Thesis Research", 1),
        ("SUPERVISED READING AND RESEARCH", 1),
        ("Honors Individual Study II", 1),
        ("Mémoire", 1),
        ("Travail de fin d’études", 1),
        ("Special Topics in Marine Biology", 0.5),
        ("Special Topics in Art", 0.5),
        ("Research Methods", 0),
        ("Stage Lighting", 0),
        ("Mémoire et apprentissage", 0),
        ("Photosynthesis", 0),
    ],
)
def test_a_title_that_names_a_form_of_study_is_a_placeholder(measured, title, expected):
    assert measured([Course("1", title)]).placeholder.tolist() == [expected]


def test_the_runs_of_one_course_are_no_repeats(measured):
    runs = [Course(f"run{n}", "Violin", group="violin") for n in range(3)]
    others = [Course(title, title) for title in ("Finance", "FINANCE", "finance")]
    assert (measured(runs + others).repeats > 0).tolist() == [False] * 3 + [True] * 3


def test_hidden_courses_are_no_repeats(measured):
    titles = [*["Finance"] * 6, "Art", *["Law"] * 4]
    courses = [Course(str(row), title, group=str(max(row, 1))) for row, title in enumerate(titles)]
    whole, chance = measured(courses), np.random.default_rng(0)
    for visible in chance.random((10, len(courses))) < 0.8:
        rows = np.flatnonzero(visible)
        alone = measured([courses[row] for row in rows])
        assert whole.visible_repeats(rows, visible).tolist() == alone.repeats.tolist()


def test_detail_levels_off(measured):
    courses = [Course(str(length), "Art", "x" * length) for length in (0, 200, 1000, 90_000)]
    assert measured(courses).detail == pytest.approx([0, 0.5, 1, 1])


def test_a_course_near_all_others_is_generic_only_in_a_catalogue_of_some_size(measured):
    vectors = np.int8([[60, 60, 60], *np.tile(100 * np.eye(3), (40, 1))])
    courses = [Course(str(row), "Art") for row in range(len(vectors))]
    generic = measured(courses, vectors).genericness
    assert generic[0] > 1 > generic[1:].max()
    assert not measured(courses[:10], vectors[:10]).genericness.any()
