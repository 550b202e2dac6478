"""The expansion of one course, in rounds: draw seeds, offer their neighbours, and keep those accepted."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from concept_rl.task import FIXED, Task
from search_core.ragged import Rows
from search_core.vectors import Floats

#: Enough to cover a course's main concepts, and few enough that each choice among them matters.
SEEDS = 10
#: The measures that change from round to round follow the fixed ones.
MEASURES = (*FIXED, "likeness to seeds", "likeness to accepted")
#: What the warm start makes of each measure, and its log odds for a usual candidate.
WARM_WEIGHTS = np.array([0, 1.8, 0.9, 0.3, 0.2, 0, 0, 0, 0], np.float32)
WARM_BIAS = -1.0


@dataclass(frozen=True)
class Turn:
    """Seeds are places among a task's members, and the offered among its candidates, nearest the seeds first."""

    seeds: Rows
    offered: Rows
    measures: Floats


class ExpansionPolicy(Protocol):
    def seeds(self, task: Task, grown: Rows, eligible: Rows) -> Rows:
        """Up to SEEDS of `eligible`: the members of the set `grown` that still have a neighbour to offer."""

    def select(self, task: Task, turn: Turn) -> tuple[Floats, np.ndarray]:
        """The log odds of each offered candidate, and whether it is accepted."""


class WarmStart:
    """Similarity alone, which needs no vote and no training."""

    def seeds(self, task: Task, grown: Rows, eligible: Rows) -> Rows:
        return eligible[np.argsort(-typicality(task, grown, eligible), kind="stable")[:SEEDS]]

    def select(self, task: Task, turn: Turn) -> tuple[Floats, np.ndarray]:
        odds = turn.measures @ WARM_WEIGHTS + WARM_BIAS
        return odds, odds > 0


def expand(task: Task, policy: ExpansionPolicy, rounds: int | None = None) -> Floats:
    """Each candidate's log odds, or minus infinity if the rounds ran out before it was offered."""
    odds = np.full(len(task.candidates), -np.inf, np.float32)
    grown, outer = np.arange(task.own), task.vectors[task.own :]
    for _ in range(rounds or len(task.members)):
        unseen = np.isinf(odds)
        if not len(eligible := grown[(task.links[grown] & unseen).any(axis=1)]):
            break
        seeds = policy.seeds(task, grown, eligible)
        offered = np.flatnonzero(task.links[seeds].any(axis=0) & unseen)
        centres = np.array([task.vectors[seeds].mean(axis=0), task.vectors[grown].mean(axis=0)])
        likeness = 10 * outer[offered] @ centres.T - 10 * outer.mean(axis=0) @ centres.T
        order = np.argsort(-likeness[:, 0], kind="stable")
        turn = Turn(seeds, offered[order], np.concatenate([task.fixed[offered], likeness], axis=1)[order])
        odds[turn.offered], accepted = policy.select(task, turn)
        grown = np.concatenate([grown, task.own + turn.offered[accepted]])
    return odds


def typicality(task: Task, grown: Rows, eligible: Rows) -> Floats:
    return task.vectors[eligible] @ task.vectors[grown].mean(axis=0)
