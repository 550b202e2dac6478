"""Signs that a source which reads well is not the catalogue that was meant. `index --force` overrules them."""

from collections.abc import Collection, Sequence

import numpy as np

from search_core.bundle import Bundle
from search_core.columns import LABEL_FIELDS, NUMBER_FIELDS
from search_core.course import Course
from search_core.errors import SourceError
from search_core.filters import find_field, split_filter
from search_core.manifest import Manifest
from search_core.rules import Rules
from search_core.visibility import named_by, rule_field

#: In a smaller catalogue, losing half the courses is an ordinary edit.
_GUARDED_COURSES = 20


def check_loss(served: Manifest, sources: Sequence[str], courses: int) -> None:
    """An export that was cut short, or a site's index in the middle of a rebuild, reads as a valid catalogue."""
    if set(sources) == set(served.sources) and served.courses >= _GUARDED_COURSES and 2 * courses < served.courses:
        raise SourceError(
            f"The source has shrunk from {served.courses:,} courses to {courses:,}, so nothing was changed. "
            "Check that it is complete, and if so run `moocsearch index --force`."
        )


def check_hiding(served: Bundle, rules: Rules, courses: Sequence[Course], columns: Collection[str]) -> None:
    """An export that has lost the column which a rule hides courses by would publish them.

    `columns` are the names of the source's columns that fill no field.
    """
    hiding = [rule for rule in rules if rule.action == "hide"]
    by_id = {course for rule in hiding if rule.hides_everywhere for course in rule.courses}
    still_there = {course.id for course in courses} - by_id
    for rule, text in ((one, text) for one in hiding for text in one.where):
        field = rule_field(served, split_filter(text)[0])
        if field in (*LABEL_FIELDS, *NUMBER_FIELDS) or field not in served.extra_columns or find_field(field, columns):
            continue
        hidden = (served.columns.ids[row] for row in np.flatnonzero(named_by(served, [rule])))
        if exposed := [course_id for course_id in hidden if course_id in still_there]:
            raise SourceError(
                f"The source has no column {field!r} any more, so the rule for {text!r} would stop hiding "
                f"{len(exposed):,} of its courses, such as {exposed[0]!r}. Nothing was changed. "
                "Export that column, or change the rule, or run `moocsearch index --force` to show them."
            )
