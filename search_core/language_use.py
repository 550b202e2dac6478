"""What tells one language from another in a short text: its letters, and the catalogue's own use of words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.dictionary import Entries
from search_core.tables import Tables
from search_core.vocabulary import letter_codes

#: The number of different `trigram_codes`.
TRIGRAMS = 1 << 15


@dataclass(frozen=True, eq=False)
class LanguageUse(Tables):
    FOLDER = "language_use"

    #: The English name of every language, by its ISO 639 code.
    names: dict[str, str]
    #: The names of the languages of the vocabulary's dictionary, in its order, which `words` and `letters` keep.
    listed: list[str]
    #: The share of the courses that are written in each language, by its name.
    shares: dict[str, float]
    #: Each word's share of the text of the courses that are written in a language.
    words: Entries
    #: For each trigram and language, the probability of the last letter after the other two, in base 10.
    letters: NDArray[np.float16]


def trigram_codes(text: str) -> NDArray[np.int64]:
    """Of folded words that have two spaces before each and one after the last."""
    letters = letter_codes(text).astype(np.int64)
    return letters[:-2] << 10 | letters[1:-1] << 5 | letters[2:]
