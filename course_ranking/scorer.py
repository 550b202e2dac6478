"""Raw features to scores, and to the parts that explain them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from course_ranking.features import Feature, FeatureMatrix
from search_core.ragged import Rows, Scores
from search_core.settings import Ranking

#: By the name of a feature, what `scripts/train` found that its default weight should be multiplied by.
FACTORS_FILE = Path(__file__).with_name("factors.json")
TRAINED_FACTORS = msgspec.json.decode(FACTORS_FILE.read_bytes(), type=dict[str, float])


@dataclass(frozen=True)
class ScoredCourses:
    matrix: FeatureMatrix
    #: One for each of the matrix's features.
    weights: Scores
    #: In standard deviations of chance similarity.
    scores: Scores

    @property
    def rows(self) -> Rows:
        return self.matrix.rows

    def parts(self) -> dict[str, Scores]:
        """They add up to the scores."""
        parts: dict[str, Scores] = {}
        for feature, weight, values in zip(self.matrix.features, self.weights, self.matrix.values, strict=True):
            if weight:
                parts[feature.part] = parts.get(feature.part, 0) + weight * values
        return parts

    def take(self, positions: Rows) -> "ScoredCourses":
        return ScoredCourses(self.matrix.take(positions), self.weights, self.scores[positions])


@dataclass(frozen=True)
class Scorer:
    """A weighted sum. Each weight is the operator's, times the factor that training has found for the feature."""

    ranking: Ranking
    factors: Mapping[str, float]
    #: By the features of a matrix, of which searches make few combinations.
    _weights: dict[tuple[Feature, ...], Scores] = field(default_factory=dict, init=False)

    def weight(self, feature: Feature) -> float:
        return feature.weight_in(self.ranking) * self.factors.get(feature.name, 1)

    def score(self, matrix: FeatureMatrix) -> ScoredCourses:
        if (weights := self._weights.get(matrix.features)) is None:
            weights = np.array(list(map(self.weight, matrix.features)), np.float32)
            self._weights[matrix.features] = weights
        # Not a BLAS product, whose rounding depends on a course's position and would split ties.
        return ScoredCourses(matrix, weights, (weights[:, None] * matrix.values).sum(axis=0))
