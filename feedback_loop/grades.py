"""The grades that an operator gives to results in the playground. `evaluate` and the refresh read them."""

import filelock
import msgspec

from feedback_loop.analytics.tables import Column, ReportTable
from search_core.errors import SourceError
from search_core.events import query_key
from search_core.home import Home, write_atomically

#: By grade, from 0.
GRADE_NAMES = ("Not relevant", "Marginal", "Covers it", "Just what was asked")

_FILE = "grades.json"

#: By a query's text and a course's id.
Grades = dict[str, dict[str, int]]


def read_grades(home: Home) -> Grades:
    try:
        return msgspec.json.decode((home.path / _FILE).read_bytes(), type=Grades)
    except FileNotFoundError:
        return {}
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SourceError(
            f"{home.path / _FILE} is damaged ({error}). Correct it, or restore it from a backup."
        ) from None


def grades_for(grades: Grades, text: str) -> dict[str, int]:
    return grades.get(_spelling_in(grades, text), {})


def set_grade(home: Home, text: str, course: str, grade: int | None) -> None:
    """None takes a grade back."""
    with filelock.FileLock(home.path / "grades.lock"):
        grades = read_grades(home)
        own = grades.setdefault(_spelling_in(grades, text), {})
        if grade is None:
            own.pop(course, None)
        else:
            own[course] = grade
        kept = {query: graded for query, graded in grades.items() if graded}
        write_atomically(home.path / _FILE, msgspec.json.format(msgspec.json.encode(kept)))


def grade_table(grades: Grades) -> ReportTable:
    return ReportTable(
        "grades",
        "Grades",
        "moocsearch evaluate measures the ranking by these, and a refresh may not serve one that does worse on them.",
        "Nothing is graded yet. Search in the playground, and grade its results.",
        (Column("Query", "query"), Column("Course", "text"), Column("Grade")),
        [(text, course, grade) for text, graded in grades.items() for course, grade in graded.items()],
    )


def _spelling_in(grades: Grades, text: str) -> str:
    key = query_key(text)
    return next((other for other in grades if query_key(other) == key), " ".join(text.split()))
