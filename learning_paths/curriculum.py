"""What a catalogue's courses teach and need by their subjects, their series and their levels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning_paths.stated import is_description
from learning_paths.subjects.graph import SubjectGraph
from learning_paths.subjects.placing import PLAIN, Placement
from learning_paths.titles import find_series, is_for_the_experienced, part_of
from search_core.course import Course
from search_core.ragged import Rows, Scores

#: `Placement.scores` of a course that is about its subject, and of one that gives a whole grounding in it.
ABOUT, _GROUNDING = 0.52, 0.72
#: A description of this many characters has said all that helps to judge it.
_DETAILED = 600
#: A book has up to this share of sections so short that they pass for descriptions of courses.
_STRAY = 0.25
#: A title with two subjects that teaches both, unlike "Linear Algebra for Machine Learning".
_JOINED = re.compile(r"&|\b(?:and|et|y|und|и)\b", re.IGNORECASE)
#: A title that promises a taste of its subject, which is too little to build on.
_TASTER = re.compile(r"\?|\b(?:for (?:every|any)one|for all|non-technical|taster|in \w+ (?:minutes|hours?))\b", re.I)
#: A description of a course that a newcomer could not follow, however plain its title.
_GRADUATE = re.compile(r"\b(?:graduate[ -](?:level|course|students)|doctoral|ph\.?d)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Curriculum:
    graph: SubjectGraph
    #: Each course's subject, or -1.
    subjects: Rows
    #: The rows and subjects of the courses that a learner can be sent to for a subject, and the merit of each.
    teaching: tuple[Rows, Rows, Scores]
    #: Whether each course is for those who have met its subject.
    is_later: NDArray[np.bool_]
    #: Each course's series or -1, and its place there from 0.
    series: Rows
    parts: Rows
    #: The runs of the part before each course that has one.
    previous: Mapping[int, list[int]]

    def needs(self, row: int, taught: NDArray[np.bool_]) -> list[tuple[int, ...]]:
        """`taught` is whether each subject has a teacher."""
        if (subject := int(self.subjects[row])) < 0:
            return []
        if self.is_later[row] and taught[subject] and not self._teaches(row, subject):
            return [(subject,)]
        needs = [
            need for need in self.graph.needs[subject] if need and not any(self._teaches(row, one) for one in need)
        ]
        return [need for need in needs if not self.is_school(need)] or needs

    def is_school(self, need: tuple[int, ...]) -> bool:
        return any(self.graph.subjects[option].is_school for option in need)

    def depths(self) -> Scores:
        """A course lies deeper than every course on one of its subject's foundations."""
        counts = np.array([*map(len, self.graph.foundations), 0], np.float32)
        return (counts[self.subjects] + self.is_later / 2).astype(np.float32)

    def _teaches(self, row: int, subject: int) -> bool:
        rows, subjects, _ = self.teaching
        return subject in subjects[slice(*rows.searchsorted([row, row + 1]))]


def curriculum_of(
    courses: Sequence[Course], graph: SubjectGraph, placement: Placement, names_subject: NDArray[np.bool_]
) -> Curriculum:
    """`names_subject` is false for an entry such as "Independent Study". A lesson has no subject either."""
    is_course = np.array([is_description(course) and not course.parent for course in courses])
    if is_course.sum() < _STRAY * sum(not course.parent for course in courses):
        is_course[:] = False
    is_course &= names_subject
    series, parts = np.full(len(courses), -1), np.zeros(len(courses), np.int64)
    previous: dict[int, list[int]] = {}
    for number, own in enumerate(find_series(courses, names_subject.tolist())):
        for place, rows in enumerate(own):
            series[rows], parts[rows] = number, place
            previous |= dict.fromkeys(rows if place else (), own[place - 1])
    is_later = np.array([is_for_the_experienced(course.title) for course in courses]) | (parts > 0)
    # Exports often give a level that the course does not bear out, so a plain title wins over "Intermediate".
    levels = np.array([course.level for course in courses])
    by_level = (levels == "Advanced") | (levels == "Intermediate") & (placement.shares < 1)
    is_later |= by_level & np.array([part_of(course.title).number != 1 for course in courses])
    subjects = np.where(is_course & (placement.scores >= ABOUT), placement.subjects, -1)
    teaching = _teaching(courses, placement, subjects, is_later, graph)
    return Curriculum(graph, subjects, teaching, is_later, series, parts, previous)


def _teaching(
    courses: Sequence[Course], placement: Placement, about: Rows, is_later: NDArray[np.bool_], graph: SubjectGraph
) -> tuple[Rows, Rows, Scores]:
    """In the order of the rows. A title such as "Probability and Statistics" teaches two subjects."""
    rows, subjects, shares, fits = placement.named
    also = (shares >= PLAIN) & (about[rows] >= 0) & (about[rows] != subjects)
    main = np.flatnonzero((about >= 0) & (placement.scores >= _GROUNDING))
    also &= np.array([bool(_JOINED.search(courses[row].title)) for row in rows.tolist()], np.bool_)
    rows, subjects = np.concatenate([main, rows[also]]), np.concatenate([about[main], subjects[also]])
    shares = np.concatenate([placement.shares[main], shares[also]])
    fits = np.concatenate([placement.fits[main], fits[also]])
    wider = np.array([(*own, -1)[0] for own in graph.kinds])[subjects]
    both = np.concatenate([np.arange(len(rows)), np.flatnonzero((wider >= 0) & (shares >= PLAIN))])
    subjects = np.concatenate([subjects, wider[both[len(rows) :]]])
    rows, shares, fits = rows[both], shares[both], fits[both]
    detail = np.array([min(len(courses[row].description) / _DETAILED, 1) for row in rows.tolist()])
    is_first = np.array([courses[row].level == "Beginner" for row in rows.tolist()], np.bool_)
    is_unsuited = np.array([bool(_TASTER.search(courses[row].title)) for row in rows.tolist()], np.bool_)
    is_unsuited |= np.array([bool(_GRADUATE.search(courses[row].description)) for row in rows.tolist()], np.bool_)
    merits = (2 * shares + 2 * fits + 0.3 * detail + 0.1 * is_first - 0.5 * is_unsuited).astype(np.float32)
    # A later course stands in only where the subject has no first one that is as plainly about it.
    plainest = np.zeros(len(graph.subjects))
    np.maximum.at(plainest, subjects[~is_later[rows]], np.minimum(shares, PLAIN)[~is_later[rows]] + 0.01)
    kept = np.flatnonzero(~is_later[rows] | (np.minimum(shares, PLAIN) > plainest[subjects]))
    kept = kept[np.unique(rows[kept] << 32 | subjects[kept], return_index=True)[1]]
    return rows[kept], subjects[kept], merits[kept] - np.float32(0.5) * is_later[rows[kept]]
