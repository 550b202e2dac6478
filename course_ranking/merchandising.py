"""What the operator's pins, boosts and rules that hide do to the matches of one query."""

from collections.abc import Sequence

import numpy as np

from course_ranking.features import Feature, FeatureMatrix
from search_core.caching import cached_method
from search_core.ragged import Rows
from search_core.rules import MAX_BOOST, Rule
from search_core.view import CatalogueView
from search_core.visibility import Mask, acted_on, rows_of

#: The weight is more than all other parts of a score can add up to with sane settings, so pins keep their order.
PINNED = Feature("pinned", 100.0, "pinned")
_BOOSTED = Feature("boosted", 1.0, "boost")
#: Each takes a byte for every course.
_CACHED_MASKS = 256


class Merchandising:
    """Each method takes the rules that hold for the query."""

    def __init__(self, view: CatalogueView) -> None:
        self._view = view
        self._named = cached_method(self._new_named, _CACHED_MASKS)

    def visible(self, rules: Sequence[Rule]) -> Mask:
        hiding = tuple(rule for rule in rules if rule.action == "hide")
        return self._view.visible & ~self._named(hiding) if hiding else self._view.visible

    def applied(self, matrix: FeatureMatrix, rules: Sequence[Rule]) -> FeatureMatrix:
        if pins := [rule for rule in rules if rule.action == "pin"]:
            matrix = with_pins(matrix, self._pinned(pins, matrix.rows, self.visible(rules)))
        if boosts := [rule.by * self._named((rule,))[matrix.rows] for rule in rules if rule.action == "boost"]:
            matrix = matrix.having({_BOOSTED: np.clip(np.sum(boosts, axis=0), -MAX_BOOST, MAX_BOOST)})
        return matrix

    def _pinned(self, pins: Sequence[Rule], matches: Rows, visible: Mask) -> Rows:
        """A pin for every query leads only where its course matches, or it would head every search."""
        pinned: list[int] = []
        for rule in pins:
            rows = rows_of(self._view.bundle, rule.courses)
            pinned += rows[visible[rows] if rule.condition else np.isin(rows, matches)].tolist()
        return np.array(list(dict.fromkeys(pinned)), np.int64)

    def _new_named(self, rules: tuple[Rule, ...]) -> Mask:
        return acted_on(self._view.bundle, rules)


def with_pins(matrix: FeatureMatrix, pins: Rows) -> FeatureMatrix:
    """Pinned courses come first, in their order. One that does not match joins the others."""
    if not len(pins):
        return matrix
    matrix = matrix.joined_by(pins)
    places = np.zeros(len(matrix.rows), np.float32)
    places[matrix.rows.searchsorted(pins)] = np.arange(len(pins), 0, -1)
    return matrix.having({PINNED: places})
