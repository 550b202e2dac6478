"""How much each course has to offer one who looks for its subject. No query changes that."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from search_core.ragged import Rows, Scores, among
from search_core.tables import Tables

#: So many courses may share a title by chance, or as parts of one whole.
_COINCIDENCE = 2


def _no_rows() -> Rows:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Substance(Tables):
    FOLDER = "substance"

    #: 1 for a title such as "Thesis Research", which names no subject, and less for "Special Topics in Biology".
    placeholder: Scores
    #: Grows with the logarithm of how many courses have the title. The runs of a course count once.
    repeats: Scores
    #: From 0 for a course with no description to 1 for one with a few paragraphs.
    detail: Scores
    #: How near the opening is to the mean of all, in standard deviations. Such a course is near to every query.
    genericness: Scores
    #: The rows that have `repeats`, a number for the course that each is a run of, and one for each such course's
    #: title. Earlier bundles lack them, and there hidden courses count as repeats.
    namesakes: Rows = field(default_factory=_no_rows)
    namesake_courses: Rows = field(default_factory=_no_rows)
    course_titles: Rows = field(default_factory=_no_rows)

    def visible_repeats(self, rows: Rows, visible: NDArray[np.bool_] | None) -> Scores:
        """The `repeats` of these rows, counting only visible courses. None is all."""
        repeats = self.repeats[rows]
        if visible is None or not len(at := repeats.nonzero()[0]):
            return repeats
        at = at[among(rows[at], self.namesakes)]
        is_shown = np.bincount(self.namesake_courses, visible[self.namesakes]) > 0
        titles = self.course_titles[self.namesake_courses[self.namesakes.searchsorted(rows[at])]]
        repeats[at] = repeats_of(np.bincount(self.course_titles, is_shown)[titles])
        return repeats


def repeats_of(sharing: NDArray[np.number]) -> Scores:
    """From the number of courses that have each title."""
    return np.log(np.maximum(sharing.astype(np.float32) / _COINCIDENCE, 1))
