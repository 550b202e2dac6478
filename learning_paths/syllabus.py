"""What each document of a bundle explains and assumes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from search_core.analysis import name_key
from search_core.ragged import Rows, Scores, distinct, padded
from search_core.tables import Tables

#: For a need that is not stated, a teacher must be so many standard deviations more basic than its reader.
LEAD = 1.2


@dataclass(frozen=True, eq=False)
class Syllabus(Tables):
    FOLDER = "syllabus"
    FILE_NAMES: ClassVar[Mapping[str, str]] = {"teacher_rows": "teachers"}

    labels: list[str]
    #: The term that each name or course code stands for.
    names: dict[str, int]
    #: See `basicness`.
    basic: Scores
    #: Whether each document states its needs. Otherwise they are inferred.
    stated: NDArray[np.bool_]
    #: Each document's terms, those that it most explains first, with their counts and probabilities.
    starts: Rows
    terms: Rows
    counts: Rows
    explained: Scores
    #: The documents that teach each term, the best first, with their merits.
    teacher_starts: Rows
    teacher_rows: Rows
    merits: Scores
    #: Each document's needs, and the terms that can meet each need.
    need_starts: Rows
    option_starts: Rows
    options: Rows

    def padded(self, count: int) -> "Syllabus":
        """For so many documents. One that is new explains and assumes nothing."""
        if count == len(self.basic):
            return self
        return replace(
            self,
            basic=padded(self.basic, count, 0),
            stated=padded(self.stated, count, False),
            starts=padded(self.starts, count + 1, self.starts[-1]),
            need_starts=padded(self.need_starts, count + 1, self.need_starts[-1]),
        )

    def term(self, text: str) -> int | None:
        return next((self.names[key] for key in (name_key(text), text.strip().upper()) if key in self.names), None)

    def needs(self, row: int) -> list[tuple[int, ...]]:
        """Any one term of each meets it."""
        first, last = self.need_starts[row : row + 2]
        bounds = self.option_starts[first : last + 1].tolist()
        return [tuple(self.options[start:end].tolist()) for start, end in pairwise(bounds)]

    def need_count(self, rows: Rows) -> Rows:
        return self.need_starts[rows + 1] - self.need_starts[rows]

    def teachers(self, term: int) -> tuple[Rows, Scores]:
        """The documents that teach it, the best first, and the merit of each."""
        span = slice(*self.teacher_starts[term : term + 2])
        return self.teacher_rows[span], self.merits[span]

    def taught(self) -> set[str]:
        """The names of the terms that some document teaches."""
        counts = np.diff(self.teacher_starts).tolist()
        return {name for name, term in self.names.items() if counts[term]}

    def explains(self, row: int) -> list[int]:
        span = slice(*self.starts[row : row + 2])
        return self.terms[span][self.explained[span] >= 0.5].tolist()

    def readers(self, teacher: int) -> Rows:
        """The documents that need a term which this one teaches."""
        taught = self.teacher_starts.searchsorted(np.flatnonzero(self.teacher_rows == teacher), "right") - 1
        needs = self.option_starts.searchsorted(np.flatnonzero(np.isin(self.options, taught)), "right") - 1
        return distinct(self.need_starts.searchsorted(needs, "right") - 1)
