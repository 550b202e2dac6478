"""A list of lists held as one flat array, with `starts[i]:starts[i + 1]` spanning list i."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

#: Positions of courses in a bundle.
Rows = NDArray[np.int64]
Scores = NDArray[np.float32]


def starts_of(lengths: Iterable[int]) -> Rows:
    return np.cumsum([0, *lengths], dtype=np.int64)


def spans(starts: Rows, rows: Rows) -> tuple[Rows, Rows]:
    """The flat positions of the lists `rows`, one list after another, and the length of each list."""
    ends = starts[1:][rows]
    lengths = ends - starts[rows]
    positions = (ends - lengths.cumsum()).repeat(lengths)
    positions += np.arange(len(positions))
    return positions, lengths


def totals(starts: Rows, values: NDArray[np.bool_]) -> Rows:
    """How many values are true in each list."""
    return np.diff(np.concatenate([[0], values.cumsum()])[starts])


def distinct(*lists: Rows) -> Rows:
    """In order, each once. It is several times faster than NumPy's own at the sizes of a search."""
    rows = np.concatenate(lists)
    rows.sort()
    keep = np.empty(len(rows), np.bool_)
    keep[:1] = True
    np.not_equal(rows[1:], rows[:-1], keep[1:])
    return rows[keep]


def among(rows: Rows, others: Rows) -> NDArray[np.bool_]:
    """Whether each row is one of the `others`, which are in order. It too is faster than NumPy's own."""
    if not len(others):
        return np.zeros(len(rows), np.bool_)
    return others.take(others.searchsorted(rows), mode="clip") == rows
