"""The catalogue's words and word pairs, with how many courses use each, among its language's common words."""

import copy
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from search_core.analysis import fold, with_each_word, words, words_and_breaks
from search_core.course import Course, course_zones
from search_core.dictionary import Dictionary, Entries
from search_core.ragged import Rows, among, spans
from search_core.records import Records
from search_core.tables import Tables

#: A word that is this common in a language without a spelling dictionary is taken to be spelt right.
SOUND_SHARE = 2e-7
#: In a small catalogue one course would otherwise make a word or a pair seem very common.
_MIN_TOTAL = 100_000
#: A language's learners also type words that only courses in other languages have, such as the names of tools.
_BORROWED = 0.02
#: A word belongs to a language unless it is this many times commoner in another main one, as "city" is in English
#: than in French. Among all the other languages, one is often somewhat ahead by chance.
_BORROWED_RATIO, _STRANGE_RATIO = 5, 20
#: A word also belongs to a language in which this share of the courses that have it are written.
_OWN_COURSES = 0.2
#: A pair takes three times the memory of its count, so the unused ones are worth dropping below this share.
_FEW_PAIRS = 1 / 3
#: More than the topics and clusters of a large catalogue, which every search asks about.
_CACHED_LABELS = 2048


class MainLanguage(msgspec.Struct, frozen=True):
    code: str
    #: In English, as in the language column.
    name: str
    #: Its row in the dictionary.
    listed: int
    #: Those beyond ASCII, in lower case.
    letters: str
    #: Where its courses spell a word otherwise than the catalogue mostly does.
    spellings: dict[str, str]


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
    #: Each has a row in the next three, which hold for it what their namesakes above do for the whole catalogue.
    #: The first is the dictionary's first. Earlier bundles have none.
    languages: list[MainLanguage] = field(default_factory=list)
    language_counts: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    language_general: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
    language_trigrams: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    #: The words that the catalogue nearly always writes with capitals, by their lower case.
    capitals: dict[str, str] = field(default_factory=dict)
    #: For each course, the numbers of its words and the positions of its pairs. Earlier bundles have none.
    word_starts: Rows = field(default_factory=lambda: np.empty(0, np.int64))
    course_words: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    pair_starts: Rows = field(default_factory=lambda: np.empty(0, np.int64))
    course_pairs: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))


@dataclass(frozen=True, eq=False)
class _Withheld:
    """The numbers of the words that only hidden courses use. A set of them would take megabytes for each tenant."""

    whole: NDArray[np.int32]
    visible: NDArray[np.int32]

    def __contains__(self, number: object) -> bool:
        return isinstance(number, int) and not self.visible.item(number) and bool(self.whole.item(number))


class Vocabulary:
    """Looks words up in `VocabularyTables`, where the attributes are described."""

    def __init__(self, tables: VocabularyTables) -> None:
        self.words, self.counts, self.general, self.sound = tables.words, tables.counts, tables.general, tables.sound
        self.letters, self.lengths, self.trigrams = tables.letters, tables.lengths, tables.trigrams
        self.spellings = tables.spellings
        self._capitals = tables.capitals
        self.domain_stop_words = frozenset(tables.domain_stop_words)
        self.dictionary = Dictionary(tables.dictionary)
        #: False where no course is hidden.
        self.withheld: Container[int | None] = ()
        #: False if a label holds a word that only hidden courses use.
        self.has_words: Callable[[str], bool] = lambda label: True
        self.languages = tables.languages
        #: How many courses have each word that edits have brought.
        self.added = Counter[str]()
        #: Of the one among the `languages` whose general use and spellings this has.
        self.position = 0
        #: A word's number, or None. One search asks for each of its words many times.
        self.number = lru_cache(maxsize=1 << 15)(partial(_position, tables.words))
        self._tables = tables
        self._pairs, self._pair_counts = tables.pairs, tables.pair_counts

    def position_of(self, language: str) -> int:
        """Among the `languages`, by its English name. The first stands in for one that is not among them."""
        return next((at for at, one in enumerate(self.languages) if one.name == language), 0)

    def in_language(self, position: int) -> "Vocabulary":
        """As a language after the first uses it. Every course still counts."""
        tables, language, other = self._tables, self.languages[position], copy.copy(self)
        other.position = position
        other.general, other.trigrams = tables.language_general[position], tables.language_trigrams[position]
        other.sound = (self.sound & (tables.counts > 0)) | (other.general >= SOUND_SHARE)
        other.spellings = self.spellings | language.spellings
        other.dictionary = self.dictionary.led_by(language.listed)
        return other

    def shares(self) -> NDArray[np.float64]:
        """Each word's share of the catalogue's text, or, in a later language, of that language's."""
        shares: NDArray[np.float64] = self.counts / max(self.counts.sum(), _MIN_TOTAL)
        if not self.position:
            return shares
        own = np.minimum(self._tables.language_counts[self.position], self.counts)
        return np.asarray((1 - _BORROWED) * own / max(own.sum(), _MIN_TOTAL) + _BORROWED * shares)

    def languages_of(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """For each of the `languages`, whether each short text could be in it. A name such as "Python" is in all."""
        tables, fitting = self._tables, np.ones((max(len(self.languages), 1), len(texts)), np.bool_)
        found = [(at, word) for at, text in enumerate(texts) for word in words(text)]
        if not self.languages or not found:
            return fitting
        folded = [fold(word) for _, word in found]
        general = self.dictionary.frequencies(folded)
        # Folding makes "révolution" an English word.
        is_accented = np.array([not word.isascii() for _, word in found])
        english = np.array([language.code == "en" for language in self.languages])
        listed = np.array([language.listed for language in self.languages])
        general[np.ix_(listed[english], is_accented)] = 0
        own = general[listed]
        numbers = np.array([-1 if (number := self.number(word)) is None else number for word in folded])
        counts = tables.counts[numbers] * (numbers >= 0)
        is_used = (counts > 0) & (tables.language_counts[:, numbers] >= _OWN_COURSES * counts)
        is_name = np.array([word.istitle() for _, word in found])
        is_used[np.ix_(english, is_accented & ~is_name)] = False
        is_general = (own > 0) & (_BORROWED_RATIO * own >= own.max(axis=0))
        is_general &= _STRANGE_RATIO * own >= general.max(axis=0)
        fits = is_used | is_general | ((counts == 0) & ~general.any(axis=0))
        fits |= [word.isupper() and word.isascii() for _, word in found]  # initials
        np.logical_and.at(fitting.T, [at for at, _ in found], fits.T)
        return fitting

    def of_visible(self, visible: NDArray[np.bool_], courses: Records[Course]) -> "Vocabulary":
        """As if the catalogue had only these courses. The words that only the others use become `withheld`.

        It counts whichever side is smaller.
        """
        if visible.all():
            return self
        tables, are_few = self._tables, 2 * visible.sum() < len(visible)
        rows = np.flatnonzero(visible == are_few)
        if len(tables.word_starts):
            lists = (tables.course_words, tables.word_starts), (tables.course_pairs, tables.pair_starts)
            counts, pair_counts = self._counts_of(*(items[spans(starts, rows)[0]] for items, starts in lists))
        else:
            counts, pair_counts = self._counts_of(*self._read(map(courses.__getitem__, rows.tolist()))[:2])
        if are_few:
            return self._counting(counts, pair_counts)
        return self._counting(self.counts - counts, self._pair_counts - pair_counts)

    def edited(self, gone: Iterable[Course], come: Iterable[Course]) -> "Vocabulary":
        """Without some courses, and with others. A word that it has no number for is counted among the `added`."""
        counts, pair_counts, added = self.counts.copy(), self._pair_counts.copy(), self.added.copy()
        for sign, courses in (-1, gone), (1, come):
            singles, pairs, unknown = self._read(courses)
            np.add.at(counts, singles, sign)
            np.add.at(pair_counts, pairs, sign)
            added.update({word: sign * count for word, count in Counter(unknown).items()})
        other = self._counting(counts, pair_counts)
        other.added = added
        return other

    def with_capitals(self, text: str) -> str:
        """A model knows "MCMC" and "Arabic" better than their lower case, however a learner types them."""
        return with_each_word(text, lambda word: self._capitals.get(word, word))

    def commonest(self, limit: int) -> list[str]:
        """The words that most courses have."""
        used = np.flatnonzero(self.counts)
        return [self.words[at] for at in used[np.argsort(-self.counts[used], kind="stable")[:limit]].tolist()]

    def is_word(self, word: str) -> bool:
        return bool(self.count(word)) or self.is_general(word)

    def is_general(self, word: str) -> bool:
        return (at := self.number(word)) is not None and bool(self.general.item(at))

    def count(self, word: str) -> int:
        return self.added.get(word, 0) if (at := self.number(word)) is None else self.counts.item(at)

    def pair_count(self, first: int | None, second: int | None) -> int:
        if first is None or second is None:
            return 0
        pairs = self._pairs.data  # for one key, a call to NumPy costs more than the search
        at = bisect_left(pairs, key := first << 32 | second)
        return self._pair_counts.item(at) if at < len(pairs) and pairs[at] == key else 0

    def completions(self, prefix: str, limit: int, after: int | None = None) -> list[tuple[str, int]]:
        """The commonest longer words with this prefix, and their counts, alone or right `after` a word."""
        low, high = bisect_left(self.words, prefix + "!"), bisect_left(self.words, prefix + "\U0010ffff")
        if low == high:
            return []
        numbers: range | Rows = range(low, high)
        counts = self.counts[low:high]
        if after is not None:
            span = slice(*(bisect_left(self._pairs.data, after << 32 | end) for end in (low, high)))
            numbers, counts = self._pairs[span] & 0xFFFFFFFF, self._pair_counts[span]
        best = (-counts).argsort(kind="stable")[:limit].tolist()
        return [(self.words[numbers[at]], count) for at in best if (count := counts.item(at))]

    def _read(self, courses: Iterable[Course]) -> tuple[Rows, Rows, list[str]]:
        """The numbers of each course's words, the positions of its pairs, and its words that have no number."""
        singles, pairs, unknown = list[int](), list[int](), list[str]()
        for course in courses:
            folded = list(map(fold, words_and_breaks(" , ".join(course_zones(course)))))
            numbers = list(map(self.number, folded))
            singles += {number for number in numbers if number is not None}
            pairs += {a << 32 | b for a, b in pairwise(numbers) if a is not None and b is not None}
            unknown += {word for word, number in zip(folded, numbers, strict=True) if word and number is None}
        keys = np.array(pairs, np.int64)
        return np.array(singles, np.int64), self._pairs.searchsorted(keys[among(keys, self._pairs)]), unknown

    def _counts_of(
        self, singles: NDArray[np.integer], pairs: NDArray[np.integer]
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        counts = np.bincount(singles, minlength=len(self.counts)).astype(np.int32)
        return counts, np.bincount(pairs, minlength=len(self._pairs)).astype(np.int32)

    def _counting(self, counts: NDArray[np.int32], pair_counts: NDArray[np.int32]) -> "Vocabulary":
        other = copy.copy(self)
        other.counts, other._pair_counts = counts, pair_counts
        if np.count_nonzero(pair_counts) < _FEW_PAIRS * len(pair_counts):
            used = np.flatnonzero(pair_counts)
            other._pairs, other._pair_counts = self._pairs[used], pair_counts[used]
        other.withheld = _Withheld(self._tables.counts, counts)
        other.has_words = lru_cache(_CACHED_LABELS)(partial(_has_none, other.withheld, self.number))
        return other


def _has_none(withheld: Container[int | None], number: Callable[[str], int | None], label: str) -> bool:
    return not any(number(fold(word)) in withheld for word in words(label))


def _position(ordered: list[str], word: str) -> int | None:
    at = bisect_left(ordered, word)
    return at if at < len(ordered) and ordered[at] == word else None


def letter_set(word: str) -> int:
    """A bit for each letter. One edit changes two bits at most, which rules out most words at once."""
    return sum({1 << (ord(letter) & 31) for letter in word})


def letter_codes(text: str) -> NDArray[np.uint32]:
    """From 0 to 31, with 0 for a space."""
    return np.frombuffer(text.encode("utf-32-le"), np.uint32) & np.uint32(31)
