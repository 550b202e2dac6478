"""An engine with edited courses laid over its index. They are searched in our process, whichever engine it is."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from es_plugin.engine import DEPTH, NO_ROWS, Engine, EngineQuery, Retrieval, sought
from search_core.edits.layer import EditedBundle
from search_core.ragged import Rows, distinct
from search_core.rewrite import Alternative, Slot
from search_core.visibility import Mask

#: BM25's usual parameters, which every engine has.
_K1, _B = 1.2, 0.75

#: By row.
_Scores = dict[int, float]


class EditedEngine:
    def __init__(self, stored: Engine, bundle: EditedBundle, visible: Mask) -> None:
        self.stored: Engine = stored.stored if isinstance(stored, EditedEngine) else stored
        self._bundle = bundle
        self._visible = visible

    def retrieve(self, queries: Sequence[EngineQuery]) -> list[Retrieval]:
        return list(map(self._with_edited, queries, self.stored.retrieve(queries)))

    def _with_edited(self, query: EngineQuery, found: Retrieval) -> Retrieval:
        filled = [(slot, self._slot(slot, query.weights)) for slot in query.slots]
        totals: _Scores = defaultdict(float)
        for _, own in filled:
            for row, score in own.items():
                totals[row] += score
        required = [own for slot, own in filled if slot.required]
        allowed = set(totals).intersection(*required)
        complete = allowed.intersection(*(own for slot, own in filled if not slot.optional))
        near = NO_ROWS if query.vector is None else self._bundle.vectors.edited_within(query.vector, query.threshold)
        if required:
            near = _rows(allowed.intersection(near.tolist()))

        is_as_stored, edited = self._bundle.is_as_stored, self._shown(_rows(allowed))
        kept = is_as_stored.take(found.best)
        rows = np.concatenate([found.best[kept], edited])
        scores = np.concatenate([found.scores[kept], np.array([totals[row] for row in edited.tolist()], np.float32)])
        best = np.lexsort((rows, -scores))[:DEPTH]
        return replace(
            found,
            best=rows[best],
            scores=scores[best],
            complete=distinct(found.complete[is_as_stored.take(found.complete)], self._shown(_rows(complete))),
            near=distinct(found.near[is_as_stored.take(found.near)], self._shown(near)),
        )

    def _shown(self, rows: Rows) -> Rows:
        return rows[self._visible.take(rows)]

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
            weight, lengths = boost * rarity * (_K1 + 1), bundle.terms.lengths[field]
            per_term = _K1 * _B / (bundle.word_counts.lengths.get(field) or sum(lengths.values()) / len(lengths))
            for row, count in having.items():
                scores[row] += weight * count / (count + _K1 * (1 - _B) + per_term * lengths[row])
        return scores


def _rows(rows: set[int]) -> Rows:
    return np.fromiter(rows, np.int64, len(rows))
