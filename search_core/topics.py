"""The catalogue's topics and clusters, and the distribution over topics of any text."""

from pathlib import Path

import numpy as np

from search_core.ragged import Rows, Scores
from search_core.tables import read_tables
from search_core.vectors import Floats

FOLDER = "topics"
_TEMPERATURE = 0.06


class Topics:
    """A catalogue too small for topics has none, and then every course's topic and cluster is -1."""

    def __init__(self, folder: Path) -> None:
        tables = read_tables(folder / FOLDER)
        self.centroids: Floats = tables["centroids"]
        self.labels: list[str] = tables["labels"]
        #: The square root of each cluster's mean distribution.
        self.cluster_profiles: Floats = tables["cluster_profiles"]
        self.course_topics: Rows = tables["course_topics"]
        self.course_clusters: Rows = tables["course_clusters"]

    def topic_affinity(self, distribution: Floats, rows: Rows) -> Scores:
        """How well the topic of each course suits the distribution, from 0 to 1."""
        return np.append(np.sqrt(distribution), np.float32(0))[self.course_topics[rows]]

    def cluster_affinity(self, distribution: Floats, rows: Rows) -> Scores:
        """The same for its cluster. A course outside every cluster is judged by its topic."""
        clusters = self.course_clusters[rows]
        affinities = np.append(self.cluster_profiles @ np.sqrt(distribution), np.float32(0))
        return np.where(clusters < 0, self.topic_affinity(distribution, rows), affinities[clusters])


def distributions(vectors: Floats, centroids: Floats) -> Floats:
    weights = np.exp(vectors @ centroids.T / np.float32(_TEMPERATURE))
    return weights / weights.sum(axis=-1, keepdims=True)
