"""What a fit leaves behind, and how a course gets its topic and cluster from it with no refit."""

from dataclasses import dataclass

import numpy as np

from search_core.ragged import Rows
from search_core.tables import Tables
from search_core.topics import Topics, distributions
from search_core.vectors import Floats, unit

#: Courses compared with every core at once, which bounds the memory of that matrix.
_CHUNK = 2048
#: Keeps a share of 0 out of a logarithm, and changes no other.
_TINY = np.float32(1e-30)


@dataclass(frozen=True, eq=False)
class TopicModel(Tables):
    """It shares a folder with `Topics`, which is what serving reads, and so the fields that both have are one file."""

    FOLDER = Topics.FOLDER

    #: The mean course vector at the time of the fit.
    mean: Floats
    centroids: Floats
    ids: list[int]
    labels: list[str]
    #: No id is ever used again for another topic.
    next_id: int
    #: The distributions of DBSCAN's core courses, the cluster of each, and its radius.
    cores: Floats
    core_clusters: Rows
    radius: float
    cluster_profiles: Floats
    cluster_labels: list[str]

    @classmethod
    def empty(cls, dimensions: int, next_id: int) -> "TopicModel":
        no_distributions = np.empty((0, 0), np.float32)
        return cls(
            mean=np.zeros(dimensions, np.float32),
            centroids=np.empty((0, dimensions), np.float32),
            ids=[],
            labels=[],
            next_id=next_id,
            cores=no_distributions,
            core_clusters=np.empty(0, int),
            radius=0,
            cluster_profiles=no_distributions,
            cluster_labels=[],
        )

    def assign(self, vectors: Floats) -> Topics:
        """The position of each course's topic and cluster, or -1. As in DBSCAN, a cluster takes all near a core."""
        topics, clusters = np.full((2, len(vectors)), -1)
        for start in range(0, len(vectors) if self.ids else 0, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            own = distributions(unit(vectors[chunk] - self.mean), self.centroids)
            topics[chunk] = own.argmax(axis=1)
            if len(self.cores):
                nearest = (np.sqrt(own) @ np.sqrt(self.cores).T).argmax(axis=1)
                within = jensen_shannon(own, self.cores[nearest]) <= self.radius
                clusters[chunk] = np.where(within, self.core_clusters[nearest], -1)
        return Topics(self.centroids, self.labels, self.cluster_profiles, topics, clusters)


def jensen_shannon(first: Floats, second: Floats) -> Floats:
    """SciPy's own is slow, and gives NaN for equal rows, where rounding makes the divergence negative."""
    middle = (first + second) / 2 + _TINY
    both = first * np.log(first / middle + _TINY) + second * np.log(second / middle + _TINY)
    return np.sqrt(np.maximum(both.sum(axis=-1) / 2, 1e-12))
