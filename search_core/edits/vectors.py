"""The stored vectors, with those of edited courses in their place. The stored ones stay mapped, and are not copied."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.multilingual import MultilingualVectors
from search_core.ragged import Rows, Scores, distinct, replaced, with_values
from search_core.vectors import Vector, Vectors, cosines


class _OwnVectors(Vectors):
    def __init__(self, titles: Vector, passages: Vector, starts: Rows) -> None:
        self.titles, self.passages, self.starts = titles, passages, starts
        self.owners, self._sketches = np.arange(len(titles)).repeat(np.diff(starts)), None


class EditedVectors(Vectors):
    """It has no arrays of all the vectors, so it answers only through its methods."""

    stored: Vectors
    _own: Vectors
    #: The row of each edited course, in the order of `_own`, and for each row its place there, or -1.
    rows: Rows
    _places: Rows

    def __init__(self, earlier: Vectors, changed: Mapping[int, Vector]) -> None:
        """Each changed course has its title's vector, and then its passages'."""
        if isinstance(earlier, EditedVectors):
            vars(self).update(vars(earlier))
        else:
            self.stored, self.rows, self._places = earlier, np.empty(0, np.int64), np.full(len(earlier.titles), -1)
            self._own = _OwnVectors(earlier.titles[:0], earlier.passages[:0], np.zeros(1, np.int64))
        new = [row for row in changed if row >= len(self._places) or self._places[row] < 0]
        self._places = with_values(self._places, {row: at for at, row in enumerate(new, len(self.rows))})
        self.rows = np.concatenate([self.rows, np.array(new, np.int64)])
        own = {self._places.item(row): vectors for row, vectors in changed.items()}
        starts, passages = replaced(self._own.starts, self._own.passages, {at: one[1:] for at, one in own.items()})
        self._own = _OwnVectors(
            with_values(self._own.titles, {at: one[0] for at, one in own.items()}), passages, starts
        )

    @property
    def width(self) -> int:
        return self.stored.width

    def of_course(self, row: int) -> Vector:
        at = self._places.item(row)
        return self.stored.of_course(row) if at < 0 else self._own.of_course(at)

    def openings(self, rows: Rows) -> Vector:
        return self._of_both(Vectors.openings, rows)

    def of_titles(self, rows: Rows) -> Vector:
        return self._of_both(Vectors.of_titles, rows)

    def passage_similarity(self, query: Vector, rows: Rows) -> tuple[Scores, Scores]:
        opening, best = self.stored.passage_similarity(query, self._clipped(rows))
        places = self._places.take(rows)
        if len(edited := (places >= 0).nonzero()[0]):
            opening[edited], best[edited] = self._own.passage_similarity(query, places[edited])
        return opening, best

    def within(self, query: Vector, threshold: float, visible: NDArray[np.bool_] | None = None) -> Rows:
        stored, edited = self.stored.within(query, threshold, visible), self.edited_within(query, threshold)
        return distinct(stored[self._places.take(stored) < 0], edited if visible is None else edited[visible[edited]])

    def edited_within(self, query: Vector, threshold: float) -> Rows:
        """In no order."""
        return self.rows.take(self._own.within(query, threshold))

    def _of_both(self, read: Callable[[Vectors, Rows], Vector], rows: Rows) -> Vector:
        found, places = read(self.stored, self._clipped(rows)), self._places.take(rows)
        if len(edited := (places >= 0).nonzero()[0]):
            found[edited] = read(self._own, places[edited])
        return found

    def _clipped(self, rows: Rows) -> Rows:
        """To read a stored vector for a new row, and then replace it, is quicker than to leave the row out."""
        return np.minimum(rows, len(self.stored.titles) - 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class EditedMultilingual(MultilingualVectors):
    """`vectors` are the stored ones."""

    own: dict[int, Vector]
    own_rows: Rows
    own_vectors: Vector

    @classmethod
    def of(
        cls, earlier: MultilingualVectors, changed: Mapping[int, Vector], languages: Mapping[int, int]
    ) -> "EditedMultilingual":
        own = (earlier.own if isinstance(earlier, cls) else {}) | dict(changed)
        return cls(
            earlier.vectors,
            earlier.keys,
            with_values(earlier.languages, languages),
            earlier.chance,
            own=own,
            own_rows=np.fromiter(own, np.int64),
            own_vectors=np.array(list(own.values()), np.int8),
        )

    def of_course(self, row: int) -> Vector:
        return self.own[row] if row in self.own else self.vectors[row]

    def similarity(self, query: Vector) -> Scores:
        found = np.resize(cosines(query, self.vectors), len(self.languages))
        found[self.own_rows] = cosines(query, self.own_vectors)
        return found
