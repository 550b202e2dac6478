"""Finds a new bundle's concepts. Only a course that is new or changed is expanded, unless the models were refitted."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from concept_rl.concept_graph import ConceptGraph
from concept_rl.concepts import Concepts
from concept_rl.expander import Expander
from indexer.progress import Progress
from indexer.substance import placeholder
from learning_paths.syllabus import Syllabus
from search_core.analysis import fold, name_key
from search_core.bundle import Bundle
from search_core.corpus import LARGE
from search_core.course import Course
from search_core.learned import Learned
from search_core.text_languages import TextLanguages
from search_core.vectors import Floats


def build_concepts(
    courses: Sequence[Course],
    vectors: Floats,
    graph: ConceptGraph,
    syllabus: Syllabus,
    languages_of: Callable[[Sequence[str]], TextLanguages],
    learned: Learned,
    previous: Bundle | None,
    unchanged: Collection[int],
    progress: Progress,
) -> Concepts:
    """`courses` have their keyphrases and entities. The `unchanged` rows may keep their `previous` expansions."""
    expander = Expander.new(graph, courses, _worth_learning(courses, syllabus), languages_of(graph.labels), vectors)
    # An entry such as "Independent Study" has no concepts, and so nothing lies beyond it.
    expander.own = [
        own[:0] if placeholder(fold(one.title)) == 1 else own for one, own in zip(courses, expander.own, strict=True)
    ]
    reusable = _reusable(expander, courses, previous, unchanged) if previous else {}
    track = partial(progress.over, "Expanding concepts")
    return expander.expand_all([course.id for course in courses], learned, reusable.get, track)


def _worth_learning(courses: Sequence[Course], syllabus: Syllabus) -> set[str]:
    """The names of the terms that some course teaches.

    A large catalogue teaches almost any phrase. There a term must be a subject, or for lessons a whole title.
    """
    if len(courses) < LARGE:
        return syllabus.taught()
    titles = {name_key(course.title) for course in courses if not placeholder(fold(course.title))}
    return syllabus.taught().intersection(syllabus.subject_names or titles)


def _reusable(
    expander: Expander, courses: Sequence[Course], previous: Bundle, unchanged: Collection[int]
) -> dict[int, dict[int, float]]:
    """By row, the previous expansions that still hold, with the concepts' new numbers."""
    # A small catalogue is quick to expand, and there one new course brings much that is new.
    if len(courses) < LARGE or not Concepts.exists(previous.folder):
        return {}
    old, graph = Concepts.read(previous.folder), expander.concept_graph
    if len(old.languages.texts) != len(expander.languages.texts):
        return {}
    # Another knowledge base brings other neighbours for every course.
    if _outside(old.labels, old.outside) != _outside(graph.labels, graph.outside):
        return {}
    numbers = [graph.numbers.get(name_key(label), -1) for label in old.labels]
    reusable = {}
    for row in unchanged:
        before = previous.columns.row_of.get(courses[row].id)
        if before is not None and [numbers[concept] for concept in old.own(before)] == expander.own[row].tolist():
            expansions = old.expanded(before).items()
            reusable[row] = {numbers[concept]: score for concept, score in expansions if numbers[concept] >= 0}
    return reusable


def _outside(labels: list[str], outside: np.ndarray) -> set[str]:
    return {name_key(labels[concept]) for concept in np.flatnonzero(outside).tolist()}
