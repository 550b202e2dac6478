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
        sign = -1 if self.descending else 1
        if self.field == "title":
            return np.argsort(sign * columns.title_order[rows], kind="stable")
        values, owners = columns.values_of(self.field, rows)
        keys = np.full(len(rows), np.nan)
        if scale := columns.scale(self.field):
            np.fmin.at(keys, owners, scale.sort_keys(self.descending)[values])
            return np.argsort(keys, kind="stable")
        np.fmin.at(keys, owners, values.astype(np.float64))
        return np.argsort(sign * keys, kind="stable")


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
