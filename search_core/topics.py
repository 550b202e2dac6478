"""The catalogue's topics and clusters, and the distribution over topics of any text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from search_core.ragged import Rows, Scores
from search_core.tables import Tables
from search_core.vectors import Floats

#: Of the softmax over cosines. A topic that is 0.14 nearer gets ten times the share, so a text has few topics.
_TEMPERATURE = 0.06
#: The affinity of a course with no topic, which as the last entry is found at -1.
_NONE = np.zeros(1, np.float32)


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
        return np.concatenate([np.sqrt(distribution), _NONE]).take(self.course_topics.take(rows))

    def cluster_affinity(self, distribution: Floats, rows: Rows) -> Scores:
        """The same for its cluster. A course outside every cluster is judged by its topic."""
        roots = np.sqrt(distribution)
        return np.concatenate([self.cluster_profiles @ roots, roots, _NONE]).take(self._homes.take(rows))

    @cached_property
    def _homes(self) -> Rows:
        """Each course's cluster, or else its topic numbered after the clusters, or else -1."""
        by_topic = np.where(self.course_topics < 0, -1, self.course_topics + len(self.cluster_profiles))
        return np.where(self.course_clusters < 0, by_topic, self.course_clusters)


def distributions(vectors: Floats, centroids: Floats) -> Floats:
    weights = np.exp(vectors @ centroids.T / np.float32(_TEMPERATURE))
    return weights / weights.sum(axis=-1, keepdims=True)
