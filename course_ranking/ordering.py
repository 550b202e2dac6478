"""Sorting and grouping. Ties fall to the score and then the catalogue's order, so pages always join up."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from search_core.columns import Columns
from search_core.errors import BadRequestError
from search_core.filters import field_named
from search_core.ragged import Rows

_HIGHEST_FIRST = ("rating", "popularity")


@dataclass(frozen=True)
class Sort:
    field: str
    descending: bool

    def order(self, rows: Rows, columns: Columns) -> Rows:
        """A stable order of `rows`, with courses that lack the field last in either direction."""
        if self.field == "title":
            keys = columns.title_order[rows].astype(np.float64)
        elif self.field in columns.numbers:
            keys = columns.numbers[self.field][rows]
        else:
            labels, owners = columns.labels_of(rows)
            span = columns.ranges[self.field]
            own = (span.start <= labels) & (labels < span.stop)
            keys = np.full(len(rows), np.nan)
            np.fmin.at(keys, owners[own], labels[own])
        return np.argsort(-keys if self.descending else keys, kind="stable")


def parse_sort(text: str, fields: Collection[str]) -> Sort | None:
    """`price`, `-price`, `price:asc` or `price:desc`. None is by relevance."""
    name, _, direction = text.strip().lower().partition(":")
    if name.startswith("-"):
        name, direction = name[1:], direction or "desc"
    if direction not in ("", "asc", "desc"):
        raise BadRequestError(f"{text!r} is not a sort. Write FIELD, FIELD:asc or FIELD:desc.")
    if name in ("", "relevance"):
        return None
    field = name if name == "title" else field_named(name, fields)
    return Sort(field, direction == "desc" or (not direction and field in _HIGHEST_FIRST))


def first_of_each_group(rows: Rows, columns: Columns) -> tuple[Rows, Rows]:
    """The position in `rows` of each group's first run, in order, and the size of its group."""
    _, firsts, sizes = np.unique(columns.groups[rows], return_index=True, return_counts=True)
    order = firsts.argsort()
    return firsts[order], sizes[order]
