"""The feature matrix, the scorer, and the constraints that act on its scores."""

import numpy as np
import pytest

from course_ranking.constraints import below_exact_matches, union
from course_ranking.features import Feature, FeatureMatrix, Signals
from course_ranking.merchandising import with_pins
from course_ranking.scorer import Scorer
from search_core.settings import Ranking

WORDS, RATING = Feature("bm25", "words", "words"), Feature("stars", "rating", "prior")
FIXED = Feature("bonus", 3.0, "prior")
SCORER = Scorer(Ranking(words=1), {})


def matrix(rows, values):
    return FeatureMatrix.of(np.array(rows, np.int64), values)


def scored(scores):
    return SCORER.score(matrix(list(scores), {WORDS: list(scores.values())}))


def scores_of(features):
    return dict(zip(features.rows.tolist(), SCORER.score(features).scores.tolist(), strict=True))


def test_stacked_matrices_count_an_absent_feature_as_zero():
    both = FeatureMatrix.stacked([matrix([7], {WORDS: [1]}), matrix([3, 4], {RATING: [2, 3]})])
    assert both.rows.tolist() == [7, 3, 4]
    assert [both.column(name).tolist() for name in ("bm25", "stars", "bonus")] == [[1, 0, 0], [0, 2, 3], [0, 0, 0]]


def test_a_signal_is_left_out_if_it_has_no_weight_or_does_not_apply():
    signals = Signals()

    @signals.add("words")
    def doubled(values):
        return 2 * values

    @signals.add("rating")
    def switched_off(_):
        pytest.fail("a signal with no weight was run")

    @signals.add("meaning")
    def inapplicable(_):
        return None

    [(feature, values)] = signals.compute(np.float32([1, 2]), Ranking(rating=0)).items()
    assert (feature.name, feature.part, values.tolist()) == ("doubled", "words", [2, 4])


def test_a_score_is_the_sum_of_values_times_settings_times_learned_factors():
    features = matrix([0, 1], {WORDS: [1, 0.5], RATING: [0, 1], FIXED: [1, 1]})
    result = Scorer(Ranking(words=2, rating=0.5), {"stars": 4, "retired": 9}).score(features)
    assert result.scores.tolist() == [5, 6]
    assert {name: part.tolist() for name, part in result.parts().items()} == {"words": [2, 1], "prior": [3, 5]}


def test_equal_features_tie_exactly_wherever_they_stand():
    values = np.random.default_rng(0).random(17)
    features = matrix(range(101), {Feature(str(n), 0.1 * n, ""): [value] * 101 for n, value in enumerate(values)})
    assert len(set(SCORER.score(features).scores.tolist())) == 1


def test_a_course_found_only_by_expansion_stays_below_those_with_all_the_words(candidates):
    before = scored({0: 5, 1: 2, 2: 9, 3: 1})
    after = scores_of(below_exact_matches(before, candidates(has_all_words=[0, 1], only_expanded=[2, 3])))
    assert 1.99 < after.pop(2) < 2
    assert after == {0: 5, 1: 2, 3: 1}
    assert scores_of(below_exact_matches(before, candidates(only_expanded=[2])))[2] == 9


def test_the_best_of_each_alternative_rank_alike_and_a_course_keeps_its_best_score():
    assert scores_of(union([scored({0: 5, 1: 1}), scored({2: 4, 1: 3}), scored({})])) == {0: 5, 1: 4, 2: 5}


def test_an_alternative_with_only_poor_matches_does_not_lead():
    assert scores_of(union([scored({0: 9}), scored({1: 1})])) == {0: 9, 1: 3}


def test_alternatives_that_find_nothing_give_nothing():
    assert scores_of(union([scored({}), scored({})])) == {}


def test_pins_come_first_in_their_order_though_they_do_not_match():
    scores = scores_of(with_pins(scored({0: 30, 1: 20, 2: 1}).matrix, np.array([3, 1])))
    assert sorted(scores, key=scores.get, reverse=True) == [3, 1, 0, 2]
