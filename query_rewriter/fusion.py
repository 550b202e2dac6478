"""What an engine retrieved to the match set, with a score for each course. It depends on the text alone."""

from dataclasses import dataclass

import numpy as np

from es_plugin.engine import DEPTH, Probe, Retrieval
from search_core.analysis import fold
from search_core.bundle import Bundle
from search_core.ragged import Rows, Scores
from search_core.rewrite import Rewrite
from search_core.settings import Ranking
from search_core.vectors import Vector, cosines, quantize, unit

_TAG_WEIGHT = 0.15
#: A course's opening says what it is about; a later passage may be an aside.
_OPENING_SHARE = 0.4
_NEIGHBOURS = 6
_CODE_BONUS = 20.0
#: A course with only some of the words must come this near to the best BM25 score, or to the threshold.
_PARTIAL_SHARE = 0.5
_PARTIAL_DEVIATIONS = 1.0


@dataclass(frozen=True)
class Matches:
    rows: Rows
    #: Named parts of each row's score, in standard deviations of chance similarity.
    parts: dict[str, Scores]

    @property
    def scores(self) -> Scores:
        return sum(self.parts.values(), np.zeros(len(self.rows), np.float32))

    def take(self, positions: Rows) -> "Matches":
        return Matches(self.rows[positions], {name: part[positions] for name, part in self.parts.items()})


def probe_for(rewrite: Rewrite, vector: Vector | None, bundle: Bundle, ranking: Ranking) -> Probe:
    calibration = bundle.manifest.calibration
    has_known_word = any(
        bundle.vocabulary.is_word(fold(choice.text)) for slot in rewrite.slots for choice in slot.alternatives
    )
    threshold = calibration.threshold if has_known_word else calibration.nonsense_threshold
    weights = {"title": ranking.title_words, "body": 1.0, "tags": _TAG_WEIGHT}
    return Probe(rewrite, weights, vector, threshold + ranking.strictness * calibration.cosine_spread)


def fuse(probe: Probe, found: Retrieval, bundle: Bundle, ranking: Ranking, prior: Scores) -> Matches:
    named = np.array([row for code in probe.rewrite.codes for row in bundle.columns.codes[code]], np.int64)
    certain = np.concatenate([found.complete, found.near, named])
    rows = np.unique(np.concatenate([certain, found.best]))
    if not len(rows):
        return Matches(rows, {})
    at_best = rows.searchsorted(found.best)
    matched = np.zeros(len(rows), np.bool_)
    matched[rows.searchsorted(certain)] = True
    parts = {"words": np.zeros(len(rows), np.float32), "prior": prior[rows]}

    if len(found.best):
        top, floor = found.scores[0], found.scores[-1] if len(found.best) == DEPTH else 0
        parts["words"][at_best] = ranking.words * (found.scores - floor) / max(top - floor, 1e-6)
        matched[at_best] |= found.scores >= _PARTIAL_SHARE * top
    if len(named):
        parts["code"] = np.isin(rows, named).astype(np.float32) * _CODE_BONUS

    if probe.vector is not None:
        calibration = bundle.manifest.calibration

        def deviations(similarity: Scores) -> Scores:
            return (similarity - calibration.cosine_mean) / calibration.cosine_spread

        opening, closest = bundle.vectors.passage_similarity(probe.vector, rows)
        matched |= closest >= probe.threshold - _PARTIAL_DEVIATIONS * calibration.cosine_spread
        parts["meaning"] = ranking.meaning * deviations(closest + _OPENING_SHARE * (opening - closest))
        parts["title_meaning"] = ranking.title_meaning * deviations(bundle.vectors.title_similarity(probe.vector, rows))
        if ranking.neighbours:
            likeness = _likeness_to_best(Matches(rows, parts), bundle)
            parts["neighbours"] = ranking.neighbours * deviations(likeness)
    return Matches(rows, parts).take(np.flatnonzero(matched))


def _likeness_to_best(matches: Matches, bundle: Bundle) -> Scores:
    """The cosine of each course to the best few, which say more about the subject than a short query does.

    A clear winner outweighs the others, so that runners-up cannot lift each other past it.
    """
    scores = matches.scores
    best = np.argsort(-scores, kind="stable")[:_NEIGHBOURS]
    openings = bundle.vectors.openings(matches.rows)
    weights = np.exp(scores[best] - scores[best[0]])
    return cosines(quantize((weights[:, None] * unit(openings[best])).sum(axis=0)), openings)
