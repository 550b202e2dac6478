"""What a learner may be starting to type: keywords, names and course titles, in the order of their keys."""

from bisect import bisect_left
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path

import numpy as np

from search_core.analysis import fold, words
from search_core.ragged import Rows
from search_core.tables import read_tables, write_tables

_FOLDER = "suggestions"


class Kind(IntEnum):
    KEYWORD = 0
    ENTITY = 1
    COURSE = 2


class Suggestions:
    def __init__(self, folder: Path) -> None:
        tables = read_tables(folder / _FOLDER)
        self.keys: list[str] = tables["keys"]
        self.kinds: Rows = tables["kinds"]
        #: Of the keyword, entity or course.
        self.numbers: Rows = tables["numbers"]
        #: Whether the key starts at a later word of the text.
        self.inner: Rows = tables["inner"]

    def starting(self, prefix: str) -> range:
        return range(bisect_left(self.keys, prefix), bisect_left(self.keys, prefix + "\U0010ffff"))

    def titled(self, text: str) -> list[int]:
        """The courses that have just this title."""
        key = suggestion_key(text)
        same = range(bisect_left(self.keys, key), bisect_left(self.keys, key + " "))
        return [int(self.numbers[at]) for at in same if self.kinds[at] == Kind.COURSE.value and not self.inner[at]]


def suggestion_key(text: str) -> str:
    return " ".join(map(fold, words(text)))


def write_suggestions(entries: Iterable[tuple[str, Kind, int, bool]], folder: Path) -> None:
    keys, kinds, numbers, inner = zip(*sorted(entries), strict=True)
    write_tables(
        folder / _FOLDER,
        keys=keys,
        kinds=np.array(kinds, np.int8),
        numbers=np.array(numbers, np.int32),
        inner=np.array(inner),
    )
