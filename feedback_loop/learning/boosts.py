"""What to add to the scores of one text's courses, from what learners did with them.

A Gaussian process spreads the evidence to courses that are alike, so a good course that nobody scrolled to can rise.
"""

import numpy as np

from feedback_loop.learning.examples import Example
from search_core.bundle import Bundle

#: The variance of a grade that all of a text's courses share, that similar ones share, and that is a course's own.
_SHARED, _ALIKE, _OWN = 0.3, 0.6, 0.1
#: The fall in cosine over which likeness fades. It is wide, since one text's courses are all somewhat alike.
_REACH = 1.0
#: Shown courses span few scores, which makes a unit of score seem worth fewer grades than it is.
_CAUTION = 0.7
#: A smaller boost would hardly move a course, and is not worth storing.
_SMALLEST = 0.02


def learn_boosts(example: Example, slope: float, bundle: Bundle) -> dict[str, float]:
    results, judged = example.results, example.judged
    vectors = bundle.vectors.whole(results.matches.rows, bundle.knowledge.centre)
    kernel = _SHARED + _ALIKE * np.exp((vectors @ vectors.T - 1) / _REACH) + _OWN * np.eye(len(vectors))
    noisy = kernel[np.ix_(judged, judged)] + np.diag(1 / example.precisions)
    boosts = kernel[:, judged] @ np.linalg.solve(noisy, example.surprises) * _CAUTION / slope
    # The courses further down have no boost, and the usual candidate should keep its distance from them.
    boosts -= np.median(boosts)
    pairs = zip(results.ids, boosts.round(2).tolist(), strict=True)
    return {course: boost for course, boost in pairs if abs(boost) >= _SMALLEST}
