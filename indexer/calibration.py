"""Measures the scales of the models on this catalogue, so that weights and thresholds suit any model."""

import random
import string

import numpy as np

from rerank_server.relevance import RelevanceModel
from search_core.course import Course
from search_core.inference.embedder import Embedder, course_text
from search_core.manifest import Calibration
from search_core.sample import sample_rows
from search_core.vectors import Vectors, cosines

#: However small the catalogue, a match by meaning stands this many standard deviations above chance.
_MIN_DEVIATIONS = 2.0
_PROBES = 200


def calibrate(vectors: Vectors, embedder: Embedder, relevance: RelevanceModel | None) -> Calibration:
    # Queries on many subjects show what chance looks like even where the catalogue is tiny or narrow.
    queries = [row["skills"][0] for row in sample_rows()][:_PROBES]
    count = len(vectors.titles)
    openings = vectors.openings(np.linspace(0, count - 1, min(count, 4000), dtype=np.int64))
    chance = np.array([cosines(query, openings) for query in embedder.queries(queries)])
    mean, spread = float(chance.mean()), float(chance.std())
    floor = mean + _MIN_DEVIATIONS * spread
    luck = [float(cosines(query, vectors.passages).max()) for query in embedder.queries(_nonsense())]
    return Calibration(
        cosine_mean=mean,
        cosine_spread=spread,
        threshold=max(floor, float(np.percentile(luck, 75))),
        nonsense_threshold=max(floor, *luck),
        rerank_spread=_rerank_spread(relevance) if relevance else 1.0,
    )


def _nonsense() -> list[str]:
    chance = random.Random(0)

    def word() -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 10)))

    return [" ".join(word() for _ in range(chance.randint(1, 3))) for _ in range(_PROBES)]


def _rerank_spread(relevance: RelevanceModel) -> float:
    """Measured on the sample: a small catalogue has too few near misses to show it."""
    rows = sample_rows()
    texts = [course_text(Course(row["id"], row["title"], row["description"])) for row in rows]
    spreads = [
        relevance.scores(rows[at]["skills"][0], texts[at - 4 : at + 4], 48).std()
        for at in range(4, len(rows), 16)
    ]
    return max(float(np.mean(spreads)), 1e-6)
