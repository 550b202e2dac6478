"""The fusion weights, as factors on the operator's own: a ridge regression of grades on the parts of a score."""

from collections.abc import Sequence

import numpy as np

from feedback_loop.learning.examples import Example

#: The weights behind each part.
_WEIGHTS = {
    **{name: (name,) for name in ("words", "meaning", "title_meaning", "neighbours", "keywords", "entities")},
    **{name: (name,) for name in ("topic", "cluster", "preferences")},
    "prior": ("popularity", "rating", "availability"),
}
#: The standard deviation of a factor before any evidence, and the variance of a grade that no weight explains.
_DOUBT, _UNEXPLAINED = 0.5, 0.6
_LIMITS = (0.2, 5)


def learn_factors(examples: Sequence[Example], slope: float, earlier: dict[str, float]) -> dict[str, float]:
    """The examples' scores were made with the `earlier` factors."""
    squares, products = np.eye(len(_WEIGHTS)) / _DOUBT**2, np.zeros(len(_WEIGHTS))
    for example in examples:
        matches = example.candidates.matches.take(example.judged)
        parts = slope * np.array([matches.parts.get(name, np.zeros(len(matches.rows))) for name in _WEIGHTS])
        trust = 1 / (_UNEXPLAINED + 1 / example.precisions)
        parts -= np.average(parts, axis=1, weights=trust, keepdims=True)
        squares += (parts * trust) @ parts.T
        products += (parts * trust) @ example.surprises
    changes = 1 + np.linalg.solve(squares, products)
    return {
        name: round(float(np.clip(earlier.get(name, 1) * change, *_LIMITS)), 3)
        for names, change in zip(_WEIGHTS.values(), changes, strict=True)
        for name in names
    }
