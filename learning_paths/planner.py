"""The path to one document, with the reason for each step, and what to take just before and after it."""

import copy
from collections.abc import Collection, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from learning_paths.pool import CoursePool, Learner, gather, teachers_for
from learning_paths.prerequisites import prerequisite_scores
from learning_paths.solver import shortest, unmet
from learning_paths.syllabus import LEAD, Syllabus
from search_core.analysis import name_key
from search_core.bundle import Bundle
from search_core.ragged import Rows, Scores
from search_core.view import CatalogueView

#: A learner is waiting. After this the best path so far is given, marked as not proven shortest.
_SECONDS = 2.0
#: Enough to say what a step is about in one line.
_MAIN_TERMS = 6
#: Only courses this near in meaning are compared more closely, which bounds the time of a request.
_NEAREST = 30
#: The cosine of two courses, both centred.
_SAME_SUBJECT = 0.5


class Reason(msgspec.Struct, frozen=True):
    """A term that a step explains for a later one."""

    term: str
    step: str


class Step(msgspec.Struct, frozen=True):
    id: str
    title: str
    #: What later steps need of it, and then its other main terms.
    explains: tuple[str, ...]
    #: Each is explained by an earlier step, or is among the path's `unexplained`.
    assumes: tuple[str, ...]
    reasons: tuple[Reason, ...]


class Path(msgspec.Struct, frozen=True):
    steps: tuple[Step, ...]
    unexplained: tuple[str, ...]
    #: False if a limit of time or size ended the search before this was proven shortest.
    optimal: bool


class Planner:
    def __init__(self, bundle: Bundle, syllabus: Syllabus, prior: Scores, view: CatalogueView) -> None:
        self.syllabus = syllabus
        self._bundle = bundle
        self._prior = prior
        self._view = view
        labels, owners = bundle.columns.labels_of(np.arange(len(prior)))
        own = np.isin(labels, bundle.columns.ranges["language"])
        self._language = np.full(len(prior), -1)
        self._language[owners[own]] = labels[own]
        self._main = np.bincount(labels[own]).argmax() if own.any() else -1
        # A course in several languages counts as one in the main language, if that is among them.
        self._language[owners[labels == self._main]] = self._main

    def restricted(self, view: CatalogueView) -> "Planner":
        other = copy.copy(self)
        other._view = view
        return other

    def path(self, target: int, known: Collection[str], completed: Sequence[int], allowed: NDArray[np.bool_]) -> Path:
        pool = self.pool(target, known, completed, allowed)
        solution = shortest(pool.teachers, target, pool.flaws, _SECONDS)
        steps, ids = solution.steps, self._bundle.columns.ids
        labels = {row: list(map(self._label, pool.needs[row])) for row in steps}

        def step(place: int, row: int) -> Step:
            reasons = [
                Reason(label, ids[later])
                for later in steps[place + 1 :]
                for label, teachers in zip(labels[later], pool.teachers[later], strict=True)
                if row in teachers
            ]
            main = self._names(self.syllabus.explains(row)[:_MAIN_TERMS])
            explains = tuple(dict.fromkeys([*(reason.term for reason in reasons), *main]))
            return Step(ids[row], self._bundle.courses[row].title, explains, tuple(labels[row]), tuple(reasons))

        unexplained = dict.fromkeys(labels[row][at] for row, at in unmet(pool.teachers, steps))
        return Path(tuple(map(step, range(len(steps)), steps)), tuple(unexplained), solution.optimal and pool.is_whole)

    def firsts(self, row: int, nearest: Rows, allowed: NDArray[np.bool_]) -> list[int]:
        """The best teacher of each need, and then, unless the needs are stated, near documents that prepare for it."""
        syllabus, nearest = self.syllabus, self._on_its_subject(row, nearest)
        best = [own[0] for own in self._teachers(row, allowed) if own and self._may_precede(own[0], row)]
        if not syllabus.stated[row] and self._bundle.courses[row].level != "Beginner":
            order = np.argsort(-prerequisite_scores(syllabus, nearest, row), kind="stable")
            best += [other for other in nearest[order].tolist() if self._may_precede(other, row)]
        return list(dict.fromkeys(best))

    def nexts(self, row: int, nearest: Rows, allowed: NDArray[np.bool_]) -> list[int]:
        """Documents that need what this one teaches, and then near ones that are less basic."""
        syllabus, readers = self.syllabus, self.syllabus.readers(row)
        needing = [
            other
            for other in self._bundle.vectors.by_likeness(row, readers[allowed[readers]])[:_NEAREST].tolist()
            if any(row in own for own in self._teachers(other, allowed))
        ]
        further = [other for other in self._on_its_subject(row, nearest).tolist() if not syllabus.stated[other]]
        return [other for other in dict.fromkeys(needing + further) if self._may_precede(row, other)]

    def _on_its_subject(self, row: int, nearest: Rows) -> Rows:
        vectors = self._bundle.vectors.whole(np.append(row, nearest[:_NEAREST]), self._bundle.knowledge.centre)
        return nearest[:_NEAREST][vectors[1:] @ vectors[0] >= _SAME_SUBJECT]

    def _may_precede(self, first: int, then: int) -> bool:
        return bool(self.syllabus.stated[then] or self.syllabus.basic[first] >= self.syllabus.basic[then] + LEAD)

    def _teachers(self, row: int, allowed: NDArray[np.bool_]) -> list[list[int]]:
        learner, syllabus = Learner(lambda _: False, allowed, self._languages(row)), self.syllabus
        return [
            teachers_for(syllabus, self._bundle, row, need, learner, self._prior)[0].tolist()
            for need in syllabus.needs(row)
        ]

    def pool(
        self, target: int, known: Collection[str], completed: Sequence[int], allowed: NDArray[np.bool_]
    ) -> CoursePool:
        keys, done = (
            set(map(name_key, known)),
            np.isin(self._bundle.columns.groups, self._bundle.columns.groups[list(completed)]),
        )
        terms = {term for text in known if (term := self.syllabus.term(text)) is not None}
        # Whoever completed a course knows what it assumes.
        terms |= {need[0] for row in completed for need in self.syllabus.needs(row) if len(need) == 1}

        def is_met(need: tuple[int, ...]) -> bool:
            labels = [self._label(need), *(self.syllabus.labels[term] for term in need)] if keys else []
            return (
                not terms.isdisjoint(need)
                or not any(map(self._may_name, need))
                or not keys.isdisjoint(map(name_key, labels))
                or (bool(completed) and any(done[self.syllabus.teachers(term)[0]].any() for term in need))
            )

        return gather(
            self.syllabus, self._bundle, target, Learner(is_met, allowed, self._languages(target)), self._prior
        )

    def _label(self, need: tuple[int, ...]) -> str:
        return " or ".join(dict.fromkeys(self._names(need)))

    def _names(self, terms: Sequence[int]) -> list[str]:
        return [self.syllabus.labels[term] for term in terms if self._may_name(term)]

    def _may_name(self, term: int) -> bool:
        """A term may be a hidden course's id, code or title, or be spelt in words that only such a course uses."""
        label, visible = self.syllabus.labels[term], self._view.visible
        teachers = self.syllabus.teachers(term)[0]
        is_taught = bool(visible[teachers].any())
        if len(teachers) and self.syllabus.term(label) != term:  # it stands for a course, and so has no name
            return is_taught
        titled = [] if is_taught else self._bundle.suggestions.titled(label)
        return self._view.has_words(label) and (not titled or bool(visible[titled].any()))

    def _languages(self, target: int) -> list[NDArray[np.bool_]]:
        """The documents in the target's language, and those in the catalogue's main one. One with none is in both."""
        return [
            (self._language == one) | (self._language < 0) for one in (self._language[target], self._main) if one >= 0
        ]
