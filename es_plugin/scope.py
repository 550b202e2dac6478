"""The courses that a request may see, in the forms that an engine needs.

Each takes a few microseconds for a thousand courses, so nothing is kept from one search to the next, and a new mask
costs no more than an old one.
"""

import math
from functools import cached_property

import numpy as np

from es_plugin.engine import DEPTH
from search_core.ragged import Rows
from search_core.vectors import Vectors
from search_core.visibility import Mask

#: Where at least this share of the courses is visible, it is cheaper to drop the others than to name any.
_WIDE = 0.5
#: How much deeper to ask than the share alone calls for, when nearly all courses are visible and when nearly none are.
_SLACK = (1.1, 1.4)


class Scope:
    def __init__(self, visible: Mask | None) -> None:
        self.visible = visible
        self.share = 1.0 if visible is None else max(int(np.count_nonzero(visible)), 1) / len(visible)
        self.is_narrow = self.share < _WIDE

    @cached_property
    def rows(self) -> Rows:
        assert self.visible is not None
        return np.flatnonzero(self.visible)

    @property
    def hidden_rows(self) -> Rows:
        assert self.visible is not None
        return np.flatnonzero(~self.visible)

    @property
    def depth(self) -> int:
        """So many of the best of all courses usually hold the best DEPTH of the visible ones."""
        if self.share == 1:
            return DEPTH
        least, most = _SLACK
        return math.ceil(DEPTH * (most - (most - least) * self.share) / self.share)

    def keep(self, rows: Rows) -> Rows:
        return rows if self.visible is None else rows[self.visible[rows]]

    def best(self, rows: Rows) -> Rows:
        """The places of the first DEPTH that are visible."""
        return np.arange(min(len(rows), DEPTH)) if self.visible is None else np.flatnonzero(self.visible[rows])[:DEPTH]

    def has_few_passages(self, vectors: Vectors, most: float) -> bool:
        if not self.is_narrow or len(self.rows) > most:
            return False
        return bool((vectors.starts[self.rows + 1] - vectors.starts[self.rows]).sum() <= most)
