"""Tells courses from entries that only hold a place in a catalogue, such as "Independent Study"."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from search_core.analysis import fold
from search_core.course import Course
from search_core.ragged import numbered
from search_core.substance import Substance, repeats_of
from search_core.vectors import Vectors, cosines, quantize, standard, unit

#: Forms of study whose subject is left to the student or the term. These and the next are folded.
_FORM = re.compile(
    r"\b(?:thesis|dissertation|(?:independent|individual|directed|supervised|undergrad\w*) "
    r"(?:stud(?:y|ies)|research|readings?|topics|projects?|work)|readings? (?:and|&) research|"
    r"(?:special|selected) (?:topics|problems|projects?)|internship|practicum|colloquium|study abroad|"
    r"(?:topics|research|workshop|seminar|tutorial) in|(?:open|senior|graduate|research|honors) (?:seminar|tutorial)|"
    r"tutorial - \w+ year|graduation project|fin d.etudes|seminaire d.accompagnement|trabajo (?:de )?fin|tesis|"
    r"(?:master|bachelor|abschluss)arbeit|(?:дипломная|курсовая) работа)\b"
    r"|^(?:memoire|stage|seminar|seminaire|research|tutorial|practicas|praktikum)\W*[\divx]*$"
)
#: What such a title may have besides, and still name no subject.
_NO_SUBJECT = re.compile(
    r"\b(?:[\divx]+|and|or|for|of|de|du|d|advanced|senior|junior|honou?rs|graduate|undergrad\w*|"
    r"doctoral|masters?|professional|research|project|tutorial|seminar|laboratory|memoire|travail|grado)\b|\W"
)
#: A title that names a form of study and a subject is partly a placeholder.
_WITH_SUBJECT = 0.5
#: In characters. A description gains nothing by being longer than the second.
_BRIEF, _FULL = 40, 1000
#: With fewer courses, the one nearest to the mean is no hub.
_MIN_COURSES = 100


def measure_substance(courses: Sequence[Course], vectors: Vectors) -> Substance:
    titles = [fold(course.title) for course in courses]
    groups = [(title, course.group or course.id) for title, course in zip(titles, courses, strict=True)]
    sharing = Counter(title for title, _ in set(groups))
    repeats = repeats_of(np.array([sharing[title] for title in titles]))
    namesakes = [groups[row] for row in np.flatnonzero(repeats).tolist()]
    openings = vectors.openings(np.arange(len(courses)))
    nearness = standard(cosines(quantize(unit(openings).mean(axis=0)), openings))
    return Substance(
        placeholder=np.array(list(map(placeholder, titles)), np.float32),
        repeats=repeats,
        detail=np.array(list(map(detail, courses)), np.float32),
        genericness=nearness.clip(-2, 2) * np.float32(len(courses) >= _MIN_COURSES),
        namesakes=np.flatnonzero(repeats),
        namesake_courses=numbered(namesakes),
        course_titles=numbered(title for title, _ in dict.fromkeys(namesakes)),
    )


def detail(course: Course) -> float:
    return math.log(min(max(len(course.description), _BRIEF), _FULL) / _BRIEF, _FULL / _BRIEF)


def placeholder(title: str) -> float:
    """Of a folded title."""
    rest, forms = _FORM.subn(" ", title)
    return 0 if not forms else _WITH_SUBJECT if _NO_SUBJECT.sub("", rest) else 1
