"""Measures the scales of the models on this catalogue, so that weights and thresholds suit any model."""

import random
import string

import numpy as np

from rerank_server import relevance
from search_core.inference.embedder import Embedder
from search_core.inference.runner import Runner
from search_core.inference.store import derived
from search_core.manifest import MIN_DEVIATIONS, Calibration
from search_core.sample import sample_rows
from search_core.vectors import Vectors, cosines

_PROBES = 200


def calibrate(vectors: Vectors, embedder: Embedder, cross_encoder: Runner | None) -> Calibration:
    probes = derived(lambda: embedder.queries(_probes()), embedder.card.identity, "probes")
    queries, nonsense = probes.reshape(2, _PROBES, -1)
    count = len(vectors.titles)
    openings = vectors.openings(np.linspace(0, count - 1, min(count, 4000), dtype=np.int64))
    chance = np.array([cosines(query, openings) for query in queries])
    mean, spread = float(chance.mean()), float(chance.std())
    floor = mean + MIN_DEVIATIONS * spread
    luck = [float(cosines(query, vectors.passages).max()) for query in nonsense]
    return Calibration(
        cosine_mean=mean,
        cosine_spread=spread,
        threshold=max(floor, float(np.percentile(luck, 75))),
        nonsense_threshold=max(floor, *luck),
        rerank_spread=rerank_spread(cross_encoder) if cross_encoder else 1,
    )


def _probes() -> list[str]:
    """Queries on many subjects, which show what chance looks like even in a tiny catalogue, and then nonsense."""
    chance = random.Random(0)

    def word() -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 10)))

    queries = [row["skills"][0] for row in sample_rows()][:_PROBES]
    return queries + [" ".join(word() for _ in range(chance.randint(1, 3))) for _ in range(_PROBES)]


def rerank_spread(cross_encoder: Runner) -> float:
    return float(derived(lambda: np.array(relevance.spread(cross_encoder)), cross_encoder.card.identity, "spread"))
