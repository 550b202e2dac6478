"""Guarantees about the order. Each is one more feature with a fixed weight, so that an explanation still adds up."""

from collections.abc import Sequence

import numpy as np

from course_ranking.candidates import Candidates
from course_ranking.features import Feature, FeatureMatrix
from course_ranking.scorer import ScoredCourses
from es_plugin.engine import NO_ROWS
from search_core.ragged import Rows

#: It has no weight, and tells later stages which courses have all the typed words.
ALL_WORDS = Feature("all_words", 0.0, "words")
_EXPANSION_LIMIT = Feature("expansion_limit", 1.0, "expansion")
_ALTERNATIVE = Feature("alternative", 1.0, "alternative")
#: Below 0 for a course that only an experiment's challenger matches.
FOLLOWING = Feature("following", 1.0, "experiment")
#: A side of an OR that trails by more than this has only poor matches, which should not lead.
_MAX_ALTERNATIVE_OFFSET = 2.0
#: Enough to break a tie, and too little to show in an explanation.
_JUST_BELOW = 1e-3


def below_exact_matches(scored: ScoredCourses, candidates: Candidates) -> FeatureMatrix:
    """A course that only expansion found stays below every course that has all the typed words."""
    if not candidates.has_all_words.any() or not candidates.only_expanded.any():
        return scored.matrix
    excess = np.maximum(scored.scores - scored.scores[candidates.has_all_words].min() + _JUST_BELOW, 0)
    return scored.matrix.having({_EXPANSION_LIMIT: -excess * candidates.only_expanded})


def union(alternatives: Sequence[ScoredCourses]) -> FeatureMatrix:
    """The matches of the sides of an OR. The best of each side rank alike, and a course keeps its best score."""
    sides = [side for side in alternatives if len(side.rows)]
    if len(sides) <= 1:
        return sides[0].matrix if sides else FeatureMatrix.of(NO_ROWS, {})
    tops = np.array([side.scores.max() for side in sides])
    offsets = np.minimum(tops.max() - tops, _MAX_ALTERNATIVE_OFFSET).repeat([len(side.rows) for side in sides])
    joined = FeatureMatrix.stacked([side.matrix for side in sides]).having({_ALTERNATIVE: offsets})
    order = np.argsort(-(np.concatenate([side.scores for side in sides]) + offsets), kind="stable")
    _, firsts = np.unique(joined.rows[order], return_index=True)
    return joined.take(order[firsts])


def followed_by(scored: ScoredCourses, others: Rows) -> FeatureMatrix:
    """The others join the matches, below them all."""
    matrix = scored.matrix.joined_by(others)
    return matrix.having({FOLLOWING: (scored.scores.min(initial=0) - 1) * np.isin(matrix.rows, others)})
