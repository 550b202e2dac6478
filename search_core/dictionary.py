"""How common a word is in general use, in the catalogue's language and in others that a learner may type."""

import copy
import gzip
import zlib
from collections.abc import Sequence
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

#: An entry is the language's number, the word's CRC-32, and its rarity in twentieths of a power of ten.
Entries = NDArray[np.int64]
_STEPS = 20
#: By rarity.
_FREQUENCIES = 10.0 ** (-np.arange(256) / _STEPS)


class Dictionary:
    """Language 0 is the catalogue's."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self._languages = np.arange((entries[-1] >> 40) + 1)[:, None] << 40

    def led_by(self, language: int) -> "Dictionary":
        """With this language as language 0, and the others after it in their order."""
        other = copy.copy(self)
        other._languages = np.concatenate([self._languages[[language]], np.delete(self._languages, language, axis=0)])
        return other

    def frequencies(self, words: Sequence[str], languages: list[int] | None = None) -> NDArray[np.float64]:
        """A row for each language, or each of these, with 0 for a folded word that it lacks."""
        wanted = (self._languages if languages is None else self._languages[languages]) | _hashes(words)
        found = self._entries.take(self._entries.searchsorted(wanted), mode="clip")
        return _FREQUENCIES.take(found & 255) * (found ^ wanted < 256)


def dictionary_entries(languages: Sequence[dict[str, float]]) -> Entries:
    parts = [
        number << 40 | _hashes(list(words)) | np.rint(-_STEPS * np.log10(list(words.values()))).astype(np.int64)
        for number, words in enumerate(languages)
    ]
    return np.sort(np.concatenate(parts))


def joined(dictionaries: Sequence[Entries]) -> Entries:
    """One dictionary from several that have a language each."""
    return np.concatenate([number << 40 | entries for number, entries in enumerate(dictionaries)])


def english_words() -> list[str]:
    """Correct spellings, which lists of word use cannot vouch for. english_words.LICENSE.txt gives their source."""
    return gzip.decompress(files("search_core").joinpath("english_words.txt.gz").read_bytes()).decode().split()


def _hashes(words: Sequence[str]) -> Entries:
    return np.array([zlib.crc32(word.encode()) << 8 for word in words], np.int64)
