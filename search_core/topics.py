"""The catalogue's topics and clusters, and the distribution over topics of any text."""

from dataclasses import dataclass

import numpy as np

from search_core.ragged import Rows, Scores
from search_core.tables import Tables
from search_core.vectors import Floats

#: Of the softmax over cosines. A topic that is 0.14 nearer gets ten times the share, so a text has few topics.
_TEMPERATURE = 0.06


@dataclass(frozen=True, eq=False)
class Topics(Tables):
    """A catalogue too small for topics has none, and then every course's topic and cluster is -1."""

    FOLDER = "topics"

    centroids: Floats
    labels: list[str]
    #: The square root of each cluster's mean distribution.
    cluster_profiles: Floats
    course_topics: Rows
    course_clusters: Rows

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
