"""Trains the scorer: a factor for the weight of each feature, so that preferred courses get the higher scores."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit

from course_ranking.signals import learnable_features
from feedback_loop.learning.examples import Example
from search_core.vectors import Array

#: Training may move a weight far, and may neither switch its signal off nor turn it over.
_LIMITS = (0.1, 8)
#: The log odds of a preference that a lead of 1 in score may be worth.
_SHARPNESS = (0.3, 5)


def learn_factors(examples: Sequence[Example], earlier: Mapping[str, float], caution: float) -> dict[str, float]:
    """The examples' scores were made with the `earlier` factors. `caution` holds the new ones near 1."""
    names = [feature.name for feature in learnable_features()]
    pairs = [_pairs(example, names, earlier) for example in examples]
    leads, others, preferences = map(np.concatenate, zip(*pairs, strict=True))

    # Fitted together with the factors, it would let them all grow, and the fixed weights rely on the scores' scale.
    usual = leads.sum(axis=1) + others
    sharpness = minimize_scalar(lambda one: preferences @ np.logaddexp(0, -one * usual), bounds=_SHARPNESS).x

    def loss(logarithms: Array) -> tuple[float, Array]:
        factors = np.exp(logarithms)
        margins = sharpness * (leads @ factors + others)
        value = preferences @ np.logaddexp(0, -margins) + caution * logarithms @ logarithms
        return value, 2 * caution * logarithms - sharpness * factors * ((preferences * expit(-margins)) @ leads)

    factors = np.exp(minimize(loss, np.zeros(len(names)), jac=True, bounds=[np.log(_LIMITS)] * len(names)).x)
    return dict(zip(names, factors.round(3).tolist(), strict=True))


def _pairs(example: Example, names: list[str], earlier: Mapping[str, float]) -> tuple[Array, Array, Array]:
    """For each pair: the preferred course's lead in each feature at factor 1, its lead in all else, a weight."""
    scored = example.results.matches.take(example.judged)
    weights = dict(zip((feature.name for feature in scored.matrix.features), scored.weights, strict=True))
    parts = np.array([weights.get(name, 0) * scored.matrix.column(name) for name in names], np.float64).T
    others = scored.scores - parts.sum(axis=1)
    parts /= [earlier.get(name, 1) for name in names]
    better, worse = (preferences := example.preferences).nonzero()
    return parts[better] - parts[worse], others[better] - others[worse], preferences[better, worse] / len(others)
