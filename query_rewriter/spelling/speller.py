"""Chooses the likeliest reading of a whole query, weighing each slip against how well its result fits the rest."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from query_rewriter.spelling import slips
from query_rewriter.spelling.language import LanguageModel
from query_rewriter.syntax import OPERATORS, QUOTED
from search_core.analysis import STOP_WORDS, WORD, fold, singular
from search_core.bundle import Bundle
from search_core.vectors import cosines
from search_core.vocabulary import Vocabulary

#: Codes, addresses, file names and stems to complete.
_LITERAL = re.compile(r"(?<!\S)\S*?(?:[\d@_*\\]|\w[.:'’]\w|://)\S*")
_PREFIXES = frozenset(
    (
        "anti",
        "auto",
        "bio",
        "co",
        "de",
        "hyper",
        "inter",
        "macro",
        "meta",
        "micro",
        "multi",
        "nano",
        "neuro",
        "non",
        "over",
        "post",
        "pre",
        "re",
        "semi",
        "sub",
        "un",
        "under",
    )
)
_MAX_WORDS = 32
_MAX_LETTERS = 30
_CANDIDATES = 12
#: Changing a real word is worse than missing a slip, so the evidence must be this much stronger.
_REAL_WORD = -1.2
#: A word that people do write, and that is further than this from another, is seldom a slip of that one.
_FAR = -5.0
#: A correction that the catalogue does not use helps little.
_UNUSED = -0.3
_UNFINISHED = -2.9
_CLIPPED = -3.6
_FOREIGN_QUERY = -3.0
#: What a cosine of 1 with the query's other keywords is worth.
_COHERENCE = 1.0
#: Queries use keywords more than descriptions do.
_KEYWORD = 0.5
_BEAM = 4


@dataclass(frozen=True)
class _Word:
    start: int
    end: int
    folded: str
    number: int | None
    fixed: bool


class _Reading(NamedTuple):
    """What one or two typed words may have been meant as."""

    typed: int
    words: tuple[tuple[str, int | None], ...]
    chance: float
    changed: bool = True


class Speller:
    def __init__(self, bundle: Bundle, vocabulary: Vocabulary, protected: Collection[str]) -> None:
        self._bundle = bundle
        self._vocabulary = vocabulary
        self._model = LanguageModel(vocabulary)
        self._protected = protected

    def correct(self, text: str, codes: Collection[str] = ()) -> str | None:
        """The whole corrected text, or None. The words of the course `codes` that it names are left alone."""
        words = self._words(text, codes)
        readings = [list(self._other_readings(words, at, text)) for at in range(len(words))]
        if not any(reading.changed for choices in readings for reading in choices):
            return None
        for at, word in enumerate(words):
            fit = self._coherence(word.folded, words, at)
            readings[at].insert(0, _Reading(1, ((word.folded, word.number),), fit, changed=False))
        chance, path = self._likeliest(readings)
        if not any(reading.changed for reading in path):
            return None
        if self._model.foreign_chance([word.folded for word in words]) + _FOREIGN_QUERY > chance:
            return None
        pieces, done, at = [], 0, 0
        for reading in path:
            start, end = words[at].start, words[at + reading.typed - 1].end
            if reading.changed:
                spelt = " ".join(self._vocabulary.spellings.get(word, word) for word, _ in reading.words)
                pieces += [text[done:start], _cased_like(text[start:end], spelt)]
                done = end
            at += reading.typed
        return "".join([*pieces, text[done:]])

    def _words(self, text: str, codes: Collection[str]) -> list[_Word]:
        literal = [found.span() for pattern in (QUOTED, _LITERAL) for found in pattern.finditer(text)]
        shouted = text.isupper() and len(text) > 5
        english = self._bundle.manifest.stemmer in ("english", "porter", "none")
        words = []
        for found, _ in zip(WORD.finditer(text), range(_MAX_WORDS), strict=False):
            typed, folded = found[0], fold(found[0])
            fixed = (
                not (folded.isalpha() and len(folded) <= _MAX_LETTERS)
                or typed in OPERATORS
                or (any(map(str.isupper, typed[1:])) and not shouted)
                or (english and not typed.isascii())
                or singular(folded) in self._protected
                or any(folded in code for code in codes)
                or any(start <= found.start() < end for start, end in literal)
            )
            words.append(_Word(found.start(), found.end(), folded, self._vocabulary.number(folded), fixed))
        return words

    def _other_readings(self, words: list[_Word], at: int, text: str) -> Iterator[_Reading]:
        word, model, vocabulary = words[at], self._model, self._vocabulary
        if word.fixed:
            return
        before = words[at - 1].number if at else None
        following = words[at + 1] if at + 1 < len(words) else None
        after = following.number if following else None
        real = self._is_real(word)

        if following and not following.fixed and text[word.end : following.start] == " ":
            joined = word.folded + following.folded
            if (number := model.offered(joined)) is not None and vocabulary.counts[number]:
                both_real = real and self._is_real(following)
                yield _Reading(2, ((joined, number),), slips.EXTRA_SPACE + _REAL_WORD * both_real / 2 + 2 * _KEYWORD)

        def support(number: int | None) -> int:
            return vocabulary.pair_count(before, number) + vocabulary.pair_count(number, after)

        if len(word.folded) < 3 + real or (real and (len(words) == 1 or support(word.number) >= 2)):
            return
        listed = not real and vocabulary.dictionary.frequencies([word.folded])[0, 0] > 0
        edits = 1 if real or len(word.folded) < 4 else 2 if len(word.folded) < 8 else 3
        for number in model.near(word.folded, edits, _CANDIDATES):
            if real and not support(number):
                continue
            meant = vocabulary.words[number]
            same_word = self._bundle.analyzer.word_terms(meant) == self._bundle.analyzer.word_terms(word.folded)
            # Another ending or a national spelling is no slip, unless almost nobody writes it.
            same_word &= model.share(meant, number) < 200 * model.share(word.folded, word.number)
            if not (real and same_word):
                chance = slips.slip_chance(word.folded, meant)
                chance += _REAL_WORD * (real or (listed and chance < _FAR)) + _UNUSED * (not vocabulary.counts[number])
                yield _Reading(1, ((meant, number),), chance + self._coherence(meant, words, at))
        if not real:
            yield from self._splits(word.folded)
        # The rewriter completes a word that is still being typed, and a clipped one such as "sys" stays.
        if real and word.end < len(text):
            return
        chance = _UNFINISHED if word.end == len(text) else _CLIPPED
        for meant, _ in vocabulary.completions(word.folded, 2, before) + vocabulary.completions(word.folded, 2):
            yield _Reading(1, ((meant, vocabulary.number(meant)),), chance, changed=False)

    def _is_real(self, word: _Word) -> bool:
        vocabulary = self._vocabulary
        return word.number is not None and bool(vocabulary.sound[word.number]) and vocabulary.is_word(word.folded)

    def _splits(self, word: str) -> Iterator[_Reading]:
        for cut in range(1, len(word) - 1):
            halves = word[:cut], word[cut:]
            first = self._model.offered(halves[0])
            second = None if first is None else self._model.offered(halves[1])
            if first is None or second is None or halves[0] in _PREFIXES:
                continue
            # A new compound, such as a product's name, is no slip: the catalogue must have the words side by side.
            if self._vocabulary.pair_count(first, second) or (
                min(map(len, halves)) >= 4 and self._vocabulary.counts[[first, second]].all()
            ):
                yield _Reading(1, tuple(zip(halves, (first, second), strict=True)), slips.MISSING_SPACE)

    def _coherence(self, word: str, words: list[_Word], at: int) -> float:
        """How near in meaning the word is to another of the query, which word pairs cannot see from afar."""
        keywords = self._bundle.keywords
        if (own := keywords.numbers.get(singular(word))) is None or not self._vocabulary.count(word):
            return 0
        keys = (singular(other.folded) for other in words[max(0, at - 4) : at] + words[at + 1 : at + 5])
        others = [keywords.numbers[key] for key in keys if key in keywords.numbers and key not in STOP_WORDS]
        return _KEYWORD + _COHERENCE * float(
            np.max(cosines(keywords.vectors[own], keywords.vectors[others]), initial=0)
        )

    def _likeliest(self, readings: list[list[_Reading]]) -> tuple[float, tuple[_Reading, ...]]:
        """A beam search. Each entry is a chance, the last word's number, and the readings so far."""
        beams: list[list[tuple[float, int | None, tuple[_Reading, ...]]]] = [[] for _ in range(len(readings) + 1)]
        beams[0].append((0, None, ()))
        for at, choices in enumerate(readings):
            best = sorted(beams[at], key=lambda entry: -entry[0])[:_BEAM]
            for reading in choices:
                shares = [self._model.share(*word) for word in reading.words]
                for chance, last, path in best:
                    for share, (_, number) in zip(shares, reading.words, strict=True):
                        chance, last = chance + self._model.chance(share, number, last), number
                    beams[at + reading.typed].append((chance + reading.chance, last, (*path, reading)))
        chance, _, path = max(beams[-1], key=lambda entry: entry[0])
        return chance, path


def _cased_like(typed: str, word: str) -> str:
    return word.upper() if typed.isupper() else word.capitalize() if typed[0].isupper() else word
