"""The catalogue's words and word pairs, with how many courses use each, among its language's common words."""

import copy
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from search_core.analysis import fold, words_and_breaks
from search_core.course import Course, course_zones
from search_core.dictionary import Dictionary, Entries
from search_core.ragged import Rows
from search_core.tables import Tables


@dataclass(frozen=True, eq=False)
class VocabularyTables(Tables):
    FOLDER = "vocabulary"

    #: Folded, and numbered in sorted order, so that those with one prefix lie together.
    words: list[str]
    counts: NDArray[np.int32]
    #: Each word's share of general text.
    general: NDArray[np.float32]
    #: In a spelling dictionary, the knowledge base, a title or several courses, and so not a common misspelling.
    sound: NDArray[np.bool_]
    #: See `letter_set`.
    letters: NDArray[np.uint32]
    lengths: NDArray[np.int16]
    #: By `letter_codes`, the probability of each letter after each two.
    trigrams: NDArray[np.float64]
    #: The usual spelling of the words that folding changes beyond their case.
    spellings: dict[str, str]
    #: Words such as "course" and "learn", which say nothing in this catalogue.
    domain_stop_words: list[str]
    dictionary: Entries
    #: Sorted bigrams, each with its first word's number in the upper 32 bits, and how many courses have each.
    pairs: Rows
    pair_counts: NDArray[np.int32]


class Vocabulary:
    """Looks words up in `VocabularyTables`, where the attributes are described."""

    def __init__(self, tables: VocabularyTables) -> None:
        self.words, self.counts, self.general, self.sound = tables.words, tables.counts, tables.general, tables.sound
        self.letters, self.lengths, self.trigrams = tables.letters, tables.lengths, tables.trigrams
        self.spellings = tables.spellings
        self.domain_stop_words = frozenset(tables.domain_stop_words)
        self.dictionary = Dictionary(tables.dictionary)
        self.withheld: frozenset[int] = frozenset()
        self._pairs, self._pair_counts = tables.pairs, tables.pair_counts

    def without(self, courses: Iterable[Course]) -> "Vocabulary":
        """As if these courses were not in the catalogue. The words that only they use become `withheld`."""
        singles, pairs = Counter[int](), Counter[int]()
        for course in courses:
            numbers = [self.number(fold(word)) for word in words_and_breaks(" , ".join(course_zones(course)))]
            singles.update({number for number in numbers if number is not None})
            pairs.update({a << 32 | b for a, b in pairwise(numbers) if a is not None and b is not None})
        if not singles:
            return self
        rest = copy.copy(self)
        rest.counts, rest._pair_counts = self.counts.copy(), self._pair_counts.copy()
        rest.counts[list(singles)] -= np.array(list(singles.values()), self.counts.dtype)
        rest._pair_counts[self._pairs.searchsorted(list(pairs))] -= np.array(list(pairs.values()), self.counts.dtype)
        rest.withheld = frozenset(number for number in singles if not rest.counts[number])
        return rest

    def number(self, word: str) -> int | None:
        at = bisect_left(self.words, word)
        return at if self.words[at : at + 1] == [word] else None

    def is_word(self, word: str) -> bool:
        return (at := self.number(word)) is not None and bool(self.counts[at] or self.general[at])

    def count(self, word: str) -> int:
        return 0 if (at := self.number(word)) is None else int(self.counts[at])

    def pair_count(self, first: int | None, second: int | None) -> int:
        if first is None or second is None:
            return 0
        at = self._pairs.searchsorted(key := first << 32 | second)
        return int(self._pair_counts[at]) if at < len(self._pairs) and self._pairs[at] == key else 0

    def completions(self, prefix: str, limit: int, after: int | None = None) -> list[tuple[str, int]]:
        """The commonest longer words with this prefix, and their counts, alone or right `after` a word."""
        low, high = bisect_left(self.words, prefix + "!"), bisect_left(self.words, prefix + "\U0010ffff")
        numbers, counts = np.arange(low, high), self.counts[low:high]
        if after is not None:
            span = slice(*self._pairs.searchsorted([after << 32 | low, after << 32 | high]))
            numbers, counts = self._pairs[span] & 0xFFFFFFFF, self._pair_counts[span]
        best = np.argsort(-counts, kind="stable")[:limit]
        return [(self.words[numbers[at]], int(counts[at])) for at in best if counts[at]]


def letter_set(word: str) -> int:
    """A bit for each letter. One edit changes two bits at most, which rules out most words at once."""
    return sum({1 << (ord(letter) & 31) for letter in word})


def letter_codes(text: str) -> NDArray[np.uint32]:
    """From 0 to 31, with 0 for a space."""
    return np.frombuffer(text.encode("utf-32-le"), np.uint32) & np.uint32(31)
