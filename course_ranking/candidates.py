"""The courses worth scoring for one clause, and which of them match it. No score has a say in that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from course_ranking.retrieval import similarity_threshold
from es_plugin.engine import DEPTH, NO_ROWS, Retrieval
from query_rewriter.enrichment import EnrichedClause
from search_core.bundle import Bundle
from search_core.manifest import MIN_DEVIATIONS
from search_core.ragged import Rows, Scores, among, distinct
from search_core.settings import Ranking
from search_core.visibility import Mask

#: With fewer matches than a few pages, so many of the nearest courses are considered too.
_FEW = 40
#: A course with only some of the words matches with this share of the best BM25 score. Half lets in one that lacks a
#: common word of the query, and keeps out one that lacks its rarest.
_PARTIAL_BM25 = 0.5
#: A course that words or expansion already speak for may be this many deviations short of the similarity threshold.
_PARTIAL_DEVIATIONS = 1.0
#: By chance alone, about one course in a thousand is this many deviations near.
_CLOSE_ACROSS_LANGUAGES = 3.0


@dataclass(frozen=True)
class Candidates:
    """Each array has an entry for each of `rows`. Those that do not match still shape the scores of those that do."""

    #: In ascending order.
    rows: Rows
    matches: Mask
    has_all_words: Mask
    #: Found by neither words nor meaning, but only through an expansion.
    only_expanded: Mask
    #: From 0 for the last that the engine returned, and for any that it did not, to 1 for the best.
    bm25: Scores
    #: The query's cosine to the course's opening, and to its closest passage. None for a clause with no vector.
    opening_similarity: Scores | None = None
    best_similarity: Scores | None = None


def find_candidates(
    clause: EnrichedClause, found: Retrieval, allowed: Mask, bundle: Bundle, ranking: Ranking, named: Rows = NO_ROWS
) -> Candidates:
    """A course that is not `allowed` is no candidate, and is never the best that others are measured by.

    Those that the query has `named` by their title always match.
    """
    codes = (*clause.clause.codes, *clause.clause.longer_codes)
    certain = distinct(found.complete, found.near, rows_with_codes(codes, bundle), named)
    certain = distinct(certain, _across_languages(clause, allowed, ranking))
    certain = certain[allowed[certain]]
    if len(certain) < _FEW:
        certain = distinct(certain, _nearest(clause, found, allowed, bundle, ranking))
    best, scores = found.best[allowed[found.best]], found.scores[allowed[found.best]]
    retrieved = distinct(certain, best)
    rows = distinct(retrieved, _from_expansion(clause, allowed))

    matches, bm25 = among(rows, certain), np.zeros(len(rows), np.float32)
    if len(best):
        at, floor = rows.searchsorted(best), found.scores[-1] if len(found.best) == DEPTH else 0
        bm25[at] = (scores - floor) / max(scores[0] - floor, 1e-6)
        matches[at] |= scores >= _PARTIAL_BM25 * scores[0]

    opening = closest = None
    if clause.vector is not None and len(rows):
        calibration = bundle.manifest.calibration
        opening, closest = bundle.vectors.passage_similarity(clause.vector, rows)
        threshold = similarity_threshold(clause, calibration, ranking)
        matches |= closest >= threshold - _PARTIAL_DEVIATIONS * calibration.cosine_spread
    return Candidates(
        rows, matches, among(rows, np.sort(found.complete)), ~among(rows, retrieved), bm25, opening, closest
    )


def rows_with_codes(codes: Sequence[str], bundle: Bundle) -> Rows:
    return np.array([row for code in codes for row in bundle.columns.codes[code]], np.int64)


def _nearest(clause: EnrichedClause, found: Retrieval, allowed: Mask, bundle: Bundle, ranking: Ranking) -> Rows:
    """Those that fall a little short of the threshold, and are still well above chance."""
    calibration = bundle.manifest.calibration
    reach = max(calibration.threshold - _PARTIAL_DEVIATIONS * calibration.cosine_spread, calibration.floor)
    if clause.vector is None or not clause.has_known_word or _is_strict(clause) or reach >= calibration.threshold:
        return NO_ROWS
    reach += ranking.strictness * calibration.cosine_spread
    nearby = found.nearby
    rows = bundle.vectors.within(clause.vector, reach, allowed) if nearby is None else nearby[allowed[nearby]]
    closest = bundle.vectors.passage_similarity(clause.vector, rows)[1]
    order = np.argsort(-closest, kind="stable")[:_FEW]
    return rows[order[closest[order] >= reach]]


def _across_languages(clause: EnrichedClause, allowed: Mask, ranking: Ranking) -> Rows:
    """Those that the multilingual model finds close, and if they are few, the next few that are well above chance."""
    if clause.multilingual is None or _is_strict(clause):
        return NO_ROWS
    deviations = clause.multilingual - ranking.strictness
    rows = np.flatnonzero(allowed & (deviations >= MIN_DEVIATIONS))
    rows = rows[np.argsort(-deviations[rows], kind="stable")]
    return rows[: max(int((deviations[rows] >= _CLOSE_ACROSS_LANGUAGES).sum()), _FEW)]


def _from_expansion(clause: EnrichedClause, allowed: Mask) -> Rows:
    """The courses that expansion credits most."""
    if clause.expanded is None or _is_strict(clause):
        return NO_ROWS
    rows = clause.expanded.rows[np.argsort(-clause.expanded.credits, kind="stable")]
    return rows[allowed[rows]][:DEPTH]


def _is_strict(clause: EnrichedClause) -> bool:
    """Only the engine knows whether a course has a required word."""
    return any(slot.required for slot in clause.clause.slots)
