"""Joins all that is known of a course's needs: what it states, its series, its subject and its words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning_paths.curriculum import Curriculum
from learning_paths.grouping import Need
from learning_paths.syllabus import Basis


@dataclass(frozen=True)
class Evidence:
    """Each is by row."""

    stated: Mapping[int, list[Need]]
    #: Those that say that they need nothing, and those that list what they need.
    denying: Collection[int]
    listing: Collection[int]
    #: The term that stands for the previous part.
    sequels: Mapping[int, int]
    inferred: Mapping[int, list[Need]]
    #: The rows that a term stands for, by term.
    courses: Mapping[int, list[int]]

    def needs(self, row: int, curriculum: Curriculum, is_taught: NDArray[np.bool_]) -> tuple[list[Need], Basis]:
        """`is_taught` is whether each term has a teacher."""
        stated = [need for need in self.stated.get(row, ()) if not self._is_further_on(need, row, curriculum)]
        if (previous := self.sequels.get(row)) is not None:
            runs = set(self.courses[previous])
            is_named = any(len(need) == 1 and runs.issuperset(self.courses.get(need[0], [-1])) for need in stated)
            return stated + [(previous,)] * (not is_named), Basis.STATED if stated else Basis.SERIES
        of_subject = curriculum.needs(row, is_taught)
        if stated:
            # Prose may name one need of several, and a course that the catalogue lacks says nothing of its subject.
            met = [need for need in stated if is_taught[list(need)].any()]
            if met and (row in self.listing or any(term in self.courses for need in met for term in need)):
                return stated, Basis.STATED
            named = {term for need in stated for term in need}
            usable = (need for need in of_subject if is_taught[list(need)].any() and not curriculum.is_school(need))
            return stated + [need for need in usable if named.isdisjoint(need)], Basis.STATED
        if row in self.denying:
            return [], Basis.STATED
        if curriculum.subjects[row] >= 0:
            return of_subject, Basis.SUBJECT
        return self.inferred.get(row, []), Basis.INFERRED if row in self.inferred else Basis.UNKNOWN

    def _is_further_on(self, need: Need, row: int, curriculum: Curriculum) -> bool:
        """A description may mention the next part, or the subject that its series begins. Neither is a need."""
        if need == (curriculum.subjects[row],):
            return bool(curriculum.series[row] >= 0 and not curriculum.is_later[row])
        rows = [other for term in need for other in self.courses.get(term, ())]
        if not rows or (series := curriculum.series[row]) < 0:
            return False
        return bool(((curriculum.series[rows] == series) & (curriculum.parts[rows] >= curriculum.parts[row])).all())
