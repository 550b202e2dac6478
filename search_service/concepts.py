"""A course's concepts and what lies beyond them, as far as visible courses or a knowledge base vouch for each."""

import msgspec

from concept_rl.concepts import Concepts
from course_ranking.ordering import first_of_each_group
from search_core.analysis import name_key
from search_core.errors import BundleError
from search_core.knowledge.base import BUILT_IN, MINED
from search_core.offering import providers
from search_core.view import CatalogueView
from search_service.searcher import Searcher

#: Expanded concepts for a course, and courses for each of those: what a page can list at a glance.
_SHOWN, _TEACHERS = 10, 3
#: A concept that is less likely than this to belong is not shown, even if that leaves the list short.
_MIN_SCORE = 0.4


class Concept(msgspec.Struct, frozen=True):
    label: str
    #: Its id in the knowledge base, if it is there.
    entity: str | None


class Teacher(msgspec.Struct, frozen=True):
    id: str
    title: str
    #: Its organisations, or else its platform.
    providers: tuple[str, ...]


class ExpandedConcept(Concept, frozen=True):
    #: From 0 to 1.
    score: float
    courses: tuple[Teacher, ...]


class CourseConcepts(msgspec.Struct, frozen=True):
    concepts: tuple[Concept, ...]
    expanded: tuple[ExpandedConcept, ...]


def explore(searcher: Searcher, course_id: str, filters: tuple[str, ...] = ()) -> CourseConcepts:
    """The filters hold for all but the named course and its own concepts."""
    row, concepts, view = searcher.view.row(course_id), concepts_of(searcher), searcher.view_for(filters)

    def described(concept: int) -> tuple[str, str | None]:
        entity = concepts.entities[concept]
        return concepts.labels[concept], searcher.bundle.knowledge.entities[entity].id if entity >= 0 else None

    own = concepts.shown(row, searcher.view)
    expanded: dict[object, ExpandedConcept] = {}
    for one, score in concepts.candidates(row, view).items():
        if score < _MIN_SCORE or len(expanded) == _SHOWN:
            break
        (label, entity), syllabus = described(one), searcher.syllabus
        term = syllabus.term(label) if syllabus else None
        teachers = () if term is None else _teachers(searcher, view, term, row)
        # A built-in subject is offered for the courses that teach it, and under one of its names.
        is_subject = syllabus and term is not None and term < syllabus.subject_count
        if teachers or not is_subject or (entity and not entity.startswith((MINED, BUILT_IN))):
            concept = ExpandedConcept(label, entity, round(score, 3), teachers)
            expanded.setdefault(label if term is None else term, concept)
    return CourseConcepts(tuple(Concept(*described(one)) for one in own), tuple(expanded.values()))


def concepts_of(searcher: Searcher) -> Concepts:
    searcher.bundle.manifest.require("concepts")
    if searcher.concepts is None:
        raise BundleError("This bundle was built without concepts. Run `moocsearch index` again.")
    return searcher.concepts


def _teachers(searcher: Searcher, view: CatalogueView, term: int, row: int) -> tuple[Teacher, ...]:
    """Of the courses that teach it best, those most like this one, which settles its sense. No title is repeated."""
    assert searcher.syllabus
    bundle, rows = searcher.bundle, searcher.syllabus.teachers(term)[0]
    rows = view.only_visible(rows[bundle.columns.groups[rows] != bundle.columns.groups[row]])
    languages = concepts_of(searcher).languages.courses
    rows = rows[is_alike] if (is_alike := languages[rows] == languages[row]).any() else rows
    rows = bundle.vectors.by_likeness(row, rows[first_of_each_group(rows, bundle.columns)[0]][: 2 * _TEACHERS])
    titled: dict[str, Teacher] = {}
    for course in map(view.course, rows.tolist()):
        titled.setdefault(name_key(course.title), Teacher(course.id, course.title, providers(course)))
    return tuple(titled.values())[:_TEACHERS]
