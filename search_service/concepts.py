"""A course's concepts and what lies beyond them, as far as visible courses or a knowledge base vouch for each."""

import msgspec

from concept_rl.concepts import Concepts
from course_ranking.ordering import first_of_each_group
from search_core.errors import BundleError
from search_core.view import CatalogueView
from search_service.searcher import Searcher

#: Expanded concepts for a course, and courses for each of those: what a page can list at a glance.
_SHOWN, _TEACHERS = 10, 3
#: A concept that is less likely than this to belong is not shown, even if that leaves the list short.
_MIN_SCORE = 0.25


class Concept(msgspec.Struct, frozen=True):
    label: str
    #: Its id in the knowledge base, if it is there.
    entity: str | None


class Teacher(msgspec.Struct, frozen=True):
    id: str
    title: str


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
    best = [pair for pair in concepts.candidates(row, view).items() if pair[1] >= _MIN_SCORE][:_SHOWN]
    return CourseConcepts(
        tuple(Concept(*described(one)) for one in own),
        tuple(
            ExpandedConcept(*described(one), round(score, 3), _teachers(searcher, view, one, row))
            for one, score in best
        ),
    )


def concepts_of(searcher: Searcher) -> Concepts:
    searcher.bundle.manifest.require("concepts")
    if searcher.concepts is None:
        raise BundleError("This bundle was built without concepts. Run `moocsearch index` again.")
    return searcher.concepts


def _teachers(searcher: Searcher, view: CatalogueView, concept: int, row: int) -> tuple[Teacher, ...]:
    """Of the courses that teach it best, those most like this one, which settles its sense."""
    bundle, syllabus = searcher.bundle, searcher.syllabus
    term = syllabus.term(concepts_of(searcher).labels[concept]) if syllabus else None
    if syllabus is None or term is None:
        return ()
    rows, groups = syllabus.teachers(term)[0], bundle.columns.groups
    rows = view.only_visible(rows[groups[rows] != groups[row]])
    rows = bundle.vectors.by_likeness(row, rows[first_of_each_group(rows, bundle.columns)[0]][: 2 * _TEACHERS])
    return tuple(Teacher(course.id, course.title) for course in map(bundle.courses.__getitem__, rows[:_TEACHERS]))
