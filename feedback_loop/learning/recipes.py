"""How long and how fast an adapter is trained."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Recipe:
    rate: float
    #: More passes over the examples would learn them by heart.
    epochs: int
    #: Bounds the time that training takes on a processor, however many examples there are.
    max_examples: int
    rank: int = 8
    #: For a query encoder, the cost of moving a query's similarity to any course by one deviation. It protects the
    #: thresholds, the ungraded courses, and other kinds of text.
    anchor: float = 0

    def order(self, count: int) -> list[int]:
        """The positions of the examples to train on, one pass after another."""
        chance = np.random.default_rng(0)
        return np.concatenate([chance.permutation(count) for _ in range(self.epochs)])[: self.max_examples].tolist()
