"""What a learner may be starting to type: keywords, names and course titles, in the order of their keys."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from search_core.analysis import STOP_WORDS, fold, words
from search_core.course import Course, titles_of
from search_core.ragged import Item
from search_core.tables import Tables

#: A name is suggested from any of its first so many words. Each adds an entry, and few learners start later.
_SUGGESTED_FROM_WORDS = 4


class SuggestionKind(IntEnum):
    KEYWORD = 0
    ENTITY = 1
    COURSE = 2
    #: These two are read from the columns, and never stored.
    PROVIDER = 3
    PERSON = 4


class SuggestionEntry(NamedTuple):
    key: str
    kind: SuggestionKind
    #: Of the keyword, entity, course or label.
    number: int
    #: Whether the key starts at a later word of the text.
    inner: bool


@dataclass(frozen=True, eq=False)
class SuggestionIndex(Tables):
    """A column for each field of `SuggestionEntry`."""

    FOLDER = "suggestions"

    keys: list[str]
    kinds: NDArray[np.int8]
    numbers: NDArray[np.int32]
    inner: NDArray[np.bool_]

    @classmethod
    def of(cls, entries: Iterable[SuggestionEntry]) -> Self:
        keys, kinds, numbers, inner = list(zip(*sorted(entries), strict=True)) or [()] * 4
        return cls(list(keys), np.array(kinds, np.int8), np.array(numbers, np.int32), np.array(inner, np.bool_))

    def changed(self, dropped: Sequence[int], added: Iterable[SuggestionEntry]) -> Self:
        """Without the entries in these places, and with the new ones."""
        keys, new = list(self.keys), self.of(added)
        for at in sorted(dropped, reverse=True):
            del keys[at]
        places = [bisect_right(keys, key) for key in new.keys]
        for at, key in zip(places[::-1], new.keys[::-1], strict=True):
            keys.insert(at, key)

        def column(old: NDArray[Item], inserted: NDArray[Item]) -> NDArray[Item]:
            return np.insert(np.delete(old, dropped), places, inserted)

        kinds, numbers = column(self.kinds, new.kinds), column(self.numbers, new.numbers)
        return type(self)(keys, kinds, numbers, column(self.inner, new.inner))

    def starting(self, prefix: str) -> range:
        return range(bisect_left(self.keys, prefix), bisect_left(self.keys, prefix + "\U0010ffff"))

    def titled(self, text: str) -> list[int]:
        """The courses that have just this title."""
        key = suggestion_key(text)
        same = range(bisect_left(self.keys, key), bisect_left(self.keys, key + " "))
        courses = (at for at in same if self.kinds[at] == SuggestionKind.COURSE.value and not self.inner[at])
        return [int(self.numbers[at]) for at in courses]


def suggestion_key(text: str) -> str:
    return " ".join(map(fold, words(text)))


def title_entries(course: Course, row: int) -> Iterator[SuggestionEntry]:
    for key in dict.fromkeys(map(suggestion_key, titles_of(course))):
        yield SuggestionEntry(key, SuggestionKind.COURSE, row, inner=False)


def from_each_word(
    text: str, kind: SuggestionKind, number: int, stop_words: Container[str] = STOP_WORDS
) -> Iterator[SuggestionEntry]:
    tokens = suggestion_key(text).split()
    for start, token in enumerate(tokens[:_SUGGESTED_FROM_WORDS]):
        if start == 0 or (token not in stop_words and not token.isdigit()):
            yield SuggestionEntry(" ".join(tokens[start:]), kind, number, inner=start > 0)
