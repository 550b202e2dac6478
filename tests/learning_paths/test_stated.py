import pytest

from learning_paths.stated import statements
from learning_paths.terms import Terms
from search_core.course import Course
from search_core.knowledge.entity import Entity

OTHERS = [Course("a1", "Calculus I", code="MATH 220"), Course("a2", "Honours Calculus", code="MATH 221")]
KEYWORDS = ["Python", "R", "C", "pointers", "linear algebra", "functions", "mechanics", "SQL", "knowledge of SQL"]


def needs(description="", **extra):
    course = Course("x", "Target", description, extra=extra)
    terms = Terms([course, *OTHERS], KEYWORDS, [Entity("ml", "machine learning", ("ML",))])
    found = [need for one in statements(course) for need in terms.needs(one, 0)]
    return [" or ".join(terms.labels[term] for term in need) for need in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Prerequisites: Python, basic linear algebra and ML. You will learn SQL.",
            ["Python", "linear algebra", "machine learning"],
        ),
        ("PREREQUISITE: MATH 220 or math221; CHEM 102, or consent of instructor.", ["MATH 220 or math221", "CHEM 102"]),
        ("Prerequisites\n- Python\n- SQL\nWe then cover C.", ["Python", "SQL"]),
        ("Prerequisite: quantum mechanics.", ["quantum mechanics"]),
        ("Prerequisites: Python (not C), R without packages, SQL.", ["Python", "R", "SQL"]),
        ("This course is a prerequisite for machine learning.", []),
        ("Prerequisite: Junior standing.", []),
        ("Prérequis : Python.", ["Python"]),
        ("You should already be comfortable writing functions in R or Python.", ["functions", "R or Python"]),
        ("Prior experience with C, especially pointers, is expected, though SQL helps.", ["C", "pointers"]),
        ("Bring a working knowledge of SQL.", ["SQL"]),
        ("This course builds on Calculus I.", ["Calculus I"]),
        ("No prior knowledge of Python is required.", []),
        ("There are no prerequisites: Python is taught from scratch.", []),
        ("By the end you should know Python.", []),
        ("You will gain a working knowledge of SQL.", []),
        ("Assume that the mechanics hold. We assume that Python is a snake.", []),
    ],
)
def test_what_a_description_states(text, expected):
    assert needs(text) == expected


@pytest.mark.parametrize("value", [["a1", "Python"], "a1; Python", "a1, Python"])
def test_a_column_names_courses_and_terms(value):
    assert needs(Prerequisites=value) == ["a1", "Python"]


def test_a_column_may_hold_objects():
    assert needs(prerequisites=[{"id": "a1", "title": "Calculus I"}, {"name": "Python"}]) == ["a1", "Python"]


def test_words_within_an_id_neither_deny_nor_split():
    course = Course("x", "Target", extra={"prerequisites": "no-code-apps, supply-and-demand"})
    terms = Terms([course, Course("no-code-apps", "Apps"), Course("supply-and-demand", "Markets")], [], [])
    assert [terms.courses[term] for one in statements(course) for (term,) in terms.needs(one, 0)] == [[1], [2]]


def test_among_requirements_only_a_prerequisite_counts():
    assert needs(course_requirements="Pre-requisite: MATH 220. Anti-Req: MATH 221") == ["MATH 220"]
