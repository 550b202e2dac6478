"""Which run stands for a course: the one that a learner could join today, or else the next."""

from datetime import date

import numpy as np

from search_core.columns import Columns
from search_core.filters import Filter
from search_core.measures import term_days
from search_core.ragged import Rows, Scores
from search_core.roles import Roles
from search_core.scales import Numbers
from search_core.visibility import Mask

_CURRENT, _NEXT, _UNKNOWN, _PAST = range(4)
#: A run that states neither an end nor its availability counts as current for this many days.
_JOINABLE_DAYS = 28
#: A run whose score for the text is this much lower lacks something that was asked for, such as a name or a term.
_AS_RELEVANT = 0.3


def standing_runs(rows: Rows, relevance: Scores, columns: Columns, standing: Rows) -> tuple[Rows, Rows]:
    """The position in `rows`, which are best first, of the run that stands for each course, and its count of runs."""
    groups = columns.groups[rows]
    _, best, group_of, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    rivals = np.flatnonzero((sizes[group_of] > 1) & (relevance >= relevance[best][group_of] - _AS_RELEVANT))
    rivals = rivals[np.argsort(standing[rows[rivals]], kind="stable")]
    contested, firsts = np.unique(group_of[rivals], return_index=True)
    best[contested] = rivals[firsts]
    order = best.argsort()
    return best[order], sizes[order]


class Standings:
    def __init__(self, columns: Columns, roles: Roles) -> None:
        self._columns, self._roles = columns, roles
        self._latest: tuple[date, Rows] | None = None

    def on(self, day: date) -> Rows:
        if (latest := self._latest) is None or latest[0] != day:
            latest = self._latest = day, self._on(day)
        return latest[1]

    def _on(self, day: date) -> Rows:
        """A rank for each run. Current ones are lowest, then coming ones by start, and past ones latest first."""
        today, (start, end) = day.toordinal(), self._dates()
        available, upcoming, archived = map(self._has_availability, ("Available", "Upcoming", "Archived"))
        # The dates outrank an availability that was true on the day of the export.
        stages = np.select(
            [
                archived | (end < today),
                start >= today + 1,
                available | (end >= today) | (start >= today - _JOINABLE_DAYS),
                start < today,
                upcoming,
            ],
            [_PAST, _NEXT, _CURRENT, _PAST, _NEXT],
            _UNKNOWN,
        )
        distance = np.nan_to_num(np.abs(start - today), nan=date.max.toordinal()).astype(np.int64)
        return np.asarray(stages * (date.max.toordinal() + 1) + distance, np.int64)

    def _dates(self) -> tuple[Numbers, Numbers]:
        roles = self._roles
        start, end, terms = map(self._columns.lowest, (roles.start, roles.end, roles.term))
        for term in np.unique(terms[~np.isnan(terms)]).tolist():
            first, last = term_days(int(term))
            undated = (terms == term) & np.isnan(start)
            start[undated] = first.toordinal()
            end[undated & np.isnan(end)] = last.toordinal()
        return start, end

    def _has_availability(self, label: str) -> Mask:
        return Filter("availability", (label,)).passes(np.arange(len(self._columns.ids)), self._columns)
