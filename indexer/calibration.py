"""Measures the scales of the models on this catalogue, so that weights and thresholds suit any model."""

import random
import string
from collections.abc import Callable
from pathlib import Path

import numpy as np

from rerank_server import relevance
from search_core.bundle import Bundle, installed_card, model_folder
from search_core.inference.card import ModelCard, read_card
from search_core.inference.embedder import Embedder
from search_core.inference.network import Network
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


def calibrate(vectors: Vectors, bundle_folder: Path) -> Calibration:
    """For the models that the bundle has."""
    own = model_folder(bundle_folder, "query-encoder")
    own = own if own.exists() else model_folder(bundle_folder, "embedder")
    embedded = _embedded_queries(read_card(own), lambda: Embedder(Network.load(own, bulk=True)))
    return _calibration(vectors, embedded, _rerank_spread(bundle_folder))


def recalibrate(bundle: Bundle, embedder: Embedder) -> Calibration:
    """For another query encoder than the bundle has."""
    return _calibration(
        bundle.vectors, embedder.queries(_calibration_queries()), bundle.manifest.calibration.rerank_spread
    )


def _calibration(vectors: Vectors, embedded: Vector, rerank_spread: float) -> Calibration:
    queries, nonsense = np.split(embedded, 2)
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
        rerank_spread=rerank_spread,
    )


def chance_similarity(vectors: Vector, card: ModelCard, embedder: Callable[[], Embedder]) -> Chance:
    queries, nonsense = np.split(_embedded_queries(card, embedder), 2)
    background = np.array([cosines(query, vectors[:: 1 + len(vectors) // _SAMPLED_COURSES]) for query in queries])
    mean, spread = float(background.mean()), float(background.std())
    best_of_nonsense = [float(cosines(query, vectors).max()) for query in nonsense]
    return Chance(mean, spread, max(mean + MIN_DEVIATIONS * spread, _above_all(best_of_nonsense)))


def _above_all(sample: list[float]) -> float:
    """The best of a sample is beaten by one text in each 200, so it needs a margin."""
    return max(sample) + float(np.std(sample))


def _embedded_queries(card: ModelCard, embedder: Callable[[], Embedder]) -> Vector:
    """The real ones, and then the nonsense."""
    return derived(lambda: embedder().queries(_calibration_queries()), card.identity, "calibration queries")


def _calibration_queries() -> list[str]:
    """Queries on many subjects, which show what chance looks like even in a tiny catalogue, and then nonsense."""
    rng = random.Random(0)

    def word() -> str:
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 10)))

    queries = [row["skills"][0] for row in sample_rows()][:_QUERIES]
    return queries + [" ".join(word() for _ in range(rng.randint(1, 3))) for _ in range(_QUERIES)]


def _rerank_spread(bundle_folder: Path) -> float:
    if (card := installed_card(bundle_folder, "cross-encoder")) is None:
        return 1
    if card.adapter:
        return relevance.ADAPTED_SPREAD
    folder = model_folder(bundle_folder, card.kind)
    return float(derived(lambda: np.array(relevance.spread(Network.load(folder))), card.identity, "spread"))
