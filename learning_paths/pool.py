"""The documents that can matter to one target, found backwards from its needs."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from learning_paths.solver import MAX_STEPS
from learning_paths.syllabus import LEAD, Basis, Syllabus
from search_core.bundle import Bundle
from search_core.ragged import Rows, Scores
from search_core.vectors import cosines

#: Keeps the integer program small enough to solve while a learner waits.
_MAX_DOCUMENTS = 400
#: Of a term's teachers, so many of the best are looked at, and so many of those join the pool.
_CONSIDERED, _KEPT = 300, 6
#: A teacher this many deviations further from its reader than the nearest one is teaches another sense of the term.
_OTHER_SENSE = 2.5
#: A teacher this much worse than a term's best is left out, or a path would use it merely to save a step.
_POOR = 0.8
#: The same for a subject, and what one of its teachers gains by having the target's provider and its platform.
_POOR_GROUNDING, _SAME_PROVIDER, _SAME_PLATFORM = 0.15, 0.25, 0.15
#: What a teacher of another provider loses if it has needs of its own, which would bring in that provider's programme.
_DETOUR = 0.35


@dataclass
class CoursePool:
    #: For each document, the terms of each need that is left, and the documents in the pool that meet it.
    needs: dict[int, list[tuple[int, ...]]] = field(default_factory=dict)
    teachers: dict[int, list[set[int]]] = field(default_factory=dict)
    flaws: dict[int, float] = field(default_factory=dict)
    #: False if the search stopped at its limit of documents.
    is_whole: bool = True


@dataclass(frozen=True)
class Learner:
    target: int
    #: Whether a need is to be left out, since only a hidden course could meet it.
    is_withheld: Callable[[tuple[int, ...]], bool]
    #: The documents that they may be sent to.
    allowed: NDArray[np.bool_]
    #: Sets of documents, the most welcome first. A need draws on the first set that can meet it.
    preferred: Sequence[NDArray[np.bool_]] = ()


def gather(syllabus: Syllabus, bundle: Bundle, learner: Learner, prior: Scores) -> CoursePool:
    target = learner.target
    pool, waiting, eligible = CoursePool(flaws={target: 0}), deque([(target, 1)]), {}
    while waiting:
        row, depth = waiting.popleft()
        pool.needs[row] = [need for need in syllabus.needs(row) if not learner.is_withheld(need)]
        if row != target:  # one who aims beyond it has been to school
            pool.needs[row] = [need for need in pool.needs[row] if not _is_from_school(syllabus, row, need)]
        found = [teachers_for(syllabus, bundle, row, need, learner, prior) for need in pool.needs[row]]
        eligible[row] = [set(rows.tolist()) for rows, _ in found]
        # Any course on a subject will do if the path has it anyway, but only the best are brought in for it.
        for at, (rows, flaws) in enumerate(found):
            if _is_subject(syllabus, pool.needs[row][at]):
                found[at] = rows[flaws <= _POOR_GROUNDING], flaws[flaws <= _POOR_GROUNDING]
        if not syllabus.stated[row]:  # a need that we only infer brings in nothing but a clearly more basic document
            leads = [syllabus.basic[rows] >= syllabus.basic[row] + LEAD for rows, _ in found]
            found = [(rows[lead], flaws[lead]) for (rows, flaws), lead in zip(found, leads, strict=True)]
        for teacher, flaw in _promising(syllabus, found, eligible[row]).items() if depth < MAX_STEPS else ():
            if teacher in pool.flaws:
                continue
            if len(pool.flaws) == _MAX_DOCUMENTS:
                pool.is_whole = False
                break
            pool.flaws[teacher] = flaw
            waiting.append((teacher, depth + 1))
    pool.teachers = {
        row: [rows & pool.needs.keys() for rows in own]
        for row, own in sorted(eligible.items(), key=lambda item: (syllabus.depths[item[0]], -syllabus.basic[item[0]]))
    }
    return pool


def teachers_for(
    syllabus: Syllabus, bundle: Bundle, reader: int, need: tuple[int, ...], learner: Learner, prior: Scores
) -> tuple[Rows, Scores]:
    """Those that meet the need, the best first, and how far each falls short of the best, from 0 to 1."""
    rows, merits = syllabus.teachers_of(need)
    groups, vectors = bundle.columns.groups, bundle.vectors
    usable = learner.allowed[rows] & (groups[rows] != groups[reader]) & syllabus.may_precede(rows, reader)
    is_subject = _is_subject(syllabus, need)
    # A subject is better left to be learned elsewhere than in a language that the learner may not know.
    otherwise = usable & (not is_subject or not learner.preferred)
    usable = next(filter(np.any, (usable & welcome[rows] for welcome in learner.preferred)), otherwise)
    rows, merits = rows[usable][:_CONSIDERED], merits[usable][:_CONSIDERED]
    if len(rows) < 2:
        return rows, np.zeros(len(rows), np.float32)
    likeness = cosines(vectors.of_course(reader)[1], vectors.openings(rows))
    if is_subject:
        target = learner.target
        merits = merits + likeness / 2 + np.minimum(prior[rows], 1) / 4
        has_own_needs = (syllabus.bases[rows] > Basis.SUBJECT) & (syllabus.need_count(rows) > 0)
        is_ours = syllabus.providers[rows] == syllabus.providers[target]
        merits += np.where(is_ours, _SAME_PROVIDER, -_DETOUR * has_own_needs)
        merits += _SAME_PLATFORM * (syllabus.platforms[rows] == syllabus.platforms[target])
        order = np.argsort(-merits, kind="stable")
        return rows[order], np.tanh(merits.max() - merits[order])
    # The nearest of all may be a sequel to the reader, which shows the sense less well than a forerunner does.
    before = syllabus.basic[rows] >= syllabus.basic[reader] + (0 if syllabus.stated[reader] else LEAD)
    distance = (likeness[before if before.any() else ...].max() - likeness) / bundle.manifest.calibration.cosine_spread
    flaws = np.maximum(distance, 0) / 2 - merits - prior[rows] - before
    order = np.argsort(flaws, kind="stable")
    order = order[distance[order] <= _OTHER_SENSE]
    if len(order) > _KEPT:  # among many, a shorter path is not worth a poor teacher
        order = order[flaws[order] <= flaws[order[0]] + _POOR]
    return rows[order], np.tanh(flaws[order] - flaws[order[0]])


def _is_from_school(syllabus: Syllabus, reader: int, need: tuple[int, ...]) -> bool:
    """A school subject that the reader's subject rests on, or a course on one before a later subject."""
    if syllabus.bases[reader] == Basis.SUBJECT:
        return not set(need).isdisjoint(syllabus.school)
    rows = [syllabus.teachers(term)[0][0] for term in need if syllabus.is_course(term)]
    return (
        any(syllabus.subjects[row] in syllabus.school for row in rows)
        and syllabus.subjects[reader] not in syllabus.school
    )


def _is_subject(syllabus: Syllabus, need: tuple[int, ...]) -> bool:
    return max(need) < syllabus.subject_count


def _promising(syllabus: Syllabus, found: list[tuple[Rows, Scores]], eligible: list[set[int]]) -> dict[int, float]:
    """The best of each kind. Teachers of one kind meet the same needs, and all have needs of their own or none."""
    kept: dict[int, float] = {}
    for rows, flaws in found:
        kinds: dict[tuple[bool, ...], int] = {}
        for row, flaw, has_needs in zip(
            rows.tolist(), flaws.tolist(), (syllabus.need_count(rows) > 0).tolist(), strict=True
        ):
            kind = (has_needs, *[row in others for others in eligible])
            kinds[kind] = kinds.get(kind, 0) + 1
            if kinds[kind] <= (_KEPT if has_needs and len(rows) <= _KEPT else 1):
                kept.setdefault(row, flaw)
    return kept
