"""A bundle's concept graph: its keywords with their links, joined by name to its entities and the subjects."""

import numpy as np
from scipy import sparse

from concept_rl.task import VectorGraph
from search_core.analysis import name_key
from search_core.keywords import Keywords, KeywordTables
from search_core.knowledge.base import MINED, KnowledgeBase
from search_core.learned import Learned
from search_core.ragged import Rows
from search_core.subjects import Subjects
from search_core.vectors import Floats, unit

#: A graph this small has too few links, so each concept is also linked to its nearest.
_SMALL, _NEAREST = 3000, 8
_NONE: Rows = np.empty(0, np.int64)


class ConceptGraph:
    def __init__(self, tables: KeywordTables, knowledge: KnowledgeBase, subjects: Subjects, size: int) -> None:
        """`size` is the number of courses."""
        keywords = Keywords(tables, Learned())
        entities = list(knowledge.entities)
        #: By `name_key`, with the qualifier of an entity that has one.
        self.numbers = dict(keywords.numbers)
        self.labels = list(keywords.texts)
        of_entity = np.array([self._add(entity.label) for entity in entities], np.int64)
        self.subjects = subjects
        #: For each language, the concept that each subject is, or -1.
        self.of_subjects = np.array([[self._add(one) if one else -1 for one in own] for own in subjects.labels], int)
        self.keywords = np.append(np.arange(len(keywords.texts)), np.full(len(self.labels) - len(keywords.texts), -1))
        self.entities = np.full(len(self.labels), -1)
        self.entities[of_entity] = np.arange(len(entities))
        self.outside = np.zeros(len(self.labels), np.bool_)
        self.outside[of_entity[[not entity.id.startswith(MINED) for entity in entities]]] = True
        is_subject = np.isin(np.arange(len(self.labels)), self.of_subjects)
        self.outside |= is_subject
        self.named = np.isin(np.arange(len(self.labels)), of_entity[len(knowledge.label_vectors) :]) & ~is_subject
        self._matcher = keywords.matcher

        vectors = np.zeros((len(self.labels), len(self._matcher)), np.float32)
        vectors[of_entity] = self.mapped(unit(knowledge.vectors))
        vectors[: len(keywords.texts)] += unit(keywords.vectors)
        onward = np.array([(one, other) for one, own in enumerate(subjects.further) for other in own], np.int64)
        leading = [own[onward.reshape(-1, 2).T] for own in self.of_subjects if own[0] >= 0]
        for own in self.of_subjects:
            vectors[own[own >= 0]] += self.mapped(unit(subjects.vectors))[own >= 0]
        by_id = {entity.id: number for entity, number in zip(entities, of_entity.tolist(), strict=True)}
        related = [
            (by_id[entity.id], by_id[other]) for entity in entities for other in entity.related if other in by_id
        ]
        stated = np.array(related, np.int64).reshape(-1, 2).T
        #: Whether a knowledge base relates it to anything.
        self.related = np.isin(np.arange(len(self.labels)), stated)
        sources, places = np.nonzero(keywords.neighbours >= 0)
        vectors = unit(vectors)
        edges = [
            stated,
            stated[::-1],
            *leading,
            np.array([sources, keywords.neighbours[sources, places]]),
            _nearest(vectors[: max(len(keywords.texts), of_entity.max() + 1)]),
        ]
        self.vector_graph = VectorGraph.of(vectors, np.concatenate(edges, axis=1))

        rows, _, lengths = keywords.courses(np.arange(len(keywords.texts)))
        linked = [knowledge.courses(entity) for entity in range(len(entities))]
        concepts = np.append(np.arange(len(lengths)).repeat(lengths), of_entity.repeat(list(map(len, linked))))
        cells = np.ones(len(concepts), np.bool_), (np.concatenate([rows, *linked]), concepts)
        self._mentions = sparse.csr_array(cells, shape=(size, len(self.labels)))

    def mapped(self, vectors: Floats) -> Floats:
        """Centred vectors, in the space of the graph's."""
        return unit(vectors @ self._matcher)

    def around_subject(self, row: int, language: int) -> tuple[Rows, Rows, Rows]:
        """The concept of a course's subject if it has one, those that come next, and those that come before."""
        subject = self.subjects.of_courses[row] if len(self.of_subjects) else -1
        if subject < 0 or (concepts := self.of_subjects[language])[subject] < 0:
            return _NONE, _NONE, _NONE
        return (
            concepts[[subject]],
            concepts[self.subjects.further[subject]],
            concepts[self.subjects.foundations[subject]],
        )

    def mentioned(self, row: int) -> Rows:
        """The concepts that a course's text names, which therefore do not lie beyond it."""
        return self._mentions.indices[slice(*self._mentions.indptr[row : row + 2])]

    def _add(self, label: str) -> int:
        if (number := self.numbers.setdefault(name_key(label), len(self.labels))) == len(self.labels):
            self.labels.append(label)
        return number


def _nearest(vectors: Floats) -> Rows:
    if len(vectors) > _SMALL:
        return np.empty((2, 0), np.int64)
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, 1 : _NEAREST + 1]
    return np.array([np.arange(len(vectors)).repeat(nearest.shape[1]), nearest.ravel()])
