"""A matrix of raw named features, and the lists of signals that fill it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from search_core.ragged import Rows, Scores
from search_core.settings import Ranking
from search_core.vectors import Floats

Context = TypeVar("Context")


@dataclass(frozen=True, eq=False)
class Feature:
    #: What a refresh stores its learned factor under.
    name: str
    #: The name of the setting in [ranking] that weighs it, or a fixed weight.
    weight: str | float
    #: The part of an explanation that it adds to.
    part: str
    #: Whether a refresh may scale its weight.
    learnable: bool = False

    def weight_in(self, ranking: Ranking) -> float:
        return getattr(ranking, self.weight) if isinstance(self.weight, str) else self.weight


@dataclass(frozen=True)
class FeatureMatrix:
    """A feature that does not apply to a query is absent, which counts as 0 for every course."""

    rows: Rows
    features: tuple[Feature, ...]
    #: A line for each feature, and in it a value for each of `rows`.
    values: Floats

    @classmethod
    def of(cls, rows: Rows, values: Mapping[Feature, Scores]) -> "FeatureMatrix":
        return cls(rows, tuple(values), np.array(list(values.values()), np.float32).reshape(len(values), len(rows)))

    @classmethod
    def stacked(cls, matrices: Sequence["FeatureMatrix"]) -> "FeatureMatrix":
        """The courses of one after those of another, with the features of all."""
        features = dict.fromkeys(feature for matrix in matrices for feature in matrix.features)
        values = {one: np.concatenate([matrix.column(one.name) for matrix in matrices]) for one in features}
        return cls.of(np.concatenate([matrix.rows for matrix in matrices]), values)

    def column(self, name: str) -> Scores:
        for line, feature in enumerate(self.features):
            if feature.name == name:
                return self.values[line]
        return np.zeros(len(self.rows), np.float32)

    def having(self, values: Mapping[Feature, Scores]) -> "FeatureMatrix":
        if not values:
            return self
        added = np.array(list(values.values()), np.float32)
        return FeatureMatrix(self.rows, (*self.features, *values), np.concatenate([self.values, added]))

    def joined_by(self, rows: Rows) -> "FeatureMatrix":
        """In the order of rows. Those that it lacked have 0 for every feature."""
        joined = FeatureMatrix.stacked([self, FeatureMatrix.of(np.setdiff1d(rows, self.rows), {})])
        return joined.take(joined.rows.argsort())

    def take(self, positions: Rows) -> "FeatureMatrix":
        return FeatureMatrix(self.rows[positions], self.features, self.values.take(positions, axis=1))


class Signals(Generic[Context]):
    """A signal is a function from a context to one value for each course in it, or to None where it does not apply."""

    def __init__(self) -> None:
        self.functions: dict[Feature, Callable[[Context], Scores | None]] = {}

    def add(
        self, weight: str | float, *, part: str = "", learnable: bool = True
    ) -> Callable[[Callable[[Context], Scores | None]], Callable[[Context], Scores | None]]:
        """Its feature is named after the function. Its part is named after its setting, unless another is given."""

        def register(function: Callable[[Context], Scores | None]) -> Callable[[Context], Scores | None]:
            self.functions[Feature(function.__name__, weight, part or str(weight), learnable)] = function
            return function

        return register

    def compute(
        self, context: Context, ranking: Ranking, known: dict[Feature, Scores | None] | None = None
    ) -> dict[Feature, Scores]:
        """A signal with a weight of 0 is not run. Nor is one whose values are `known`, and the others become so."""
        found, known = {}, {} if known is None else known
        for feature, function in self.functions.items():
            if feature.weight_in(ranking):
                if feature not in known:
                    known[feature] = function(context)
                if (values := known[feature]) is not None:
                    found[feature] = values
        return found
