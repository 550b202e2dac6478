"""An engine with edited courses laid over its index. They are searched in our process, whichever engine it is."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from es_plugin.engine import DEPTH, K1, NO_ROWS, B, Engine, EngineQuery, Retrieval, sought
from search_core.edits.layer import EditedBundle
from search_core.ragged import Rows, distinct
from search_core.rewrite import Alternative, Slot
from search_core.vectors import Vector
from search_core.visibility import Mask

#: By row.
_Scores = dict[int, float]


class EditedEngine:
    def __init__(self, stored: Engine, bundle: EditedBundle) -> None:
        self.stored: Engine = stored.stored if isinstance(stored, EditedEngine) else stored
        self._bundle = bundle

    def retrieve(self, queries: Sequence[EngineQuery]) -> list[Retrieval]:
        of_stored = [replace(query, visible=self._as_stored(query.visible)) for query in queries]
        return list(map(self._with_edited, queries, self.stored.retrieve(of_stored)))

    def nearest(self, vector: Vector, threshold: float, visible: Mask | None) -> Rows:
        edited = self._shown(self._bundle.vectors.edited_within(vector, threshold), visible)
        return distinct(self.stored.nearest(vector, threshold, self._as_stored(visible)), edited)

    def _with_edited(self, query: EngineQuery, found: Retrieval) -> Retrieval:
        filled = [(slot, self._slot(slot, query.weights)) for slot in query.slots]
        totals: _Scores = defaultdict(float)
        for _, own in filled:
            for row, score in own.items():
                totals[row] += score
        required = [own for slot, own in filled if slot.required]
        allowed = set(totals).intersection(*required)
        complete = allowed.intersection(*(own for slot, own in filled if not slot.optional))
        vectors = self._bundle.vectors
        near = NO_ROWS if query.vector is None else vectors.edited_within(query.vector, query.threshold)
        if required:
            near = _rows(allowed.intersection(near.tolist()))

        edited, complete_rows = self._shown(_rows(allowed), query.visible), self._shown(_rows(complete), query.visible)
        rows = np.concatenate([found.best, edited])
        scores = np.concatenate([found.scores, np.array([totals[row] for row in edited.tolist()], np.float32)])
        best = np.lexsort((rows, -scores))[:DEPTH]
        return Retrieval(
            rows[best],
            scores[best],
            distinct(found.complete, complete_rows),
            distinct(found.near, self._shown(near, query.visible)),
            None if found.nearby is None else distinct(found.nearby, self._shown(vectors.rows, query.visible)),
        )

    def _as_stored(self, visible: Mask | None) -> Mask:
        """Those of the engine's own rows that still count."""
        counting = self._bundle.is_as_stored if visible is None else self._bundle.is_as_stored & visible
        return counting[: self._bundle.manifest.courses]

    def _shown(self, rows: Rows, visible: Mask | None) -> Rows:
        return rows[(self._bundle.is_present if visible is None else visible).take(rows)]

    def _slot(self, slot: Slot, weights: dict[str, float]) -> _Scores:
        best, *others = (self._alternative(alternative, weights) for alternative in slot.alternatives)
        for other in others:
            best.update((row, score) for row, score in other.items() if score > best.get(row, 0))
        return best

    def _alternative(self, alternative: Alternative, weights: dict[str, float]) -> _Scores:
        bundle, scores = self._bundle, defaultdict[int, float](float)
        terms, boosts = sought(alternative, weights)
        for field, boost in boosts.items() if terms else ():
            if not (having := bundle.terms.having(field, terms)):
                continue
            counts = (bundle.word_counts.count(field, term) or len(having) for term in terms)
            rarity = sum(math.log(1 + (max(bundle.manifest.courses - n, 0) + 0.5) / (n + 0.5)) for n in counts)
            weight, lengths = boost * rarity * (K1 + 1), bundle.terms.lengths[field]
            per_term = K1 * B / (bundle.word_counts.lengths.get(field) or sum(lengths.values()) / len(lengths))
            for row, count in having.items():
                scores[row] += weight * count / (count + K1 * (1 - B) + per_term * lengths[row])
        return scores


def _rows(rows: set[int]) -> Rows:
    return np.fromiter(rows, np.int64, len(rows))
