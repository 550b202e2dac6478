"""A noisy channel for whole queries in one language. It weighs a candidate's edits against its fit to the rest.

Scores are base-10 log probabilities. Only words that a visible course has are ever written into a query.
"""

import copy
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

import msgspec

from query_rewriter.spelling import error_model
from query_rewriter.spelling.language_model import LanguageModel
from query_rewriter.syntax import OPERATORS, QUOTED
from search_core.analysis import STOP_WORDS, fold, singular, words_with_starts
from search_core.bundle import Bundle
from search_core.vectors import cosines
from search_core.vocabulary import SOUND_SHARE, Vocabulary

#: Codes, addresses, file names and stems to complete.
_LITERAL = re.compile(r"(?<!\S)\S*?(?:[\d@_*\\]|\w[.:'’]\w|://)\S*")
#: In "l'économie" and "dell'arte" the apostrophe only joins two words.
_ELISION = re.compile(r"(?<=\w)['’](?=\w{3})")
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
#: These three bound the time for one query: its words, the letters of a word, and the corrections tried for it.
MAX_WORDS = 32
_MAX_LETTERS = 30
_CANDIDATES = 12
#: Changing a real word is worse than missing a misspelling, so the evidence must be this much stronger.
_REAL_WORD = -1.2
#: A word that people do write, and that is further than this from another, is seldom a misspelling of that one.
_FAR = -5.0
#: Names are often coined by changing a word's letter, and a short string is near some word by chance. So an edit's
#: surprise counts twice in a word of this length, more in a shorter and less in a longer, unless the context backs it.
_SHORT_WORD = 5
#: Learners mostly ask for what the catalogue has.
_NOT_IN_CATALOGUE = -1.0
#: A word with nothing to show its language is likelier to be in the catalogue's.
_FOREIGN_WORD = -1.0
#: A query is left alone as foreign only if another language explains it a thousand times better.
_FOREIGN_QUERY = -3.0
#: The catalogue's other languages are less to be expected than its first, and have close relatives.
_FOREIGN_TO_OTHERS = -1.0
#: The start of a word is likelier at the end of a query, where the learner may still be typing, than within it.
_UNFINISHED = -2.9
_CLIPPED = -3.6
#: What a cosine of 1 with the query's other keywords is worth.
_COHERENCE = 1.0
#: Queries use keywords more than descriptions do.
_KEYWORD = 0.5
#: A word depends only on the one before it, so a narrow beam loses little.
_BEAM = 4


class _Word(msgspec.Struct, frozen=True):
    start: int
    end: int
    folded: str
    number: int | None
    fixed: bool
    #: It is not fixed, and a dictionary, the knowledge base or a visible course vouches for it.
    real: bool


class _Correction(NamedTuple):
    """What one or two typed words may have been meant as."""

    typed: int
    words: tuple[tuple[str, int | None], ...]
    #: The error model's score and any evidence that the language model cannot see.
    score: float
    #: If not, the candidate competes with the others, but the text stays as typed when it wins.
    corrects: bool = True


class Reading(NamedTuple):
    score: float
    #: None if the text is best as it was typed.
    corrected: str | None


class Channel:
    def __init__(self, bundle: Bundle, vocabulary: Vocabulary, protected: Collection[str]) -> None:
        self._bundle = bundle
        self._vocabulary = vocabulary
        self._model = LanguageModel(vocabulary)
        self._protected = protected
        self._language = vocabulary.languages[vocabulary.position].code if vocabulary.languages else "en"
        first_is_english = bundle.manifest.stemmer in ("english", "porter", "none")
        self._english = self._language == "en" if vocabulary.position else first_is_english
        self._stop_words = STOP_WORDS | vocabulary.domain_stop_words

    def restricted(self, vocabulary: Vocabulary) -> "Channel":
        other = copy.copy(self)
        other._vocabulary, other._model = vocabulary, self._model.restricted(vocabulary)
        return other

    def edited(self, vocabulary: Vocabulary, protected: Collection[str]) -> "Channel":
        """It keeps its language model, which a few courses hardly change."""
        other = copy.copy(self)
        other._vocabulary, other._protected = vocabulary, protected
        return other

    def correct(self, text: str, codes: Collection[str]) -> str | None:
        words, lattice = self._lattice(text, codes)
        if not any(candidate.corrects for candidates in lattice for candidate in candidates):
            return None
        return self._best(text, words, lattice).corrected

    def read(self, text: str, codes: Collection[str]) -> Reading:
        """The likeliest reading, with a score even where nothing is wrong, to set against another language's."""
        return self._best(text, *self._lattice(text, codes))

    def near(self, word: str) -> list[str]:
        """The commonest words that are one slip away from a folded word."""
        return [self._vocabulary.words[number] for number in self._model.near(word, 1, 3)]

    def _lattice(self, text: str, codes: Collection[str]) -> tuple[list[_Word], list[list[_Correction]]]:
        words = self._words(text, codes)
        return words, [list(self._candidates(words, at, text)) for at in range(len(words))]

    def _best(self, text: str, words: list[_Word], lattice: list[list[_Correction]]) -> Reading:
        for at, word in enumerate(words):
            fit = self._coherence(word.folded, words, at)
            lattice[at].insert(0, _Correction(1, ((word.folded, word.number),), fit, corrects=False))
            lattice[at] += self._completions(words, at, text)
        score, path = self._decode(lattice)
        if not any(candidate.corrects for candidate in path):
            return Reading(score, None)
        margin = _FOREIGN_TO_OTHERS if self._vocabulary.position else _FOREIGN_QUERY
        if self._model.foreign_log_probability([word.folded for word in words]) + margin > score:
            return Reading(score, None)
        pieces, done, at = [], 0, 0
        for candidate in path:
            start, end = words[at].start, words[at + candidate.typed - 1].end
            if candidate.corrects:
                spelt = " ".join(self._spelling(word, number) for word, number in candidate.words)
                pieces += [text[done:start], _cased_like(text[start:end], spelt)]
                done = end
            at += candidate.typed
        return Reading(score, "".join([*pieces, text[done:]]))

    def _spelling(self, word: str, number: int | None) -> str:
        """With the catalogue's accents, unless they would turn an English word into its French or Spanish twin."""
        if self._english and number is not None and self._model.is_naturalised(number):
            return word
        return self._vocabulary.spellings.get(word, word)

    def _words(self, text: str, codes: Collection[str]) -> list[_Word]:
        spaced = text if self._english else _ELISION.sub(" ", text)
        patterns = () if spaced.replace(" ", "").isalpha() else (QUOTED, _LITERAL)
        literal = [found.span() for pattern in patterns for found in pattern.finditer(spaced)]
        shouted = text.isupper() and len(text) > 5
        words = []
        for typed, start in islice(words_with_starts(spaced), MAX_WORDS):
            folded = fold(typed)
            fixed = (
                not (folded.isalpha() and len(folded) <= _MAX_LETTERS)
                or typed in OPERATORS
                or (any(map(str.isupper, typed[1:])) and not shouted)
                or (self._english and not typed.isascii())
                or singular(folded) in self._protected
                or self._vocabulary.added.get(folded, 0) > 0
                or (bool(codes) and any(folded in code for code in codes))
                or (bool(literal) and any(low <= start < high for low, high in literal))
            )
            number = self._vocabulary.number(folded)
            real = not fixed and self._is_real(folded, number)
            words.append(_Word(start, start + len(typed), folded, number, fixed, real))
        return words

    def _candidates(self, words: list[_Word], at: int, text: str) -> Iterator[_Correction]:
        word, vocabulary = words[at], self._vocabulary
        if word.fixed:
            return
        following = words[at + 1] if at + 1 < len(words) else None
        if following and not following.fixed and text[word.end : following.start] == " ":
            joined = word.folded + following.folded
            if vocabulary.count(joined):
                score = error_model.EXTRA_SPACE + _REAL_WORD * (word.real and following.real) / 2 + 2 * _KEYWORD
                yield _Correction(2, ((joined, vocabulary.number(joined)),), score)
        if self._is_doubtful(words, at):
            yield from self._edits(words, at)
            if not word.real:
                yield from self._splits(word.folded)

    def _is_doubtful(self, words: list[_Word], at: int) -> bool:
        """A real word is beyond doubt if it is alone, or if the catalogue has it beside its neighbours."""
        word = words[at]
        if word.fixed or len(word.folded) < 3 + word.real:
            return False
        return not word.real or (len(words) > 1 and self._support(word.number, words, at) < 2)

    def _completions(self, words: list[_Word], at: int, text: str) -> Iterator[_Correction]:
        """The rewriter completes a word that is still being typed, and a clipped one such as "sys" stays."""
        word, vocabulary = words[at], self._vocabulary
        if (word.real and word.end < len(text)) or not self._is_doubtful(words, at):
            return
        score = _UNFINISHED if word.end == len(text) else _CLIPPED
        before = words[at - 1].number if at else None
        for meant, _ in vocabulary.completions(word.folded, 2, before) + vocabulary.completions(word.folded, 2):
            yield _Correction(1, ((meant, vocabulary.number(meant)),), score, corrects=False)

    def _edits(self, words: list[_Word], at: int) -> Iterator[_Correction]:
        """The words a few edits away. One that the catalogue lacks corrects nothing, but keeps out a worse one."""
        word, model, vocabulary = words[at], self._model, self._vocabulary
        typed, real, terms = word.folded, word.real, self._bundle.analyzer.word_terms
        listed = not real and vocabulary.dictionary.frequencies([typed], [0])[0, 0] > 0
        near = model.near(typed, 1 if real or len(typed) < 4 else 2 if len(typed) < 8 else 3, _CANDIDATES)
        if real:  # what has support is in the catalogue
            near = tuple(one for one in near if self._support(one, words, at) and not self._is_variant(word, one))
        findable = {terms(vocabulary.words[number]) for number in near if vocabulary.counts.item(number)}
        for number in near:
            meant, in_catalogue = vocabulary.words[number], bool(vocabulary.counts.item(number))
            # The catalogue's own form of this word is no worse a correction.
            if not in_catalogue and terms(meant) in findable:
                continue
            error = error_model.log_probability(typed, meant, self._language)
            score = error + _REAL_WORD * (real or (listed and error < _FAR)) + _NOT_IN_CATALOGUE * (not in_catalogue)
            if not self._support(number, words, at, ignoring=self._stop_words):
                score -= error_model.surprise(error) * _SHORT_WORD / len(typed)
                if model.is_foreign(number):
                    if model.is_native([other.folded for other in words if other is not word]):
                        continue
                    score += _FOREIGN_WORD
            yield _Correction(1, ((meant, number),), score + self._coherence(meant, words, at), corrects=in_catalogue)

    def _support(self, number: int | None, words: list[_Word], at: int, ignoring: Collection[str] = ()) -> int:
        """How often the catalogue has this word beside the typed word's neighbours."""
        count, support = self._vocabulary.pair_count, 0
        if at and words[at - 1].folded not in ignoring:
            support += count(words[at - 1].number, number)
        if at + 1 < len(words) and words[at + 1].folded not in ignoring:
            support += count(number, words[at + 1].number)
        return support

    def _is_real(self, word: str, number: int | None) -> bool:
        vocabulary = self._vocabulary
        # Only the first language's common words are numbered. A rare plural is as sound as its singular.
        if number is None and vocabulary.position:
            own, bare = vocabulary.dictionary.frequencies([word, word.removesuffix("s")], [0])[0]
            return bool(own and max(own, bare) >= SOUND_SHARE)
        if number is None or not vocabulary.sound.item(number):
            return False
        return number not in vocabulary.withheld or vocabulary.is_word(word)

    def _is_variant(self, word: _Word, number: int) -> bool:
        """Another ending or a national spelling is no misspelling, unless almost nobody writes it."""
        meant, terms, share = self._vocabulary.words[number], self._bundle.analyzer.word_terms, self._model.share
        return terms(meant) == terms(word.folded) and share(meant, number) < 200 * share(word.folded, word.number)

    def _splits(self, word: str) -> Iterator[_Correction]:
        for cut in range(1, len(word) - 1):
            halves = word[:cut], word[cut:]
            if halves[0] in _PREFIXES or not all(map(self._vocabulary.count, halves)):
                continue
            first, second = map(self._vocabulary.number, halves)
            # Short words turn up inside others by chance, so the catalogue must have those side by side.
            if self._vocabulary.pair_count(first, second) or min(map(len, halves)) >= 4:
                yield _Correction(1, ((halves[0], first), (halves[1], second)), error_model.MISSING_SPACE)

    def _coherence(self, word: str, words: list[_Word], at: int) -> float:
        """How near in meaning the word is to another of the query, which word pairs cannot see from afar."""
        keywords = self._bundle.keywords
        if (own := keywords.numbers.get(singular(word))) is None or not self._vocabulary.count(word):
            return 0
        keys = (singular(other.folded) for other in words[max(0, at - 4) : at] + words[at + 1 : at + 5])
        others = [keywords.numbers[key] for key in keys if key in keywords.numbers and key not in STOP_WORDS]
        nearness = cosines(keywords.vectors[own], keywords.vectors.take(others, axis=0)).tolist() if others else []
        return _KEYWORD + _COHERENCE * max([0.0, *nearness])

    def _decode(self, lattice: list[list[_Correction]]) -> tuple[float, tuple[_Correction, ...]]:
        """The likeliest path, by beam search. Each entry is a score, the last word's number, and the path so far."""
        beams: list[list[tuple[float, int | None, tuple[_Correction, ...]]]] = [[] for _ in range(len(lattice) + 1)]
        beams[0].append((0, None, ()))
        for at, candidates in enumerate(lattice):
            best = sorted(beams[at], key=lambda entry: -entry[0])[:_BEAM]
            for candidate in candidates:
                shares = [self._model.share(*word) for word in candidate.words]
                for score, last, path in best:
                    for share, (_, number) in zip(shares, candidate.words, strict=True):
                        score, last = score + self._model.log_probability(share, number, last), number
                    beams[at + candidate.typed].append((score + candidate.score, last, (*path, candidate)))
        score, _, path = max(beams[-1], key=lambda entry: entry[0])
        return score, path


def _cased_like(typed: str, word: str) -> str:
    return word.upper() if typed.isupper() else word.capitalize() if typed[0].isupper() else word
