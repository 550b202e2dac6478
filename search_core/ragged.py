"""A list of lists held as one flat array, with `starts[i]:starts[i + 1]` spanning list i."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

#: Positions of courses in a bundle.
Rows = NDArray[np.int64]
Scores = NDArray[np.float32]
Entry = TypeVar("Entry")
Item = TypeVar("Item", bound=np.generic)


def starts_of(lengths: Iterable[int]) -> Rows:
    return np.cumsum([0, *lengths], dtype=np.int64)


def numbered(values: Iterable[Hashable]) -> Rows:
    """Equal values get one number, in the order of their first use."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)


def spans(starts: Rows, rows: Rows) -> tuple[Rows, Rows]:
    """The flat positions of the lists `rows`, one list after another, and the length of each list."""
    ends = starts[1:][rows]
    lengths = ends - starts[rows]
    positions = (ends - lengths.cumsum()).repeat(lengths)
    positions += np.arange(len(positions))
    return positions, lengths


def replaced(starts: Rows, values: NDArray[Item], lists: Mapping[int, Any]) -> tuple[Rows, NDArray[Item]]:
    """The starts and values, with these lists in place of those of their rows. Rows just past the end are added."""
    pieces, done, count = [], 0, len(starts) - 1
    for row in sorted(lists):
        pieces += [values[done : starts[min(row, count)]], np.asarray(lists[row], values.dtype)]
        done = starts[min(row + 1, count)]
    lengths = with_values(np.diff(starts), {row: len(own) for row, own in lists.items()})
    return np.concatenate([[0], lengths.cumsum()]), np.concatenate([*pieces, values[done:]])


def padded(values: NDArray[Item], count: int, filling: Any) -> NDArray[Item]:
    """A copy with `count` rows, of which those past the end of the values hold the filling."""
    return np.concatenate([values, np.full((count - len(values), *values.shape[1:]), filling, values.dtype)])


def with_values(values: NDArray[Item], changed: Mapping[int, Any]) -> NDArray[Item]:
    """A copy with these values in their rows. Rows just past the end are added."""
    copy = padded(values, max(len(values), max(changed, default=0) + bool(changed)), 0)
    if changed:
        copy[list(changed)] = np.array(list(changed.values()), values.dtype)
    return copy


def extended(lists: dict[str, list[Entry]], more: Mapping[str, list[Entry]]) -> dict[str, list[Entry]]:
    """A copy in which each list is followed by that of the same key in `more`."""
    return lists | {key: lists.get(key, []) + own for key, own in more.items()}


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
