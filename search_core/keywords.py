"""The catalogue's keywords: their vectors, their courses and their neighbours in the keyword graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from search_core.cosine_bounds import CosineBounds
from search_core.learned import Learned
from search_core.names import NameFinder
from search_core.ragged import Rows, Scores, spans, totals
from search_core.tables import Tables
from search_core.vectors import Floats, Vector, quantize


@dataclass(frozen=True, eq=False)
class KeywordTables(Tables):
    FOLDER = "keywords"

    texts: list[str]
    #: The `name_key` of each text.
    keys: list[str]
    #: Centred, and then mapped by the matcher.
    vectors: Vector
    #: The Siamese matcher's one layer. It is the identity where training did not win.
    matcher: Floats
    #: For each keyword, its likeliest links. -1 is none.
    neighbours: NDArray[np.int32]
    #: Postings: `starts[k]:starts[k + 1]` spans the courses of keyword k in `rows`, and its credit in each.
    starts: Rows
    rows: Rows
    credits: Scores


class Keywords:
    """The stored keywords, with the matcher layer and the links that refreshes have learned applied to them."""

    def __init__(self, tables: KeywordTables, learned: Learned) -> None:
        self.tables = tables
        self.texts = tables.texts
        self.numbers = {key: number for number, key in enumerate(tables.keys)}
        self.vectors, self.matcher, self.neighbours = tables.vectors, tables.matcher, tables.neighbours
        self._finder = NameFinder(self.numbers)
        if learned.matcher is not None:
            self.matcher, self.vectors = self.matcher @ learned.matcher, quantize(self.vectors @ learned.matcher)
        if learned.links:
            self.neighbours = self._relinked(learned.links)

    def mentioned(self, keys: Sequence[str]) -> list[tuple[int, int, int]]:
        """The start, end and number of each keyword in the words that is not inside a longer one."""
        found, reached = [], 0
        for start, end, key in self._finder.find(keys):
            if end > reached:
                found.append((start, end, self.numbers[key]))
                reached = end
        return found

    @cached_property
    def bounds(self) -> CosineBounds:
        return CosineBounds(self.vectors)

    def courses(self, numbers: Rows) -> tuple[Rows, Scores, Rows]:
        """The courses of one keyword after another, its credit in each from 0 to 1, and how many each has."""
        positions, lengths = spans(self.tables.starts, numbers)
        return self.tables.rows[positions], self.tables.credits[positions], lengths

    def counts(self, visible: NDArray[np.bool_]) -> Rows:
        return totals(self.tables.starts, visible[self.tables.rows])

    def _relinked(self, links: dict[str, dict[str, bool]]) -> NDArray[np.int32]:
        added = max(sum(changes.values()) for changes in links.values())
        neighbours = np.pad(self.neighbours, [(0, 0), (0, added)], constant_values=-1)
        for key in links.keys() & self.numbers.keys():
            own = neighbours[self.numbers[key]]
            changes = {self.numbers[other]: link for other, link in links[key].items() if other in self.numbers}
            linked = [other for other, link in changes.items() if link]
            unchanged = [other for other in dict.fromkeys(own.tolist()) if other >= 0 and other not in changes]
            kept = linked + unchanged
            own[:] = kept + [-1] * (len(own) - len(kept))
        return neighbours
