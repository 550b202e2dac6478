"""The accents of common words. Learners leave them out, and a model does not know "saude" for "saúde"."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.analysis import with_each_word
from search_core.tables import Tables

#: Room for a word of some twenty letters.
_ENTRY_BYTES = 56


@dataclass(frozen=True, eq=False)
class Accents(Tables):
    FOLDER = "accents"

    #: Sorted. Each is a language's name, a word in plain letters and its usual spelling, with tabs between.
    entries: NDArray[np.bytes_]

    def restored(self, text: str, language: str) -> str:
        """A learner who typed any accent can type them, so that text stays as it is."""
        return with_each_word(text, lambda word: self._spelling(word, language)) if text.isascii() else text

    def _spelling(self, word: str, language: str) -> str:
        key = f"{language}\t{word}\t".encode()
        if len(key) >= _ENTRY_BYTES:
            return word
        entry: bytes = self.entries.take(self.entries.searchsorted(key), mode="clip")
        return entry.removeprefix(key).decode() if entry.startswith(key) else word


def accent_entries(spellings: Iterable[tuple[str, str, str]]) -> NDArray[np.bytes_]:
    entries = sorted("\t".join(spelling).encode() for spelling in spellings)
    return np.array([entry for entry in entries if len(entry) <= _ENTRY_BYTES], f"S{_ENTRY_BYTES}")
