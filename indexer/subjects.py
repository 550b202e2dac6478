"""Places a catalogue's courses among the subjects, with the English model and the multilingual one together."""

from collections.abc import Callable, Sequence

import numpy as np

from indexer.text_vectors import TextVectors
from indexer.wording import Wording
from learning_paths.closure import reachable
from learning_paths.curriculum import Curriculum
from learning_paths.subjects.graph import LANGUAGES, SubjectGraph, builtin_graph
from learning_paths.subjects.placing import Placement, place
from search_core.analysis import name_key
from search_core.course import Course
from search_core.knowledge.entity import Entity
from search_core.names import NameFinder
from search_core.subjects import Subjects
from search_core.vectors import Floats, Vector, centred, quantize, unit

#: Gives the multilingual vectors of the courses and of these texts, or None if there is no such model.
Multilingual = Callable[[Sequence[str]], tuple[Vector, Vector] | None]

#: The multilingual model's share of a cosine, for a course that is written in English and for any other.
_ENGLISH_SHARE, _FOREIGN_SHARE = 0.25, 0.55
#: With this many courses, half of their mean is taken for what their language adds to the English model's vectors.
_SHRINKAGE = 10
#: Every course is compared with every subject, so of more supplied ones only those that the catalogue names are kept.
_MAX_SUPPLIED = 2000


def subject_graph(supplied: Sequence[Entity], courses: Sequence[Course]) -> SubjectGraph:
    if sum(bool(one.needs) for one in supplied) > _MAX_SUPPLIED:
        by_name = {name_key(name): one.id for one in supplied for name in (*one.aliases, one.name)}
        finder, needs = NameFinder(by_name), {one.id: one.needs for one in supplied}
        named = {by_name[name] for course in courses for _, _, name in finder.find(name_key(course.title).split())}
        kept = reachable(named, lambda one: needs.get(one, ()))
        supplied = [one for one in supplied if one.id in kept]
    return builtin_graph().joined(supplied)


def subject_vectors(graph: SubjectGraph, texts: TextVectors, centre: Floats) -> Floats:
    """Centred. The built-in subjects are embedded once for all catalogues."""
    described, builtin = _described(graph), len(builtin_graph().subjects)
    vectors = [texts.of(described[:builtin], as_queries=False, shared=True)]
    vectors += [texts.of(described[builtin:], as_queries=False)] if described[builtin:] else []
    return centred(np.concatenate(vectors), centre)


def place_courses(
    graph: SubjectGraph, wording: Wording, vectors: Floats, subjects: Floats, multilingual: Multilingual
) -> Placement:
    """Both sets of vectors are centred."""
    written, mean, vectors = np.array(wording.written), subjects.mean(axis=0), vectors.copy()
    for language in set(wording.written) - {"English"}:
        own = written == language
        vectors[own] -= (vectors[own] - mean).sum(axis=0) / (own.sum() + _SHRINKAGE)
    vectors, subjects = unit(vectors - mean), unit(subjects - mean)
    if both := multilingual(_described(graph)):
        other_courses, other_subjects = (centred(one, unit(both[1]).mean(axis=0)) for one in both)
        share = np.where(written == "English", _ENGLISH_SHARE, _FOREIGN_SHARE).astype(np.float32)[:, None]
        # The product of two such vectors is the weighted mean of the two models' cosines.
        vectors = np.hstack([(1 - share) * vectors, share * other_courses]) * np.float32(2**0.5)
        subjects = unit(np.hstack([subjects, other_subjects]))
    return place(graph, [course.title for course in wording.courses], wording.written, vectors, subjects)


def subject_tables(curriculum: Curriculum, vectors: Floats, languages: Sequence[str]) -> Subjects:
    """`languages` are the vocabulary's."""
    graph = curriculum.graph
    if not (curriculum.subjects >= 0).any():
        return Subjects()
    further = [dict.fromkeys(own) for own in graph.further]
    for number, needs in enumerate(graph.needs):
        if not graph.subjects[number].topic:  # a supplied subject follows those that it needs
            for option in (option for need in needs for option in need):
                further[option][number] = None
    return Subjects(
        [[one.label_in(language) * (language in LANGUAGES) for one in graph.subjects] for language in languages],
        quantize(vectors),
        list(map(list, further)),
        list(map(sorted, graph.foundations)),
        curriculum.subjects,
    )


def _described(graph: SubjectGraph) -> list[str]:
    """As a course on each would open."""
    return [f"{one.label[0].upper()}{one.label[1:]}. {one.description[:240]}" for one in graph.subjects]
