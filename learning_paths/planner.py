"""The path to one document, with the reason for each step, and what to take just before and after it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from learning_paths.known import Embed, Knowledge
from learning_paths.naming import Naming
from learning_paths.pool import CoursePool, Learner, gather, teachers_for
from learning_paths.prerequisites import prerequisite_scores
from learning_paths.solver import Solution, shortest, unmet
from learning_paths.syllabus import BASES, LEAD, BasisName, Syllabus
from search_core.analysis import name_key
from search_core.bundle import Bundle
from search_core.ragged import Scores
from search_core.view import CatalogueView

#: A learner is waiting. After this the best path so far is given, marked as not proven shortest.
_SECONDS = 1.0
#: Enough to say what a step is about in one line.
_MAIN_TERMS = 6
#: Of the courses that need what one teaches, so many of the nearest are looked at, which bounds the time of a page.
_NEAREST = 24
#: A course with this flaw as a teacher, out of 1, is no real preparation.
_POOR = 0.7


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
    #: How we know what it assumes.
    basis: BasisName


class Path(msgspec.Struct, frozen=True):
    steps: tuple[Step, ...]
    unexplained: tuple[str, ...]
    #: False if a limit of time or size ended the search before this was proven shortest.
    optimal: bool
    #: What each known term was taken for, and those that match nothing.
    matched: dict[str, str] = {}
    unmatched: tuple[str, ...] = ()
    #: The best course for the goal fails a filter, and the target is the best that passes.
    target_changed: bool = False
    #: No course really fits the goal, and the target is only the nearest.
    approximate: bool = False


@dataclass(frozen=True)
class Plan:
    """For a learner who knows nothing."""

    pool: CoursePool
    solution: Solution

    @property
    def target(self) -> int:
        return self.solution.steps[-1]


class Planner:
    def __init__(self, bundle: Bundle, syllabus: Syllabus, prior: Scores, view: CatalogueView) -> None:
        self.syllabus = syllabus
        self._bundle = bundle
        self._prior = prior
        self._naming = Naming(syllabus, view)
        labels, owners = bundle.columns.labels_of(np.arange(len(prior)))
        own = np.isin(labels, bundle.columns.ranges["language"])
        self._language = np.full(len(prior), -1)
        self._language[owners[own]] = labels[own]
        self._main = np.bincount(labels[own]).argmax() if own.any() else -1
        # A course in several languages counts as one in the main language, if that is among them.
        self._language[owners[labels == self._main]] = self._main

    def restricted(self, view: CatalogueView) -> "Planner":
        other = copy.copy(self)
        other._naming = Naming(self.syllabus, view)
        return other

    def plan(self, target: int, allowed: NDArray[np.bool_]) -> Plan:
        pool = gather(self.syllabus, self._bundle, self._learner(target, allowed), self._prior)
        return Plan(pool, shortest(pool.teachers, target, pool.flaws, _SECONDS))

    def path(
        self, plan: Plan, known: Sequence[str] = (), completed: Sequence[int] = (), embed: Embed | None = None
    ) -> Path:
        """Knowing more only takes needs away, among the same courses, so it never makes the path longer."""
        pool, solution, naming = plan.pool, plan.solution, self._naming
        knowledge = Knowledge(self.syllabus, self._bundle, naming, completed)
        if known:
            knowledge.add(known, {need for own in pool.needs.values() for need in own}, embed)
        left = {row: list(range(len(own))) for row, own in pool.needs.items()}
        if known or completed:
            left = {row: [at for at in own if not knowledge.has(pool.needs[row][at])] for row, own in left.items()}
            # To mend a gap now would cost steps.
            gaps = set(unmet(pool.teachers, solution.steps))
            wanted = {row: [own[at] for at in left[row] if (row, at) not in gaps] for row, own in pool.teachers.items()}
            shorter = shortest(wanted, plan.target, pool.flaws, _SECONDS)
            solution = shorter if len(shorter.steps) <= len(solution.steps) else Solution(solution.steps, False)
        steps, ids = solution.steps, self._bundle.columns.ids
        teachers = {row: [pool.teachers[row][at] for at in left[row]] for row in steps}
        labels = {row: [naming.label(pool.needs[row][at]) for at in left[row]] for row in steps}

        def step(place: int, row: int) -> Step:
            reasons = [
                Reason(label, ids[later])
                for later in steps[place + 1 :]
                for label, own in zip(labels[later], teachers[later], strict=True)
                if row in own
            ]
            main = naming.names(self.syllabus.explains(row)[:_MAIN_TERMS])
            explains = tuple(dict.fromkeys([*(reason.term for reason in reasons), *main]))
            title, basis = self._bundle.courses[row].title, BASES[self.syllabus.bases[row]]
            return Step(ids[row], title, explains, tuple(labels[row]), tuple(reasons), basis)

        return Path(
            tuple(map(step, range(len(steps)), steps)),
            tuple(dict.fromkeys(labels[row][at] for row, at in unmet(teachers, steps))),
            plan.solution.optimal and solution.optimal and pool.is_whole,
            knowledge.matched,
            tuple(text for text in dict.fromkeys(known) if text not in knowledge.matched),
        )

    def firsts(self, row: int, allowed: NDArray[np.bool_]) -> list[int]:
        """The steps of its path that teach what it needs, the closest prerequisite first."""
        plan = self.plan(row, allowed)
        steps = [step for step in plan.solution.steps if any(step in own for own in plan.pool.teachers[row])]
        nearest = self._bundle.vectors.by_likeness(row, np.array(steps, np.int64))
        return nearest[np.argsort(-prerequisite_scores(self.syllabus, nearest, row), kind="stable")].tolist()

    def nexts(self, row: int, allowed: NDArray[np.bool_]) -> list[int]:
        """Documents with a need that this one meets, those that it suits best first, and one of each title."""
        syllabus, bundle, readers = self.syllabus, self._bundle, self.syllabus.readers(row)
        readers = readers[(allowed & self._languages(row)[0])[readers]]
        flaws: dict[int, float] = {}
        for other in bundle.vectors.by_likeness(row, readers)[:_NEAREST].tolist():
            learner = self._learner(other, allowed)
            if syllabus.stated[other] or syllabus.basic[row] >= syllabus.basic[other] + LEAD:
                for need in filter(lambda one: row in syllabus.teachers_of(one)[0], syllabus.needs(other)):
                    rows, own = teachers_for(syllabus, bundle, other, need, learner, self._prior)
                    if (flaw := own[rows == row].min(initial=1)) <= _POOR:
                        flaws[other] = flaw
        titles = {name_key(bundle.courses[row].title): row}
        for other in sorted(flaws, key=lambda one: flaws[one] > 0):
            titles.setdefault(name_key(bundle.courses[other].title), other)
        return list(titles.values())[1:]

    def _learner(self, target: int, allowed: NDArray[np.bool_]) -> Learner:
        allowed, may_name = allowed & self.syllabus.may_precede(slice(None), target), self._naming.may_name
        return Learner(target, lambda need: not any(map(may_name, need)), allowed, self._languages(target))

    def _languages(self, target: int) -> list[NDArray[np.bool_]]:
        """The documents in the target's language, and those in the catalogue's main one. One with none is in both."""
        languages = [one for one in (self._language[target], self._main) if one >= 0] or [-1]
        return [(self._language == one) | (self._language < 0) for one in languages]
