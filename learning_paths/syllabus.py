"""What each document of a bundle explains and assumes."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from search_core.analysis import name_key
from search_core.ragged import Rows, Scores, distinct
from search_core.tables import read_tables

FOLDER = "syllabus"
#: For a need that is not stated, a teacher must be so many standard deviations more basic than its reader.
LEAD = 1.2


class Syllabus:
    def __init__(self, folder: Path) -> None:
        tables = read_tables(folder / FOLDER)
        self.labels: list[str] = tables["labels"]
        #: See `basicness`.
        self.basic: Scores = tables["basic"]
        #: Whether each document states its needs. Otherwise they are inferred.
        self.stated: NDArray[np.bool_] = tables["stated"]
        #: Each document's terms, those that it most explains first, with their counts and probabilities.
        self.starts: Rows = tables["starts"]
        self.terms: Rows = tables["terms"]
        self.counts: Rows = tables["counts"]
        self.explained: Scores = tables["explained"]
        self._tables = tables

    def term(self, text: str) -> int | None:
        names: dict[str, int] = self._tables["names"]
        return next((names[key] for key in (name_key(text), text.strip().upper()) if key in names), None)

    def needs(self, row: int) -> list[tuple[int, ...]]:
        """Any one term of each meets it."""
        first, last = self._tables["need_starts"][row : row + 2]
        bounds = self._tables["option_starts"][first : last + 1].tolist()
        return [tuple(self._tables["options"][start:end].tolist()) for start, end in pairwise(bounds)]

    def need_count(self, rows: Rows) -> Rows:
        return self._tables["need_starts"][rows + 1] - self._tables["need_starts"][rows]

    def teachers(self, term: int) -> tuple[Rows, Scores]:
        """The documents that teach it, the best first, and the merit of each."""
        span = slice(*self._tables["teacher_starts"][term : term + 2])
        return self._tables["teachers"][span], self._tables["merits"][span]

    def taught(self) -> set[str]:
        """The names of the terms that some document teaches."""
        counts = np.diff(self._tables["teacher_starts"]).tolist()
        return {name for name, term in self._tables["names"].items() if counts[term]}

    def explains(self, row: int) -> list[int]:
        span = slice(*self.starts[row : row + 2])
        return self.terms[span][self.explained[span] >= 0.5].tolist()

    def readers(self, teacher: int) -> Rows:
        """The documents that need a term which this one teaches."""
        tables = self._tables
        taught = tables["teacher_starts"].searchsorted(np.flatnonzero(tables["teachers"] == teacher), "right") - 1
        needs = tables["option_starts"].searchsorted(np.flatnonzero(np.isin(tables["options"], taught)), "right") - 1
        return distinct(tables["need_starts"].searchsorted(needs, "right") - 1)
