"""The lessons that matched, and the course that each result stands for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from search_core.columns import Columns
from search_core.filters import Filter
from search_core.ragged import Rows, Scores
from search_core.view import CatalogueView


@dataclass(frozen=True)
class MatchedLessons:
    columns: Columns
    #: Those that pass the filters, best first.
    rows: Rows
    scores: Scores
    groups: Rows
    #: By group, the row that stands for its lessons.
    heads: Rows

    @classmethod
    def of(
        cls, rows: Rows, scores: Scores, view: CatalogueView, filters: Sequence[Filter], standing: Rows
    ) -> "MatchedLessons":
        """`rows` are all the matches, best first.

        A course need not match to stand for its lessons, but it must be visible and pass the filters. Where there is
        no such course, the best lesson stands for it.
        """
        columns = view.bundle.columns
        are_lessons = columns.lessons[rows]
        rows, scores = rows[are_lessons], scores[are_lessons]
        groups, heads = columns.groups[rows], np.full(len(columns.groups), -1)
        _set_firsts(heads, groups, rows)
        runs = np.flatnonzero((heads[columns.groups] >= 0) & ~columns.lessons & view.visible)
        for chosen in filters:
            runs = runs[chosen.passes(runs, columns)]
        runs = runs[np.argsort(standing[runs], kind="stable")]
        _set_firsts(heads, columns.groups[runs], runs)
        return cls(columns, rows, scores, groups, heads)

    def courses(self, rows: Rows) -> Rows:
        """The results, with its course in place of each lesson."""
        return np.where(self.columns.lessons[rows], self.heads[self.columns.groups[rows]], rows)

    def beneath(self, row: int) -> list[tuple[int, float]]:
        """The row and the score of each of a course's lessons."""
        own = np.flatnonzero(self.groups == self.columns.groups[row])
        return list(zip(self.rows[own].tolist(), self.scores[own].tolist(), strict=True))


def _set_firsts(heads: Rows, groups: Rows, rows: Rows) -> None:
    present, firsts = np.unique(groups, return_index=True)
    heads[present] = rows[firsts]
