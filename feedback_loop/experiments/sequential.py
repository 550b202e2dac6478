"""A test of whether a stream of credits leans one way, which stays valid however often it is looked at.

It is a test by betting (Waudby-Smith and Ramdas, 2024). Gamblers stake fixed shares of their wealth on each credit.
If the credits have a mean of 0 the game is fair, and by Ville's inequality the chance that their wealth ever grows
twentyfold is at most one in twenty.
"""

import math

import numpy as np

from search_core.experiment import Verdict

_SIGNIFICANCE = 0.05
#: Credits are in their own standard deviations, and cut off at so many, so that no bet can lose everything.
_LIMIT = 4.0
#: The best share to stake is the credits' mean. Most of the wealth goes on means that a few thousand searches show.
_STAKES = np.array([0.02, 0.035, 0.06, 0.1, 0.2])
_WEALTH = np.array([0.08, 0.12, 0.5, 0.2, 0.1])
#: A mean within this of 0 is no difference worth having. With simulated learners it is about 0.013 of nDCG@10.
_MARGIN = 0.03
#: The gamblers bet that the mean is above 0, below 0, above the lower margin and below the upper one.
_SIGNS, _OFFSETS = np.array([[1], [-1], [1], [-1]]), np.array([[0], [0], [_MARGIN], [_MARGIN]])


class SequentialTest:
    def __init__(self) -> None:
        self.verdict: Verdict = "running"
        self.p = 1.0
        self._wealth = np.tile(_WEALTH, (len(_SIGNS), 1))
        self._count, self._squares = 0, 0.0

    def standardised(self, credit: float) -> float:
        """Its scale takes in its own size and never its sign, so a fair coin stays fair."""
        spread = math.sqrt((self._squares + credit**2) / (self._count + 1))
        return spread and max(-_LIMIT, min(credit / spread, _LIMIT))

    def add(self, credit: float) -> None:
        self._wealth *= 1 + _STAKES * (_SIGNS * self.standardised(credit) + _OFFSETS)
        self._count, self._squares = self._count + 1, self._squares + credit**2
        better, worse, not_worse, not_better = self._wealth.sum(axis=1).tolist()
        self.p = min(self.p, 2 / (better + worse))
        if self.p <= _SIGNIFICANCE:
            self.verdict = "better" if better > worse else "worse"
        elif min(not_worse, not_better) * _SIGNIFICANCE >= 1:
            self.verdict = "no difference"
