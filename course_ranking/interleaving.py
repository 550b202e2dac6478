"""Team-draft interleaving: one list from the served ranking and an experiment's challenger.

In each round both pick their best course that is not yet placed. A course that both pick is nobody's. Two different
picks are a pair, and a coin decides which of them goes first. So the coins never change which courses a round places,
and a list can be ranked once and tossed for each learner.
"""

import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from course_ranking.constraints import FOLLOWING
from course_ranking.features import Feature
from course_ranking.ordering import parse_sort
from course_ranking.pipeline import Pipeline, Ranked
from course_ranking.request import Request
from course_ranking.sharing import SharedWork
from es_plugin.engine import NO_ROWS
from search_core.events import query_key
from search_core.ragged import Rows
from search_core.stages import StageTimer, optional

T = TypeVar("T")

#: Only so many places are drafted. Learners seldom act below them, and a usual first page holds them all.
DEPTH = 10
#: What keeps the scores falling down the drafted list.
_DRAFTED = Feature("drafted", 1.0, "experiment")


class Pair(NamedTuple):
    #: From 0, the place of the served ranking's pick. The challenger's is the next, until a coin swaps them.
    place: int
    #: How much the two rankings disagree about them, in DCG's discounts.
    stake: float


class Draft(NamedTuple):
    pairs: tuple[Pair, ...] = ()
    #: As in a `Contest`.
    unopposed: int = 0


@dataclass(frozen=True)
class Challenger:
    experiment: str
    pipeline: Pipeline
    #: For each of its rows, the served bundle's row of that course, or -1. None where the rows are the same.
    served_rows: Rows | None = None

    def among_served(self, rows: Rows, served: Pipeline) -> Rows:
        """Less any that the served view hides, so an experiment shows no course that a learner may not see."""
        if self.served_rows is None:
            return rows
        rows = self.served_rows[rows]
        return served.view.only_visible(rows[rows >= 0])


def interleaved(
    served: Pipeline, challenger: Challenger | None, request: Request, *, skip_rerank: bool, timer: StageTimer
) -> tuple[Ranked, Draft]:
    """The match set is that of both, and filters, facets, sorts and pages act on it as on any other."""
    if challenger is None:
        return served.rank(request, skip_rerank=skip_rerank, timer=timer), Draft()
    work, degraded = SharedWork(), list[str]()
    is_sorted = parse_sort(request.sort, served.view.fields) is not None
    served.view.parse_filters(request.filters)  # the caller's mistake is no fault of the challenger
    whole = replace(request, start=0) if request.start else request  # every page needs the reranked order

    def rank(pipeline: Pipeline, also: Rows = NO_ROWS) -> Ranked:
        return pipeline.rank(whole, skip_rerank=skip_rerank, timer=timer, work=work, also=also)

    if (rival := optional("experiment", degraded, rank, challenger.pipeline)) is None:
        return _also_degraded(rank(served), degraded), Draft()
    ranked = _also_degraded(rank(served, challenger.among_served(rival.matched, served)), rival.degraded)
    own = np.flatnonzero(ranked.results.matrix.column(FOLLOWING.name) == 0)[: 2 * DEPTH].tolist()
    theirs = _positions(challenger.among_served(rival.results.rows, served), ranked, served)
    # Another bundle's view is not the request's, so its real answers may be courses that this learner must not know of.
    if theirs and challenger.served_rows is None and (ranked.approximate or not own):
        ranked = replace(ranked, approximate=rival.approximate)
    if is_sorted:
        return ranked, Draft()
    first, pairs = draft(own, theirs)
    return _reordered(ranked, first, served), Draft(pairs, unopposed=bool(theirs) - bool(own))


def draft(served: Sequence[T], challenger: Sequence[T]) -> tuple[list[T], tuple[Pair, ...]]:
    """The first places, with the served ranking's pick first in each pair."""
    placed, pairs = list[T](), list[Pair]()

    def preference(course: T) -> float:
        return _discount(course, served) - _discount(course, challenger)

    while len(placed) < DEPTH:
        picks = (next((one for one in side if one not in placed), None) for side in (served, challenger))
        if not (picked := [one for one in dict.fromkeys(picks) if one is not None][: DEPTH - len(placed)]):
            break
        if len(picked) == 2:
            pairs.append(Pair(len(placed), round(preference(picked[0]) - preference(picked[1]), 3)))
        placed += picked
    return placed, tuple(pairs)


def tosses(experiment: str, text: str, learner: str) -> bytes:
    """A coin for each place. One learner always gets the same for one text, and an unknown one new coins each time."""
    if not learner:
        return os.urandom(DEPTH)
    named = "\n".join((experiment, query_key(text), learner))
    return hashlib.blake2b(named.encode(errors="replace"), digest_size=DEPTH).digest()


def is_swapped(pair: Pair, coins: bytes) -> bool:
    return bool(coins[pair.place] & 1)


def _discount(course: T, ranking: Sequence[T]) -> float:
    return 1 / math.log2(ranking.index(course) + 2) if course in ranking[:DEPTH] else 0


def _also_degraded(ranked: Ranked, stages: Sequence[str]) -> Ranked:
    return replace(ranked, degraded=tuple(dict.fromkeys((*ranked.degraded, *stages)))) if stages else ranked


def _positions(rows: Rows, ranked: Ranked, served: Pipeline) -> list[int]:
    """Where the first of these courses are among the results, in which another run may stand for each."""
    wanted, results = rows[: 2 * DEPTH], ranked.results.rows
    if ranked.grouped:
        wanted, results = served.bundle.columns.groups[wanted], served.bundle.columns.groups[results]
    return np.nonzero(wanted[:, None] == results)[1].tolist()


def _reordered(ranked: Ranked, first: list[int], served: Pipeline) -> Ranked:
    """Each place keeps its score."""
    if first == list(range(len(first))):
        return ranked
    is_later = np.ones(len(ranked.runs), np.bool_)
    is_later[first] = False
    order = np.concatenate([first, np.flatnonzero(is_later)])
    moved = ranked.results.take(order)
    results = served.scorer.score(moved.matrix.having({_DRAFTED: ranked.results.scores - moved.scores}))
    return replace(ranked, results=replace(results, scores=ranked.results.scores), runs=ranked.runs[order])
