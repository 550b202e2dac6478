"""A second vector for each course, from a model that reads many languages."""

from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from search_core.course import Course, course_text
from search_core.ragged import Scores
from search_core.tables import Tables
from search_core.vectors import Vector, cosines

#: The title and the first sentences, which say what a course is about. The whole text would double the index time.
COURSE_TOKENS = 48
#: A language with this many courses has its own level of chance half trusted, and half taken from the catalogue's.
_SHRINKAGE = 30


def course_opening(course: Course) -> str:
    """More than the model's tokens can cover, so that a change further on costs no new vector."""
    return course_text(course)[: 10 * COURSE_TOKENS]


class Chance(msgspec.Struct, frozen=True):
    #: Of the cosine between a query and a course picked at random.
    mean: float
    spread: float
    #: A cosine that nonsense does not reach.
    nonsense_threshold: float


@dataclass(frozen=True, eq=False)
class MultilingualVectors(Tables):
    FOLDER = "multilingual"

    vectors: Vector
    #: A digest of each course's embedded text, by which the next index run reuses its vector.
    keys: NDArray[np.void]
    #: A number for each course's language.
    languages: NDArray[np.int16]
    chance: Chance

    def of_course(self, row: int) -> Vector:
        return self.vectors[row]

    def similarity(self, query: Vector) -> Scores:
        return cosines(query, self.vectors)

    def deviations(self, query: Vector, *, may_be_nonsense: bool) -> Scores:
        """How far above chance each course is.

        A model finds any two texts in one language somewhat alike, so chance is measured for each language, on this
        very query. A small catalogue cannot show it, and leans on what the index run measured.
        """
        similarity, usual = self.similarity(query), self.chance
        mean = (similarity.sum() + _SHRINKAGE * usual.mean) / (len(similarity) + _SHRINKAGE)
        sums, sizes = np.bincount(self.languages, similarity), np.bincount(self.languages)
        lead = similarity - ((sums + _SHRINKAGE * mean) / (sizes + _SHRINKAGE)).astype(np.float32)[self.languages]
        variance = (np.square(lead).sum() + _SHRINKAGE * usual.spread**2) / (len(lead) + _SHRINKAGE)
        if may_be_nonsense:  # which is nearer to some courses than to others, too
            lead[similarity < usual.nonsense_threshold] = 0
        return lead / np.float32(np.sqrt(variance))
