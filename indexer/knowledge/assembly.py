"""Joins the built-in, the operator's and the mined entities into a bundle's knowledge base, and links the courses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from indexer.knowledge import mining
from indexer.knowledge.builtin import builtin_entities
from indexer.knowledge.kinds import mention_features, predict_types
from indexer.knowledge.senses import name_senses, near_senses, with_usage
from indexer.text_vectors import TextVectors
from search_core.analysis import name_key, singular
from search_core.corpus import LARGE, Corpus, Zone
from search_core.course import Course
from search_core.knowledge.base import KnowledgeBase, KnowledgeTables
from search_core.knowledge.entity import Entity
from search_core.knowledge.linker import Linker, Sense
from search_core.names import name_keys
from search_core.ragged import starts_of
from search_core.vectors import Floats, Vector, centred, quantize, unit

#: Characters of a description that are embedded. Its opening defines the entity, and the rest costs time.
_DESCRIPTION = 240
#: Of senses that fit alike, the operator's wins over a built-in one, and that over a mined one.
_PRIOR = 0.1
#: Added to an entity's fit when a title names it, so that it is listed before those that are only mentioned.
_TITLE_BONUS = 0.2
#: The entities that a course lists, which is as many as a page has room for. All its links are searchable.
_SHOWN = 10
#: Courses averaged into a mined entity's vector. More would hardly move the mean.
_CONTEXT_COURSES = 200


def model_centre(texts: TextVectors) -> Floats:
    """The mean vector of the built-in entities, which span many subjects whatever the catalogue."""
    return unit(np.concatenate(entity_vectors(builtin_entities(), texts, shared=True))).mean(axis=0)


def entity_vectors(entities: Sequence[Entity], texts: TextVectors, *, shared: bool = False) -> tuple[Vector, Vector]:
    """Of each name as a query, and of each label with its description as a document."""
    described = [f"{one.label}: {one.description[:_DESCRIPTION]}".removesuffix(": ") for one in entities]
    names = texts.of([one.name for one in entities], as_queries=True, shared=shared)
    return names, texts.of(described, as_queries=False, shared=shared)


@dataclass(frozen=True)
class UnlinkedKnowledge:
    """The entities and their names, before any course is linked to them."""

    entities: list[Entity]
    senses: dict[str, list[Sense]]
    vectors: Vector
    label_vectors: Vector
    centre: Floats

    def link_courses(self, corpus: Corpus, course_vectors: Floats) -> tuple[KnowledgeBase, list[tuple[str, ...]]]:
        """The knowledge base with each entity's courses, and the labels of each course's main entities."""
        linker = Linker(self.senses, self.vectors)
        keys = np.array(name_keys(corpus.spellings, self.senses), object)
        title_lengths = np.bincount(corpus.rows[corpus.zones == Zone.TITLE]).tolist()
        rows: list[list[int]] = [[] for _ in self.entities]
        shown, mentioned, linked = [], Counter[str](), Counter[tuple[str, int]]()
        for row, vector in enumerate(course_vectors):
            words = keys[corpus.stream[slice(*corpus.starts[row : row + 2])]].tolist()
            mentions = linker.mentions_by_key(words)
            links = linker.link(mentions, vector, len(words))
            salience: dict[int, float] = {}
            name_at: dict[int, str] = {}
            for (start, end, name), entity, fit in links:
                salience.setdefault(entity, fit + _TITLE_BONUS * (start < title_lengths[row]))
                name_at |= dict.fromkeys(range(start, end), name)
            # A mention inside a longer name tells nothing about its own senses.
            mentioned.update({name for start, _, name in mentions if name_at.get(start, name) == name})
            linked.update({(link.mention.name, link.entity) for link in links})
            for entity in salience:
                rows[entity].append(row)
            best = sorted(salience, key=salience.__getitem__, reverse=True)[:_SHOWN]
            shown.append(tuple(dict.fromkeys(self.entities[entity].label for entity in best)))
        starts = starts_of(map(len, rows))
        tables = KnowledgeTables(
            senses=with_usage(self.senses, mentioned, linked),
            vectors=self.vectors,
            label_vectors=self.label_vectors,
            centre=self.centre,
            starts=starts,
            rows=np.array([row for own in rows for row in own], np.int32),
        )
        return KnowledgeBase(self.entities, tables), shown


def assemble(
    supplied: list[Entity],
    courses: Sequence[Course],
    course_vectors: Floats,
    corpus: Corpus,
    keyphrases: dict[str, list[int]],
    texts: TextVectors,
    centre: Floats,
) -> UnlinkedKnowledge:
    """`keyphrases` gives the rows of the courses that have each."""
    builtin = builtin_entities()
    known = [*builtin, *supplied]
    labels, described = entity_vectors(known, texts)
    lower_case = _lower_case_lead(corpus)

    def is_everyday(key: str) -> bool:
        return lower_case[key] > 0

    priors = [_PRIOR] * len(builtin) + [2 * _PRIOR] * len(supplied)
    named = name_senses(known, priors, is_everyday)
    loose = [text for text in keyphrases if name_key(text) not in named] if supplied else []
    loose_vectors = centred(texts.of(loose, as_queries=True), centre)
    near = near_senses(list(map(name_key, loose)), loose_vectors, centred(labels[len(builtin) :], centre), len(builtin))
    min_courses = 2 if len(courses) < LARGE else 3
    shared = {
        text: rows for text, rows in keyphrases.items() if len(rows) >= min_courses and name_key(text) not in near
    }
    terms, names = mining.terms(courses, shared, known, lambda key: lower_case[key] < 0), mining.proper_names(courses)

    def contexts(mined: list[mining.Mined]) -> Floats:
        means = [course_vectors[rows[:_CONTEXT_COURSES]].sum(axis=0) for _, rows in mined]
        return unit(np.array(means, np.float32).reshape(len(mined), len(centre)))

    term_labels, term_contexts = texts.of([entity.label for entity, _ in terms], as_queries=True), contexts(terms)
    types = predict_types(
        mention_features(centred(labels, centre), centred(described, centre)),
        [entity.type for entity in known],
        mention_features(centred(term_labels, centre), term_contexts),
    )
    entities = [*known, *(entity for entity, _ in (*terms, *names))]
    senses = name_senses(entities, priors + [0] * (len(terms) + len(names)), is_everyday)
    for number, kind in enumerate(types, len(known)):
        entities[number] = replace(entities[number], type=kind)
    vectors = [centred(described, centre), term_contexts + centred(term_labels, centre), contexts(names)]
    return UnlinkedKnowledge(
        entities,
        near | senses,
        quantize(np.concatenate(vectors)),
        np.concatenate([labels, term_labels]),
        centre,
    )


def _lower_case_lead(corpus: Corpus) -> Counter[str]:
    """How much more often descriptions write each word in lower case than otherwise. A first word does not count."""
    lead = Counter[str]()
    counts = np.bincount(
        corpus.stream[1:][(corpus.zones[1:] == Zone.DESCRIPTION) & (corpus.stream[:-1] > 0)],
        minlength=len(corpus.spellings),
    )
    for spelling, count in zip(corpus.spellings, counts.tolist(), strict=True):
        lead[singular(spelling)] += count if spelling.islower() else -count
    return lead
