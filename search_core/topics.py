"""The catalogue's themes, clusters and topics, and the distribution over themes of any text.

Every course has a theme, which helps to rank it and has no name. Learners see topics, and a course may have none.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from search_core.ragged import Rows, Scores
from search_core.tables import Tables
from search_core.vectors import Floats

#: Of the softmax over cosines. A theme that is 0.14 nearer gets ten times the share, so a text has few themes.
_TEMPERATURE = 0.06
#: The affinity of a course with no theme, which as the last entry is found at -1.
_NONE = np.zeros(1, np.float32)


@dataclass(frozen=True, eq=False)
class Topics(Tables):
    """A catalogue too small for themes has none, and then every course's theme and cluster is -1."""

    FOLDER = "topics"
    FILE_NAMES: ClassVar[Mapping[str, str]] = {"course_themes": "course_topics"}

    #: Of the themes.
    centroids: Floats
    #: Of the topics.
    labels: list[str]
    #: The square root of each cluster's mean distribution.
    cluster_profiles: Floats
    course_themes: Rows
    course_clusters: Rows
    #: The mean vector of each topic's courses. In an earlier bundle, the topics are the themes.
    centres: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    #: The labels that were made from the catalogue's words. In an earlier bundle this is None, and all were.
    found_labels: list[str] | None = None

    def is_built_in(self, label: str) -> bool:
        return self.found_labels is not None and label not in self.found_labels

    @property
    def topic_centres(self) -> Floats:
        return self.centres if len(self.centres) else self.centroids

    def theme_affinity(self, distribution: Floats, rows: Rows) -> Scores:
        """How well the theme of each course suits the distribution, from 0 to 1."""
        return np.concatenate([np.sqrt(distribution), _NONE]).take(self.course_themes.take(rows))

    def cluster_affinity(self, distribution: Floats, rows: Rows) -> Scores:
        """The same for its cluster. A course outside every cluster is judged by its theme."""
        roots = np.sqrt(distribution)
        return np.concatenate([self.cluster_profiles @ roots, roots, _NONE]).take(self._homes.take(rows))

    @cached_property
    def _homes(self) -> Rows:
        """Each course's cluster, or else its theme numbered after the clusters, or else -1."""
        by_topic = np.where(self.course_themes < 0, -1, self.course_themes + len(self.cluster_profiles))
        return np.where(self.course_clusters < 0, by_topic, self.course_clusters)


def distributions(vectors: Floats, centroids: Floats) -> Floats:
    weights = np.exp(vectors @ centroids.T / np.float32(_TEMPERATURE))
    return weights / weights.sum(axis=-1, keepdims=True)
