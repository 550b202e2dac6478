"""Measures the scales of the models on this catalogue, so that weights and thresholds suit any model."""

import random
import string
from collections.abc import Callable

import numpy as np

from rerank_server import relevance
from search_core.inference.card import ModelCard
from search_core.inference.embedder import Embedder
from search_core.inference.runner import Runner
from search_core.inference.store import derived
from search_core.manifest import MIN_DEVIATIONS, Calibration
from search_core.multilingual import Chance
from search_core.sample import sample_rows
from search_core.vectors import Vector, Vectors, cosines

#: Of real queries, and again of nonsense. The sample catalogue has a course, and so a query, for each.
_QUERIES = 200
#: Courses that each query is compared with. More would not move a mean and a standard deviation.
_SAMPLED_COURSES = 4000
#: A course matches by meaning if it is nearer than this percentage of nonsense queries come to any course.
_NONSENSE_PERCENTILE = 75


def calibrate(vectors: Vectors, embedder: Embedder, cross_encoder: Runner | None) -> Calibration:
    queries, nonsense = _embedded_queries(embedder.card, lambda: embedder)
    count = len(vectors.titles)
    openings = vectors.openings(np.linspace(0, count - 1, min(count, _SAMPLED_COURSES), dtype=np.int64))
    background = np.array([cosines(query, openings) for query in queries])
    mean, spread = float(background.mean()), float(background.std())
    floor = mean + MIN_DEVIATIONS * spread
    best_of_nonsense = [float(cosines(query, vectors.passages).max()) for query in nonsense]
    return Calibration(
        cosine_mean=mean,
        cosine_spread=spread,
        threshold=max(floor, float(np.percentile(best_of_nonsense, _NONSENSE_PERCENTILE))),
        nonsense_threshold=max(floor, _above_all(best_of_nonsense)),
        rerank_spread=rerank_spread(cross_encoder) if cross_encoder else 1,
    )


def chance_similarity(vectors: Vector, card: ModelCard, embedder: Callable[[], Embedder]) -> Chance:
    queries, nonsense = _embedded_queries(card, embedder)
    background = np.array([cosines(query, vectors[:: 1 + len(vectors) // _SAMPLED_COURSES]) for query in queries])
    mean, spread = float(background.mean()), float(background.std())
    best_of_nonsense = [float(cosines(query, vectors).max()) for query in nonsense]
    return Chance(mean, spread, max(mean + MIN_DEVIATIONS * spread, _above_all(best_of_nonsense)))


def _above_all(sample: list[float]) -> float:
    """The best of a sample is beaten by one text in each 200, so it needs a margin."""
    return max(sample) + float(np.std(sample))


def _embedded_queries(card: ModelCard, embedder: Callable[[], Embedder]) -> Vector:
    """The real ones, and then the nonsense."""
    embedded = derived(lambda: embedder().queries(_calibration_queries()), card.identity, "calibration queries")
    return embedded.reshape(2, _QUERIES, -1)


def _calibration_queries() -> list[str]:
    """Queries on many subjects, which show what chance looks like even in a tiny catalogue, and then nonsense."""
    rng = random.Random(0)

    def word() -> str:
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 10)))

    queries = [row["skills"][0] for row in sample_rows()][:_QUERIES]
    return queries + [" ".join(word() for _ in range(rng.randint(1, 3))) for _ in range(_QUERIES)]


def rerank_spread(cross_encoder: Runner) -> float:
    return float(derived(lambda: np.array(relevance.spread(cross_encoder)), cross_encoder.card.identity, "spread"))
