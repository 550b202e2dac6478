"""Scores rankers on judged queries, and tests whether they really differ."""

from collections.abc import Mapping, Sequence

import ir_measures
import msgspec
import numpy as np
from ir_measures import RR, R, nDCG
from numpy.typing import NDArray
from scipy.stats import ttest_rel

from course_ranking.pipeline import Pipeline
from feedback_loop.judgements import Judgements
from feedback_loop.systems import DEPTH, System, product_system
from indexer.progress import Progress

_MEASURES = (nDCG @ 10, RR @ 10, R @ DEPTH)


class SystemMetrics(msgspec.Struct, frozen=True):
    name: str
    #: nDCG@10, with linear gains.
    ndcg: float
    #: MRR@10 and recall at 100 take any grade above 0 as relevant.
    mrr: float
    recall: float
    #: The share of the hits in the top 10 that have a grade. Where it is low, the other figures are lower bounds.
    judged: float
    #: Of a two-sided paired t-test of nDCG@10 against the first system.
    p: float | None


def compare(
    systems: Mapping[str, System], judgements: Judgements, ids: Sequence[str], progress: Progress
) -> list[SystemMetrics]:
    results = []
    first: NDArray[np.float64] | None = None
    for name, system in systems.items():
        rankings = _run(name, system, judgements, ids, progress)
        ndcg, mrr, recall = _measure(rankings, judgements)
        graded = [course in judgements.grades[key] for key, ranking in rankings.items() for course in ranking[:10]]
        p = None if first is None else _p_value(first, ndcg)
        first = ndcg if first is None else first
        judged = sum(graded) / max(len(graded), 1)
        results.append(SystemMetrics(name, float(ndcg.mean()), float(mrr.mean()), float(recall.mean()), judged, p))
    return results


def ndcg_of_each(pipeline: Pipeline, judgements: Judgements, progress: Progress) -> NDArray[np.float64]:
    ((name, system),) = product_system(pipeline).items()
    return _measure(_run(name, system, judgements, pipeline.bundle.columns.ids, progress), judgements)[0]


def _run(
    name: str, system: System, judgements: Judgements, ids: Sequence[str], progress: Progress
) -> dict[str, list[str]]:
    queries = progress.over(f"Running {name}", list(judgements.queries.items()))
    return {key: [ids[row] for row in system(text)] for key, text in queries}


def _measure(rankings: dict[str, list[str]], judgements: Judgements) -> NDArray[np.float64]:
    """A row for each measure and a column for each query. A query with no hits scores 0."""
    run = {key: {course: -float(rank) for rank, course in enumerate(hits)} for key, hits in rankings.items() if hits}
    found = {(one.measure, one.query_id): one.value for one in ir_measures.iter_calc(_MEASURES, judgements.grades, run)}
    return np.array([[found.get((measure, key), 0.0) for key in rankings] for measure in _MEASURES])


def _p_value(first: NDArray[np.float64], other: NDArray[np.float64]) -> float | None:
    if len(first) < 2:
        return None
    differences = first - other
    if np.ptp(differences) < 1e-12:  # the test is undefined with no variance
        return None if abs(differences[0]) > 1e-12 else 1.0
    return float(ttest_rel(first, other).pvalue)
