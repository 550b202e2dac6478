"""The language model: how likely a learner is to mean a word, and which words lie near a typed one."""

import copy
from math import log10

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from search_core.caching import cached_method
from search_core.ragged import starts_of
from search_core.vocabulary import Vocabulary, letter_codes, letter_set

#: Learners' words are more like the catalogue's than like general text, though the catalogue lacks many of them.
_CATALOGUE_SHARE = 0.6
#: Word lists and catalogues hold common misspellings too, so a word that nothing vouches for counts this much.
_UNSOUND = 0.1
#: No word that is rarer than this in general use is a candidate, unless the catalogue has it.
_RAREST_CANDIDATE = 2e-7
#: The share of typed words that are right but in no list.
_NOVEL = 0.004
#: Names are short, so each letter after the sixth makes one less likely than its spelling alone does.
_PER_LATE_LETTER = 0.6
#: Later letters are not scored, which bounds what a pasted string can cost.
_LONGEST = 30
#: A half of a compound name counts as no commoner than an everyday noun, since names seldom hold function words.
_COMMONEST_HALF = 1e-4
#: Almost any word can be cut into shorter pieces that are listed.
_SHORTEST_HALF = 3
#: Absolute discounting and smoothing, so that a pair seen once or twice counts for little.
_PAIR_DISCOUNT = 0.6
_PAIR_SMOOTHING = 5
#: A word this common in general use belongs to the language, wherever it came from.
_NATURALISED = 1e-6
#: Names and technical terms are about as common in every language, and a foreign word far commoner in its own.
_FOREIGN_RATIO = 20
#: The other languages' lists end at about this frequency, so rarer words tell no language from another.
_UNLISTED = 1e-6
#: The language's function words are taken from among this many of its commonest.
_COMMONEST_WORDS = 12
#: A loanword stands beside one of those in at least this share of its courses, which a foreign text's words do not.
_LOANWORD = 0.1


class LanguageModel:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._weigh(vocabulary)
        candidates = self._candidates
        # In order of length, so that the words near one length lie together.
        self._numbers = np.flatnonzero(candidates)[vocabulary.lengths[candidates].argsort(kind="stable")]
        #: Where those of each length start.
        self._starts = starts_of(np.bincount(vocabulary.lengths[self._numbers])).tolist()
        self._letters = vocabulary.letters[self._numbers]
        self._words = np.array(vocabulary.words, object)[self._numbers]

        commonest = np.argsort(-vocabulary.general)[:_COMMONEST_WORDS].tolist()
        self._function_words = [number for number in commonest if self.is_native([vocabulary.words[number]])]

    def restricted(self, vocabulary: Vocabulary) -> "LanguageModel":
        """For the vocabulary of fewer courses, whose candidates are among this one's."""
        other = copy.copy(self)
        other._weigh(vocabulary)
        return other

    def _weigh(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._shares = _CATALOGUE_SHARE * vocabulary.shares() + (1 - _CATALOGUE_SHARE) * vocabulary.general
        self._candidates = (vocabulary.counts > 0) | (vocabulary.sound & (vocabulary.general >= _RAREST_CANDIDATE))
        self.near = cached_method(self._near, 1 << 13)

    def share(self, word: str, number: int | None) -> float:
        """The word's share of queries. Any string might be an unlisted name, the more so if it looks like one."""
        if number is not None and self.vocabulary.sound[number]:
            return float(self._shares[number]) or self._novel(word)
        own, other = self.vocabulary.dictionary.frequencies([word, word[:-1] if word[-1] == "s" else word + "s"], [0])[
            0
        ]
        listed = (1 - _CATALOGUE_SHARE) * own if number is None else self._shares[number]
        # A misspelling is seldom listed in both the singular and the plural.
        return max(float(listed) * (1 if other else _UNSOUND), self._novel(word))

    def _novel(self, word: str) -> float:
        letters = letter_codes(f"  {word[:_LONGEST]} ")
        as_word = float(self.vocabulary.trigrams[letters[:-2], letters[1:-1], letters[2:]].prod())
        brevity = _PER_LATE_LETTER ** max(0, len(letters) - 9)
        as_initials = 0.1 * 26.0 ** -len(word) if len(word) <= 5 else 0
        return _NOVEL * ((as_word + self._as_compound(word[:_LONGEST])) * brevity + as_initials)

    def _as_compound(self, word: str) -> float:
        """Many names are two words run together."""
        vocabulary, total = self.vocabulary, 0.0
        for cut in range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1):
            first, second = vocabulary.number(word[:cut]), vocabulary.number(word[cut:])
            # Words that the catalogue has side by side only lack their space.
            if first is None or second is None or vocabulary.pair_count(first, second):
                continue
            if vocabulary.sound[first] and vocabulary.sound[second]:
                total += float(np.minimum(vocabulary.general[[first, second]], _COMMONEST_HALF).prod())
        return total

    def log_probability(self, share: float, number: int | None, after: int | None) -> float:
        """In base 10, that of a word with this share, right after another."""
        together = self.vocabulary.pair_count(after, number)
        if after is None or not together:
            return log10(share / 2)
        return log10((share + (together - _PAIR_DISCOUNT) / (self.vocabulary.counts[after] + _PAIR_SMOOTHING)) / 2)

    def _near(self, word: str, edits: int, limit: int) -> tuple[int, ...]:
        """The numbers of the other words within so many edits, those nearest and commonest first."""
        lengths = range(max(len(word) - edits, 0), min(len(word) + edits + 1, len(self._starts) - 1))
        if not lengths:
            return ()
        start = self._starts[lengths.start]
        differing = np.bitwise_count(self._letters[start : self._starts[lengths.stop]] ^ np.uint32(letter_set(word)))
        for length in lengths:
            # An edit that changes the length changes one bit at most, where another may change two.
            own = differing[self._starts[length] - start : self._starts[length + 1] - start]
            np.less_equal(own, min(2 * edits - abs(length - len(word)), 4), out=own.view(np.bool_))
        at = differing.view(np.bool_).nonzero()[0] + start
        found = process.extract(word, self._words[at].tolist(), scorer=OSA.distance, score_cutoff=edits, limit=None)
        numbers = [(self._numbers.item(at.item(position)), distance) for _, distance, position in found if distance]
        numbers = [pair for pair in numbers if self._candidates.item(pair[0])]
        numbers.sort(key=lambda pair: -self._shares.item(pair[0]) * 0.003 ** pair[1])
        return tuple([number for number, _ in numbers[:limit]])

    def is_native(self, words: list[str]) -> bool:
        """Whether the words are likelier in the catalogue's language than in any other."""
        frequencies = self.vocabulary.dictionary.frequencies(words)
        by_language = np.log10(np.maximum(frequencies, _UNLISTED)).sum(axis=1)
        return bool(by_language[0] > by_language[1:].max())

    def is_naturalised(self, number: int) -> bool:
        return bool(self.vocabulary.general[number] >= _NATURALISED)

    def is_foreign(self, number: int) -> bool:
        """Whether the word is another language's, and the catalogue does not use it as a loanword."""
        if self.is_naturalised(number):
            return False
        vocabulary = self.vocabulary
        frequencies = vocabulary.dictionary.frequencies([vocabulary.words[number]])[:, 0]
        if frequencies[1:].max() <= _FOREIGN_RATIO * frequencies[0]:
            return False
        beside = sum(
            vocabulary.pair_count(other, number) + vocabulary.pair_count(number, other)
            for other in self._function_words
        )
        return bool(beside < _LOANWORD * vocabulary.counts[number])

    def foreign_log_probability(self, words: list[str]) -> float:
        """That of the words as a text in the likeliest other language, which may borrow some from this one."""
        frequencies = self.vocabulary.dictionary.frequencies(words)
        borrowed = np.maximum(frequencies[0] / 1000, list(map(self._novel, words)))
        return float(np.log10(np.maximum(frequencies[1:], borrowed)).sum(axis=1).max())
