"""How likely words are in this catalogue, and which are near a typed one. Chances are powers of ten."""

from math import log10

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from search_core.vocabulary import Vocabulary, letter_codes, letter_set

_CATALOGUE_SHARE = 0.6
#: Slips are common enough to be in word lists and catalogues, so a word that nothing vouches for counts this much.
_UNSOUND = 0.1
#: No word that is rarer than this in general use is offered, unless the catalogue has it.
_RAREST_OFFER = 2e-7
#: In a small catalogue one course would otherwise make a word or a pair seem very common.
_MIN_TOTAL = 100_000
#: The share of typed words that are right but in no list.
_NOVEL = 0.004
#: Names are short, so each letter after the sixth makes one less likely than its spelling alone does.
_PER_LATE_LETTER = 0.6
_LONGEST = 30
_PAIR_DISCOUNT = 0.6
_PAIR_SMOOTHING = 5


class LanguageModel:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        counts = vocabulary.counts
        self._shares = (
            _CATALOGUE_SHARE * counts / max(counts.sum(), _MIN_TOTAL) + (1 - _CATALOGUE_SHARE) * vocabulary.general
        )

        offered = (counts > 0) | (vocabulary.sound & (vocabulary.general >= _RAREST_OFFER))
        offered[list(vocabulary.withheld)] = False
        self._offered = offered
        # In order of length, so that the words near one length lie together.
        self._numbers = np.flatnonzero(offered)[vocabulary.lengths[offered].argsort(kind="stable")]
        self._lengths = vocabulary.lengths[self._numbers].astype(np.int64)
        self._letters = vocabulary.letters[self._numbers]
        self._words = np.array(vocabulary.words, object)[self._numbers]

    def share(self, word: str, number: int | None) -> float:
        """The word's share of queries. Any string might be an unlisted name, the more so if it looks like one."""
        if number is not None and self.vocabulary.sound[number]:
            return float(self._shares[number]) or self._novel(word)
        own, other = self.vocabulary.dictionary.frequencies([word, word[:-1] if word[-1] == "s" else word + "s"])[0]
        listed = (1 - _CATALOGUE_SHARE) * own if number is None else self._shares[number]
        # A slip is seldom listed in both the singular and the plural.
        return max(float(listed) * (1 if other else _UNSOUND), self._novel(word))

    def _novel(self, word: str) -> float:
        letters = letter_codes(f"  {word[:_LONGEST]} ")
        as_word = float(self.vocabulary.trigrams[letters[:-2], letters[1:-1], letters[2:]].prod())
        as_initials = 0.1 * 26.0 ** -len(word) if len(word) <= 5 else 0
        return _NOVEL * (as_word * _PER_LATE_LETTER ** max(0, len(letters) - 9) + as_initials)

    def chance(self, share: float, number: int | None, after: int | None) -> float:
        """That of a word with this share, right after another."""
        together = self.vocabulary.pair_count(after, number)
        if after is None or not together:
            return log10(share / 2)
        return log10((share + (together - _PAIR_DISCOUNT) / (self.vocabulary.counts[after] + _PAIR_SMOOTHING)) / 2)

    def offered(self, word: str) -> int | None:
        """The word's number, if it may be offered as a correction."""
        number = self.vocabulary.number(word)
        return number if number is not None and self._offered[number] else None

    def near(self, word: str, edits: int, limit: int) -> list[int]:
        """The numbers of the other words within so many edits, those nearest and commonest first."""
        span = slice(*self._lengths.searchsorted([len(word) - edits, len(word) + edits + 1]))
        differing = np.bitwise_count(self._letters[span] ^ np.uint32(letter_set(word)))
        at = span.start + np.flatnonzero(differing <= min(2 * edits, 4))
        found = process.extract(word, self._words[at].tolist(), scorer=OSA.distance, score_cutoff=edits, limit=None)
        numbers = [(int(self._numbers[at[position]]), distance) for _, distance, position in found if distance]
        numbers.sort(key=lambda pair: -self._shares[pair[0]] * 0.003 ** pair[1])
        return [number for number, _ in numbers[:limit]]

    def foreign_chance(self, words: list[str]) -> float:
        """That of the words as a text in the likeliest other language, which may borrow some from this one."""
        frequencies = self.vocabulary.dictionary.frequencies(words)
        borrowed = np.maximum(frequencies[0] / 1000, list(map(self._novel, words)))
        return float(np.log10(np.maximum(frequencies[1:], borrowed)).sum(axis=1).max())
