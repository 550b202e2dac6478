"""What a fit leaves behind, and how a course gets its theme, cluster and topic from it with no refit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from search_core.ragged import Rows
from search_core.tables import Tables
from search_core.topics import Topics, distributions
from search_core.vectors import Floats, unit

#: Courses compared with every core at once, which bounds the memory of that matrix.
_CHUNK = 2048
#: Keeps a share of 0 out of a logarithm, and changes no other.
_TINY = np.float32(1e-30)
#: The cosine of a course to the centre of a discovered topic that it belongs to, both centred.
_MEMBER = 0.72


@dataclass(frozen=True, eq=False)
class TopicModel(Tables):
    """It shares a folder with `Topics`, which is what serving reads, and so the fields that both have are one file."""

    FOLDER = Topics.FOLDER

    #: The mean course vector at the time of the fit.
    mean: Floats
    #: Of the themes.
    centroids: Floats
    #: Of the topics.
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
    #: The topics that were discovered among the courses with no built-in one.
    found_labels: list[str] = field(default_factory=list)
    found_centres: Floats = field(default_factory=lambda: np.empty(0, np.float32))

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
        """The position of each course's theme and cluster, or -1. As in DBSCAN, a cluster takes all near a core."""
        topics, clusters = np.full((2, len(vectors)), -1)
        for start in range(0, len(vectors) if len(self.centroids) else 0, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            own = distributions(unit(vectors[chunk] - self.mean), self.centroids)
            topics[chunk] = own.argmax(axis=1)
            if len(self.cores):
                nearest = (np.sqrt(own) @ np.sqrt(self.cores).T).argmax(axis=1)
                within = jensen_shannon(own, self.cores[nearest]) <= self.radius
                clusters[chunk] = np.where(within, self.core_clusters[nearest], -1)
        return Topics(self.centroids, self.labels, self.cluster_profiles, topics, clusters)

    def having_found(self, labels: list[str], centres: Floats) -> "TopicModel":
        return replace(self, found_labels=labels, found_centres=centres)

    def with_found(self, labels: Sequence[str], rest: Rows, vectors: Floats) -> list[str]:
        """Each course's label, once those among the `rest` that belong to a discovered topic have that.

        A catalogue too small for themes has no topics either.
        """
        own = list(labels) if len(self.centroids) else [""] * len(labels)
        if self.found_labels:
            for row, likeness in zip(rest.tolist(), vectors[rest] @ self.found_centres.T, strict=True):
                own[row] = self.found_labels[likeness.argmax()] if likeness.max() >= _MEMBER else ""
        return own

    def named(self, topics: Topics, labels: Sequence[str], vectors: Floats) -> Topics:
        """With this model's topics. `labels` has each course's."""
        own = np.array(labels)
        means = np.array([(vectors[own == label] - self.mean).mean(axis=0) for label in self.labels], np.float32)
        centres = unit(means.reshape(len(self.labels), vectors.shape[1]))
        return replace(topics, labels=self.labels, found_labels=self.found_labels, centres=centres)

    def having(self, labels: Sequence[str]) -> "TopicModel":
        """With the topics of courses that have these labels. A label that it has had keeps its id."""
        ids, kept = dict(zip(self.labels, self.ids, strict=True)), sorted(set(labels) - {""})
        fresh = {label: number for number, label in enumerate(sorted(set(kept) - ids.keys()), self.next_id)}
        ids |= fresh
        return replace(self, ids=[ids[label] for label in kept], labels=kept, next_id=self.next_id + len(fresh))


def jensen_shannon(first: Floats, second: Floats) -> Floats:
    """SciPy's own is slow, and gives NaN for equal rows, where rounding makes the divergence negative."""
    middle = (first + second) / 2 + _TINY
    both = first * np.log(first / middle + _TINY) + second * np.log(second / middle + _TINY)
    return np.sqrt(np.maximum(both.sum(axis=-1) / 2, 1e-12))
