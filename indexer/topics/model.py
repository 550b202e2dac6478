"""What a fit leaves behind, and how a course gets its topic and cluster from it with no refit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import rel_entr

from search_core.ragged import Rows
from search_core.tables import read_tables, write_tables
from search_core.topics import FOLDER, distributions
from search_core.vectors import Floats, unit

_CHUNK = 2048


@dataclass(frozen=True)
class TopicModel:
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
        none = np.empty((0, 0), np.float32)
        centroids = np.empty((0, dimensions), np.float32)
        return cls(np.zeros(dimensions, np.float32), centroids, [], [], next_id, none, np.empty(0, int), 0, none, [])

    @classmethod
    def read(cls, folder: Path) -> "TopicModel":
        tables = read_tables(folder / FOLDER)
        return cls(**{name: tables[name] for name in cls.__dataclass_fields__})

    def write(self, topics: Rows, clusters: Rows, folder: Path) -> None:
        write_tables(folder / FOLDER, **vars(self), course_topics=topics, course_clusters=clusters)

    def assign(self, vectors: Floats) -> tuple[Rows, Rows]:
        """The position of each course's topic and cluster, or -1. As in DBSCAN, a cluster takes all near a core."""
        topics, clusters = np.full((2, len(vectors)), -1)
        for start in range(0, len(vectors) if self.ids else 0, _CHUNK):
            part = slice(start, start + _CHUNK)
            own = distributions(unit(vectors[part] - self.mean), self.centroids)
            topics[part] = own.argmax(axis=1)
            if len(self.cores):
                nearest = (np.sqrt(own) @ np.sqrt(self.cores).T).argmax(axis=1)
                within = jensen_shannon(own, self.cores[nearest]) <= self.radius
                clusters[part] = np.where(within, self.core_clusters[nearest], -1)
        return topics, clusters


def jensen_shannon(first: Floats, second: Floats) -> Floats:
    """SciPy's own gives NaN for equal rows, where rounding makes the divergence negative."""
    middle = (first + second) / 2
    return np.sqrt(np.maximum((rel_entr(first, middle) + rel_entr(second, middle)).sum(axis=-1) / 2, 1e-12))
