"""Measures the scales of the models on this catalogue, so that weights and thresholds suit any model."""

import random
import string

import numpy as np
from numpy.typing import NDArray

from rerank_server.relevance import RelevanceModel
from search_core.inference.embedder import Embedder
from search_core.inference.network import Network
from search_core.inference.store import derived
from search_core.manifest import MIN_DEVIATIONS, Calibration
from search_core.sample import sample_rows
from search_core.vectors import Vectors, cosines

_PROBES = 200


def calibrate(vectors: Vectors, embedder: Embedder, cross_encoder: Network | None) -> Calibration:
    probes = derived(lambda: embedder.queries(_probes()), embedder.card.identity, "probes")
    queries, nonsense = probes.reshape(2, _PROBES, -1)
    count = len(vectors.titles)
    openings = vectors.openings(np.linspace(0, count - 1, min(count, 4000), dtype=np.int64))
    chance = np.array([cosines(query, openings) for query in queries])
    mean, spread = float(chance.mean()), float(chance.std())
    floor = mean + MIN_DEVIATIONS * spread
    luck = [float(cosines(query, vectors.passages).max()) for query in nonsense]
    rerank_spreads = derived(lambda: _spreads(cross_encoder), cross_encoder.card.identity) if cross_encoder else [1]
    return Calibration(
        cosine_mean=mean,
        cosine_spread=spread,
        threshold=max(floor, float(np.percentile(luck, 75))),
        nonsense_threshold=max(floor, *luck),
        rerank_spread=max(float(np.mean(rerank_spreads)), 1e-6),
    )


def _probes() -> list[str]:
    """Queries on many subjects, which show what chance looks like even in a tiny catalogue, and then nonsense."""
    chance = random.Random(0)

    def word() -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 10)))

    queries = [row["skills"][0] for row in sample_rows()][:_PROBES]
    return queries + [" ".join(word() for _ in range(chance.randint(1, 3))) for _ in range(_PROBES)]


def _spreads(cross_encoder: Network) -> NDArray[np.float32]:
    """Measured on the sample: a small catalogue has too few near misses to show it."""
    rows, relevance = sample_rows(), RelevanceModel(cross_encoder)
    texts = [f"{row['title']}. {row['description']}" for row in rows]
    return np.array(
        [relevance.scores(rows[at]["skills"][0], texts[at - 4 : at + 4], 48).std() for at in range(4, len(rows), 16)]
    )
