"""How advanced a course seems, for those that state no level. Campus courses seldom do."""

import re
from collections import defaultdict
from collections.abc import Mapping

import msgspec
import numpy as np

from search_core.bundle import Bundle
from search_core.ragged import Scores, padded

_FIRST_STEPS = re.compile(
    r"\b(?:intro\w*|basics?|beginn\w+|elementary|fundamentals|essentials|101|getting started)\b", re.I
)
_LATER_STEPS = re.compile(r"\b(?:advanced|graduate|doctoral|topics in|seminar|III|IV)\b", re.I)
_NUMBERED = re.compile(r"(\D*)(\d+)")
#: With fewer numbered courses, a department's numbers show no scale.
_MIN_DEPARTMENT = 5
_UNKNOWN = 0.5


class _Heading(msgspec.Struct):
    title: str
    code: str = ""


def estimated_levels(bundle: Bundle) -> Scores:
    """From 0 for a first course to 1 for the most advanced: by its title, or else by its number in its department."""
    courses = list(bundle.courses.projected(_Heading))
    levels = np.full(len(courses), _UNKNOWN, np.float32)
    departments = defaultdict(list)
    for row, course in enumerate(courses):
        if numbered := _NUMBERED.match(course.code):
            # Some universities number 1000 to 1999 beside 100 to 199, so the first digit leads.
            digits = numbered[2].lstrip("0")
            departments[numbered[1].strip().lower()].append((float(f"0.{digits.rjust(3, '0')}"), row))
    for members in departments.values():
        if len(members) >= _MIN_DEPARTMENT:
            levels[[row for _, row in sorted(members)]] = np.linspace(0, 1, len(members))
    return with_titles(levels, {row: course.title for row, course in enumerate(courses)})


def with_titles(levels: Scores, titles: Mapping[int, str]) -> Scores:
    """With what these courses' titles say. A row past the end is added."""
    levels = padded(levels, max([len(levels) - 1, *titles]) + 1, _UNKNOWN)
    for row, title in titles.items():
        if _FIRST_STEPS.search(title):
            levels[row] = 0
        elif _LATER_STEPS.search(title):
            levels[row] = 1
    return levels
