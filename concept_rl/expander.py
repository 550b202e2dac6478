"""Expands the courses of a bundle."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from concept_rl.concept_graph import ConceptGraph
from concept_rl.concepts import Concepts
from concept_rl.episode import WARM_BIAS, WARM_WEIGHTS, ExpansionPolicy, WarmStart, expand
from concept_rl.task import FIXED, Task, make_task
from search_core.analysis import name_key, singular, words
from search_core.bundle import Bundle
from search_core.corpus import LARGE
from search_core.course import Course
from search_core.knowledge.entity import Entity
from search_core.learned import Learned
from search_core.names import NameFinder
from search_core.ragged import Rows, among, distinct
from search_core.subjects import Subjects
from search_core.text_languages import TextLanguages
from search_core.vectors import Floats

#: A course's own concepts, and the expansions stored for it: more than a page shows, as filters may remove some.
_OWN, _KEPT = 16, 20
#: A longer text, such as a file of subtitles, has more concepts than its keyphrases.
_LONG = 4000
_CAPTIONS = ("captions", "caption", "transcript", "transcripts", "subtitles")
#: With fewer first neighbours than this, theirs are candidates too. With more than the most, the nearest are kept.
_FEW, _MOST = 30, 200
#: Cosines: of a concept to a course that it has to do with, and of two ways to say one thing.
_RELATED, _SAME = 0.2, 0.85
#: In a large catalogue nearly everything has a few links. A concept that has only those loses these log odds, and so
#: is mostly left to the game until players vouch for it.
_DOUBT = 1.8
#: The log odds that a subject starts with if it is known to follow the course's.
_FURTHER = 1.0
#: The log odds that a unanimous vote adds.
_VOTE = 5.0
#: Each round reaches one link further from the course, and distant concepts seldom have to do with it.
_ROUNDS = 4
#: The policy's log odds are sharpened for choosing, and this many times too sure.
_TEMPERATURE = 3


class Expander:
    """`vectors` are the courses', in the space of the concept graph's."""

    def __init__(
        self,
        concept_graph: ConceptGraph,
        own: Sequence[Rows],
        offerable: NDArray[np.bool_],
        languages: TextLanguages,
        vectors: Floats,
    ) -> None:
        self.concept_graph = concept_graph
        self.own = own
        self._offerable = offerable
        self.languages = languages
        self._vectors = vectors
        self._words = [frozenset(key.split()) for key in concept_graph.numbers]

    @classmethod
    def new(
        cls,
        concept_graph: ConceptGraph,
        courses: Sequence[Course],
        taught: Collection[str],
        languages: TextLanguages,
        vectors: Floats,
    ) -> "Expander":
        """A concept of the catalogue is offered only if its key is among those `taught`, and in its language."""
        is_taught = np.array([key in taught for key in concept_graph.numbers], np.bool_)
        offerable = concept_graph.related | is_taught & ~concept_graph.named
        finder, mapped = NameFinder(concept_graph.numbers), concept_graph.mapped(vectors)
        key_of = cache(name_key)
        own = [
            _concepts_of(course, vector, concept_graph, finder, key_of)
            for course, vector in zip(courses, mapped, strict=True)
        ]
        for row, language in enumerate(languages.courses.tolist()):
            subject = concept_graph.around_subject(row, language)[0]
            own[row] = np.concatenate([subject, own[row][~among(own[row], subject)]])[:_OWN]
        return cls(concept_graph, own, offerable, languages, mapped)

    @classmethod
    def stored(cls, bundle: Bundle) -> "Expander":
        concepts, rows = Concepts.read(bundle.folder), np.arange(len(bundle.courses))
        concept_graph = ConceptGraph(bundle.keywords.tables, bundle.knowledge, Subjects.read(bundle.folder), len(rows))
        vectors = concept_graph.mapped(bundle.vectors.whole(rows, bundle.knowledge.centre))
        own = list(map(concepts.own, rows.tolist()))
        return cls(concept_graph, own, concepts.offerable, concepts.languages, vectors)

    def task(self, row: int, votes: Mapping[str, float]) -> Task | None:
        """`votes` are by the concepts' keys."""
        graph, own = self.concept_graph.vector_graph, self.own[row]
        usable = self._offerable & self.languages.of_course(row)
        _, further, before = self._around_subject(row)
        usable[further] = self._offerable[further]
        usable[own] = usable[before] = usable[self.concept_graph.mentioned(row)] = False
        candidates = distinct(graph.around(own)[0])
        candidates = candidates[usable[candidates]]
        if len(candidates) < _FEW:
            candidates = distinct(candidates, graph.around(candidates)[0])
            candidates = candidates[usable[candidates]]
        if not len(candidates):
            return None
        if len(candidates) > _MOST:
            candidates = np.sort(candidates[np.argsort(-graph.vectors[candidates] @ self._vectors[row])[:_MOST]])
        numbers = self.concept_graph.numbers
        return make_task(graph, own, candidates, {numbers[key]: vote for key, vote in votes.items() if key in numbers})

    def odds(self, task: Task, policy: ExpansionPolicy) -> Floats:
        """A candidate that no round reaches, since its way was rejected, is judged by similarity and more harshly."""
        odds = expand(task, policy, _ROUNDS)
        unreached = np.minimum(task.fixed @ WARM_WEIGHTS[: len(FIXED)] + 2 * WARM_BIAS, 0)
        return np.where(np.isinf(odds), unreached, odds) / _TEMPERATURE + _VOTE * task.rewards

    def expansions(self, row: int, policy: ExpansionPolicy, votes: Mapping[str, float]) -> dict[int, float]:
        if (task := self.task(row, votes)) is None:
            return {}
        odds, outer = self.odds(task, policy), task.vectors[task.own :]
        likeness, further = outer @ self._vectors[row], np.isin(task.candidates, self._around_subject(row)[1])
        odds = np.where(further, np.maximum(odds - _VOTE * task.rewards, 0) + _FURTHER + _VOTE * task.rewards, odds)
        if len(self.own) >= LARGE and len(self.concept_graph.of_subjects):
            odds -= _DOUBT * ~(further | self.concept_graph.related[task.candidates])
        fitting = (likeness >= np.where(further, _RELATED / 2, _RELATED)) | (task.rewards > 0)
        fitting &= (outer @ task.vectors[: task.own].T).max(axis=1) < _SAME
        order = np.flatnonzero(fitting)[np.argsort(-odds[fitting], kind="stable")][: 2 * _KEPT]
        # One that is a better one in other words adds nothing, and nor does one made only of the course's own words.
        repeats = np.tril(outer[order] @ outer[order].T >= _SAME, -1).any(axis=1)
        known = frozenset().union(*(self._words[concept] for concept in self.own[row].tolist()))
        pairs = zip(task.candidates[order[~repeats]].tolist(), expit(odds[order[~repeats]]).tolist(), strict=True)
        return dict([(concept, score) for concept, score in pairs if not self._words[concept] <= known][:_KEPT])

    def _around_subject(self, row: int) -> tuple[Rows, Rows, Rows]:
        return self.concept_graph.around_subject(row, int(self.languages.courses[row]))

    def expand_all(
        self,
        ids: Sequence[str],
        learned: Learned,
        earlier: Callable[[int], dict[int, float] | None],
        track: Callable[[Sequence[str]], Iterable[str]],
    ) -> Concepts:
        """`earlier` gives a course's expansions where they need not be worked out again. `track` counts the courses."""
        policy, concept_graph = policy_of(learned), self.concept_graph
        own, expanded = (np.full((len(ids), width), -1, np.int32) for width in (_OWN, _KEPT))
        scores = np.zeros(expanded.shape, np.float32)
        for row, course in enumerate(track(ids)):
            if (found := earlier(row)) is None:
                found = self.expansions(row, policy, learned.votes.get(course, {}))
            own[row, : len(self.own[row])] = self.own[row]
            expanded[row, : len(found)], scores[row, : len(found)] = list(found), list(found.values())
        return Concepts(
            labels=concept_graph.labels,
            keywords=concept_graph.keywords,
            entities=concept_graph.entities,
            outside=concept_graph.outside,
            offerable=self._offerable,
            own_concepts=own,
            expansions=expanded,
            scores=scores,
            course_languages=self.languages.courses,
            label_languages=self.languages.texts,
        )


def policy_of(learned: Learned) -> ExpansionPolicy:
    if not learned.policy:
        return WarmStart()
    from concept_rl.policy import ExpanRL  # imports torch

    return ExpanRL(learned.policy["project.weight"].shape[1], learned.policy)


def _concepts_of(
    course: Course, vector: Floats, concept_graph: ConceptGraph, finder: NameFinder, key_of: Callable[[str], str]
) -> Rows:
    """Its keyphrases and entities, and then the concepts that its captions return to most."""
    captions = " ".join(str(value) for name, value in course.extra.items() if name.strip().lower() in _CAPTIONS)
    captions += f" {course.description}" * (len(course.description) > _LONG)
    spoken = Counter(name for _, _, name in finder.find(list(map(singular, words(captions)))))
    # An entity's sense, such as "Java (island)", stands in for the bare keyphrase.
    senses = {key_of(Entity("", label).name): label for label in course.entities}
    named = [senses.get(key_of(text), text) for text in course.keyphrases]
    keys = [*map(key_of, (*named, *course.entities)), *(key for key, n in spoken.most_common() if n > 1)]
    numbers = np.array(
        [concept_graph.numbers[key] for key in dict.fromkeys(keys) if key in concept_graph.numbers], np.int64
    )
    fits = concept_graph.vector_graph.vectors[numbers] @ vector >= _RELATED / 2
    return numbers[fits & ~concept_graph.named[numbers]][:_OWN]
