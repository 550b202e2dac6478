"""Where each term stands in each course, which tells how many of a query's words it has, and how early."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.ragged import Rows, starts_of
from search_core.tables import Tables

#: A course has a term in its best place only, and 0 stands for none.
ELSEWHERE, OPENING, TITLE = 1, 2, 3
#: The terms after the title that make the opening, which is about as much as a list of results shows.
_OPENING_TERMS = 30

Places = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class TermPlaces(Tables):
    FOLDER = "term_places"

    #: The CRC-32 of each term, in order. The few terms that share one share a little score, and no match.
    keys: NDArray[np.uint32]
    #: Postings: `starts[k]:starts[k + 1]` spans the courses that have term k in `rows`, and its place in each.
    starts: Rows
    rows: NDArray[np.int32]
    places: Places

    @classmethod
    def of(cls, courses: Iterable[tuple[Sequence[str], Sequence[str], Sequence[str]]]) -> "TermPlaces":
        """From the terms of each course's title, of its body, which the title leads, and of its tags."""
        keys, places = [], []
        for title, body, tags in courses:
            own = places_in(title, body, tags)
            keys.append(np.fromiter(map(_key, own), np.uint32))
            places.append(np.fromiter(own.values(), np.uint8))
        rows = np.arange(len(keys), dtype=np.int32).repeat(list(map(len, keys)))
        order = (joined := np.concatenate(keys)).argsort(kind="stable")
        distinct, counts = np.unique(joined, return_counts=True)
        return cls(distinct, starts_of(counts.tolist()), rows[order], np.concatenate(places)[order])

    def find(self, term: str, rows: NDArray[np.int32], visible: NDArray[np.bool_] | None) -> tuple[Places, int]:
        """The term's place in each of these courses, and how many visible courses have it. None is all."""
        number = self.keys.searchsorted(key := np.uint32(_key(term)))
        if number == len(self.keys) or self.keys[number] != key:
            return np.zeros(len(rows), np.uint8), 0
        start, end = self.starts[number : number + 2].tolist()
        at = self.rows[start : end - 1].searchsorted(rows) + start
        count = end - start if visible is None else int(visible.take(self.rows[start:end]).sum())
        return self.places.take(at) * (self.rows.take(at) == rows), count


def places_in(title: Sequence[str], body: Sequence[str], tags: Sequence[str]) -> dict[str, int]:
    places = dict.fromkeys((*tags, *body), ELSEWHERE)
    return places | dict.fromkeys(body[: len(title) + _OPENING_TERMS], OPENING) | dict.fromkeys(title, TITLE)


def _key(term: str) -> int:
    return zlib.crc32(term.encode())
