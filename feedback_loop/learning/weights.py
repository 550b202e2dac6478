"""The fusion weights, as factors on the operator's own: a ridge regression of grades on the parts of a score."""

from collections.abc import Sequence

import numpy as np

from course_ranking.signals import learnable_features
from feedback_loop.learning.examples import Example

#: The standard deviation of a factor before any evidence, and the variance of a grade that no weight explains.
_PRIOR_SPREAD, _UNEXPLAINED = 0.5, 0.6
#: Feedback may move a weight far, and may not switch its signal off.
_LIMITS = (0.2, 5)


def learn_factors(examples: Sequence[Example], slope: float, earlier: dict[str, float]) -> dict[str, float]:
    """The examples' scores were made with the `earlier` factors."""
    features = learnable_features()
    names = list(dict.fromkeys(feature.part for feature in features))
    squares, products = np.eye(len(names)) / _PRIOR_SPREAD**2, np.zeros(len(names))
    for example in examples:
        explained = example.results.matches.take(example.judged).parts()
        parts = slope * np.array([explained.get(name, np.zeros(len(example.judged))) for name in names])
        trust = 1 / (_UNEXPLAINED + 1 / example.precisions)
        parts -= np.average(parts, axis=1, weights=trust, keepdims=True)
        squares += (parts * trust) @ parts.T
        products += (parts * trust) @ example.surprises
    changes = dict(zip(names, 1 + np.linalg.solve(squares, products), strict=True))
    return {
        feature.name: round(float(np.clip(earlier.get(feature.name, 1) * changes[feature.part], *_LIMITS)), 3)
        for feature in features
    }
