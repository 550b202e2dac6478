"""Course vectors in one byte a number: a quarter of the memory and scan time of floats, and the same ranking."""

from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import simsimd
from numpy.typing import NDArray

from search_core.ragged import Rows, Scores, distinct, spans
from search_core.sketches import Comparison, Sketches

Vector = NDArray[np.int8]
Floats = NDArray[np.float32]
Array = NDArray[np.float64]
Number = TypeVar("Number", np.float32, np.float64)

#: Fewer passages than this are scanned as quickly as their sketches.
_MIN_SKETCHED = 8192
#: To pick out more than this share of the passages takes longer than to scan them all.
_MAX_SHORTLIST = 0.25
#: A search with few matches asks again at a lower threshold, and other threads may have asked in between.
_KEPT_COMPARISONS = 2


class Vectors:
    """Each course has a title vector and one or more passage vectors, the first being its opening."""

    def __init__(self, folder: Path) -> None:
        self.titles: Vector = np.asarray(np.load(folder / "titles.npy", mmap_mode="r"))
        self.passages: Vector = np.asarray(np.load(folder / "passages.npy", mmap_mode="r"))
        self.starts: Rows = np.load(folder / "passage_starts.npy")
        #: The course that each passage belongs to.
        self.owners: Rows = np.arange(len(self.titles)).repeat(np.diff(self.starts))
        #: Small catalogues and earlier bundles have none.
        self._sketches = Sketches.read(folder) if Sketches.exists(folder) else None
        self._compare = lru_cache(_KEPT_COMPARISONS)(_compare)

    @property
    def width(self) -> int:
        return int(self.titles.shape[1])

    def of_course(self, row: int) -> Vector:
        """Its title's, and then its passages'."""
        return np.concatenate([self.titles[row : row + 1], self.passages[self.starts[row] : self.starts[row + 1]]])

    def of_titles(self, rows: Rows) -> Vector:
        return self.titles.take(rows, axis=0)

    def openings(self, rows: Rows) -> Vector:
        return self.passages.take(self.starts.take(rows), axis=0)

    def whole(self, rows: Rows, centre: Floats) -> Floats:
        """One centred vector for each course."""
        return centred(2 * unit(self.openings(rows)) + unit(self.of_titles(rows)), centre)

    def passage_similarity(self, query: Vector, rows: Rows) -> tuple[Scores, Scores]:
        """For each row, the cosine of its opening and of its closest passage."""
        positions, lengths = spans(self.starts, rows)
        similarity = cosines(query, self.passages.take(positions, axis=0))
        firsts = lengths.cumsum() - lengths
        return similarity[firsts], np.maximum.reduceat(similarity, firsts)

    def title_similarity(self, query: Vector, rows: Rows) -> Scores:
        return cosines(query, self.of_titles(rows))

    def by_likeness(self, row: int, others: Rows) -> Rows:
        """The other courses, with the most like this one first."""
        title, opening = self.of_course(row)[:2]
        likeness = cosines(opening, self.openings(others))
        return others[np.argsort(-2 * likeness - self.title_similarity(title, others), kind="stable")]

    def within(self, query: Vector, threshold: float, visible: NDArray[np.bool_] | None = None) -> Rows:
        """Every visible course with a passage at least this close. With sketches, a few in a thousand are missed."""
        if self._sketches:
            listed = self._sketches.shortlist(self._compare(self._sketches, query.tobytes()), threshold)
            if visible is not None:
                listed = listed[visible.take(self.owners.take(listed))]
            if len(listed) <= _MAX_SHORTLIST * len(self.passages):
                close = listed[cosines(query, self.passages.take(listed, axis=0)) >= threshold]
                return distinct(self.owners.take(close))
        rows = distinct(self.owners[cosines(query, self.passages) >= threshold])
        return rows if visible is None else rows[visible[rows]]


def _compare(sketches: Sketches, query: bytes) -> Comparison:
    return sketches.compare(np.frombuffer(query, np.int8))


def write_vectors(titles: Vector, passages: Vector, starts: Rows, folder: Path) -> None:
    np.save(folder / "titles.npy", titles)
    np.save(folder / "passages.npy", passages)
    np.save(folder / "passage_starts.npy", starts)
    if len(passages) >= _MIN_SKETCHED and passages.any():  # an early bundle has only zeros
        Sketches.of(passages).write(folder)


def cosines(query: Vector, matrix: Vector) -> Scores:
    if not len(matrix):
        return np.empty(0, np.float32)
    return 1 - np.asarray(simsimd.cdist(query[None], matrix, metric="cosine", out_dtype="float32"))[0]


def quantize(floats: Floats) -> Vector:
    """Each vector takes its own scale, which a cosine ignores."""
    return np.rint(floats * (127 / np.abs(floats).max(axis=-1, keepdims=True, initial=1e-9))).astype(np.int8)


def unit(vectors: Vector | Floats) -> Floats:
    floats = vectors.astype(np.float32)
    return floats / np.maximum(np.sqrt(np.vecdot(floats, floats))[..., None], np.float32(1e-9))


def centred(vectors: Vector | Floats, centre: Floats) -> Floats:
    """Without what all of a model's vectors share, so that unrelated texts have a cosine near 0 with any model."""
    return unit(unit(vectors) - centre)


def standard(values: NDArray[Number]) -> NDArray[Number]:
    """Each row in standard deviations from its mean."""
    departures = values - values.mean(axis=-1, keepdims=True)
    return departures / (np.sqrt(np.square(departures).mean(axis=-1, keepdims=True)) + 1e-6)
