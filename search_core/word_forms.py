"""The words that the catalogue has in each language but English, by their stems in that language."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.morphology import ARTICLES, PARTICLES, other_numbers, plain, stems, without_prefix
from search_core.tables import Tables


@dataclass(frozen=True)
class Form:
    word: str
    #: How many courses in one language have it.
    courses: int


@dataclass(frozen=True, eq=False)
class WordForms(Tables):
    FOLDER = "word_forms"

    #: By language, for each one that has forms.
    stop_words: dict[str, frozenset[str]]
    #: Chinese characters, from the traditional one's code point. Empty if the catalogue has none.
    simplified: dict[int, str]
    #: In ascending order, each a `word_key`, `stem_key` or `compound_key`, and the number of a form filed under it.
    keys: NDArray[np.int64]
    numbers: NDArray[np.int32]
    #: Each form's folded word lies in `letters`, as UTF-8, from its start to the next one's.
    letters: NDArray[np.uint8]
    starts: NDArray[np.int32]
    courses: NDArray[np.int32]

    def uses(self, word: str) -> dict[str, int]:
        """For each language that has the word, alone or in a compound, the number of its courses that do."""
        folded = plain(word)
        found = zip(self.stop_words, self._filed([word_key(folded, one) for one in self.stop_words]), strict=True)
        return {language: form.courses for language, forms in found for form in forms if form.word == folded}

    def with_stem_of(self, word: str, language: str) -> list[Form]:
        """A prefix is taken off only if nothing is found with it, since many words merely start like one."""
        prefixes = ARTICLES.get(language, ()) + PARTICLES.get(language, ())
        for base in (word, *without_prefix(plain(word), prefixes)):
            filed = self._filed([stem_key(stem, language) for stem in sorted(stems(base, language))])
            if found := [form for forms in filed for form in forms]:
                return found
        return []

    def in_other_number(self, word: str, language: str) -> list[Form]:
        """The word's plural or singular. Where one merely adds to the other, the stemmer must agree."""
        folded = plain(word)
        others = other_numbers(folded, language)
        related = {form.word for form in self.with_stem_of(word, language)}
        return [
            form
            for other, forms in zip(others, self._filed([word_key(one, language) for one in others]), strict=True)
            for form in forms
            if form.word == other and (other in related or not (other.startswith(folded) or folded.startswith(other)))
        ]

    def parts(self, word: str) -> list[str]:
        """Of one of the catalogue's compounds."""
        return [form.word for form in self._filed([compound_key(plain(word))])[0]]

    def _filed(self, keys: list[int]) -> list[list[Form]]:
        lows, highs = self.keys.searchsorted(keys).tolist(), self.keys.searchsorted(keys, "right").tolist()
        spans = zip(lows, highs, strict=True)
        return [list(map(self._form, self.numbers[low:high].tolist())) if low < high else [] for low, high in spans]

    def _form(self, number: int) -> Form:
        start, end = self.starts[number : number + 2]
        return Form(self.letters[start:end].tobytes().decode(), int(self.courses[number]))


def word_key(folded: str, language: str) -> int:
    return zlib.crc32(f"{language}={folded}".encode())


def compound_key(folded: str) -> int:
    return zlib.crc32(f"+{folded}".encode())


def stem_key(stem: str, language: str) -> int:
    return zlib.crc32(f"{language}~{stem}".encode())
