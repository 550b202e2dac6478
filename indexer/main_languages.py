"""The languages that enough courses are written in for each to have its own spelling, keyphrases and concepts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from babel import Locale
from numpy.typing import NDArray

from indexer.languages import dictionary_languages

#: Fewer of the courses have too few of a language's words to correct a query to.
_MAIN_SHARE = 0.01


@dataclass(frozen=True)
class WrittenLanguage:
    code: str
    #: In English, as in the language column.
    name: str
    #: Its row in the dictionary.
    listed: int
    #: Whether each course is written in it.
    courses: NDArray[np.bool_]


def course_positions(languages: Sequence[WrittenLanguage]) -> NDArray[np.int8]:
    """See `TextLanguages.courses`."""
    return np.asarray(np.argmax([one.courses for one in languages], axis=0), np.int8)


def main_languages(written: Sequence[str], first: str) -> list[WrittenLanguage]:
    """The language with the `first` code, whether or not any course is written in it, and then the others."""
    names, own = Locale("en").languages, np.array(written)
    listed = (
        WrittenLanguage(code, names[code], row, own == names[code])
        for row, code in enumerate(dictionary_languages(first))
    )
    return [one for one in listed if one.code == first or one.courses.mean() >= _MAIN_SHARE]
