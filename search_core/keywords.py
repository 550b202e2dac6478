"""The catalogue's keywords: their vectors, their courses and their neighbours in the keyword graph."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from search_core.learned import Learned
from search_core.names import NameFinder
from search_core.ragged import Rows, Scores, spans, totals
from search_core.tables import read_tables
from search_core.vectors import Floats, Vector, quantize

FOLDER = "keywords"


class Keywords:
    def __init__(self, folder: Path, learned: Learned) -> None:
        tables = read_tables(folder / FOLDER)
        self.texts: list[str] = tables["texts"]
        self.numbers: dict[str, int] = {key: number for number, key in enumerate(tables["keys"])}
        #: Centred, and then mapped by the matcher.
        self.vectors: Vector = tables["vectors"]
        #: The Siamese matcher's one layer. It is the identity where training did not win.
        self.matcher: Floats = tables["matcher"]
        #: For each keyword, its likeliest links. -1 is none.
        self.neighbours: NDArray[np.int32] = tables["neighbours"]
        self._starts: Rows = tables["starts"]
        self._rows: Rows = tables["rows"]
        self._credits: Scores = tables["credits"]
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

    def courses(self, numbers: Rows) -> tuple[Rows, Scores, Rows]:
        """The courses of one keyword after another, its credit in each from 0 to 1, and how many each has."""
        positions, lengths = spans(self._starts, numbers)
        return self._rows[positions], self._credits[positions], lengths

    def counts(self, visible: NDArray[np.bool_]) -> Rows:
        return totals(self._starts, visible[self._rows])

    def _relinked(self, links: dict[str, dict[str, bool]]) -> NDArray[np.int32]:
        added = max(sum(changes.values()) for changes in links.values())
        neighbours = np.pad(self.neighbours, [(0, 0), (0, added)], constant_values=-1)
        for key in links.keys() & self.numbers.keys():
            own = neighbours[self.numbers[key]]
            changes = {self.numbers[other]: link for other, link in links[key].items() if other in self.numbers}
            kept = [other for other in dict.fromkeys([*changes, *own.tolist()]) if changes.get(other, other >= 0)]
            own[:] = kept + [-1] * (len(own) - len(kept))
        return neighbours
