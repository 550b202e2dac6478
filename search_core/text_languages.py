"""Which main language each course is written in, and which of them each of some short texts could be in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.ragged import Rows


@dataclass(frozen=True)
class TextLanguages:
    #: The position of each course's language in the vocabulary's. The first stands in for any that is not there.
    courses: NDArray[np.int8]
    #: A row for each of those languages, and a column for each text.
    texts: NDArray[np.bool_]

    def of_course(self, row: int) -> NDArray[np.bool_]:
        """Whether each text could be in the course's language."""
        return np.asarray(self.texts[self.courses[row]])

    def of_most(self, rows: Rows, numbers: list[int]) -> list[int]:
        """Those of the texts that are in the language of most of the courses, or all of them if none is."""
        fitting = self.texts[np.bincount(self.courses[rows], minlength=1).argmax()]
        return [number for number in numbers if fitting[number]] or numbers
