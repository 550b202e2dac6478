"""The whole catalogue as one array of words, so that counting words and phrases costs no Python loop."""

from array import array
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from search_core.analysis import words_and_breaks
from search_core.course import Course, course_zones

#: From this many courses on, a catalogue is large: what only one or two of them say is noise.
LARGE = 2000


class Zone(IntEnum):
    """In the order of `course_zones`."""

    TITLE = 0
    DESCRIPTION = 1
    TAGS = 2
    NAMES = 3


class Corpus:
    def __init__(self, courses: Sequence[Course]) -> None:
        numbers = {"": 0}
        # No word spans a space, and most runs between spaces have been seen before.
        numbered = cache(lambda run: [numbers.setdefault(word, len(numbers)) for word in words_and_breaks(run)])
        stream, ends = array("i", [0]), [0]
        for course in courses:
            for zone in course_zones(course):
                stream.extend(chain.from_iterable(map(numbered, zone.split())))
                stream.append(0)
                ends.append(len(stream))
        #: Each word as it was written. The first is empty: a break, with which the stream and each zone end.
        self.spellings = list(numbers)
        self.stream: NDArray[np.int32] = np.frombuffer(stream, np.int32)
        #: Where each course begins in the stream, and the row and zone of each position.
        self.starts = ends[:: len(Zone)]
        self.rows: NDArray[np.int32] = np.arange(len(courses), dtype=np.int32).repeat(np.diff(self.starts))
        self.zones: NDArray[np.int8] = np.tile(np.array(list(Zone), np.int8), len(courses)).repeat(np.diff(ends))
        self.size = len(courses)

    def words(self, start: int, end: int) -> list[str]:
        return list(map(self.spellings.__getitem__, self.stream[start:end].tolist()))

    def course_counts(self, positions: NDArray[np.int64], items: NDArray[np.integer], size: int) -> NDArray[np.int32]:
        """In how many courses each of `size` items occurs, given the item at each position."""
        pairs = np.sort(items.astype(np.int64) * self.size + self.rows[positions])
        return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // self.size, minlength=size).astype(np.int32)
