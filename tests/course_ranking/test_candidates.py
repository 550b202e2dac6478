"""The query's cosines to the four courses are 1, 0.6, 0.8 and 0. The threshold is 0.85, and 0.75 with other support."""

import numpy as np
import pytest

from course_ranking.candidates import find_candidates
from es_plugin.engine import Retrieval
from query_rewriter.expansion import ExpandedCourses
from search_core.analysis import code_key
from search_core.settings import Ranking


@pytest.fixture
def find(bundle):
    def find(clause, bm25=None, *, complete=(), near=(), nearby=None, hidden=(), **ranking):
        best, scores = np.int64(list(bm25 or {})), np.float32(list((bm25 or {}).values()))
        found = Retrieval(best, scores, np.int64(complete), np.int64(near), nearby and np.int64(nearby))
        return find_candidates(clause, found, ~np.isin(np.arange(4), hidden), bundle, Ranking(**ranking))

    return find


def matching(candidates):
    return candidates.rows[candidates.matches].tolist()


def test_all_the_words_match_however_low_their_score(find, clause):
    found = find(clause(vector=None), {0: 10, 3: 1}, complete=[3])
    assert matching(found) == [0, 3]
    assert found.has_all_words.tolist() == [False, True]


def test_some_of_the_words_match_with_half_the_best_score(find, clause):
    found = find(clause(vector=None), {2: 10, 0: 5, 1: 4})
    assert (found.rows.tolist(), matching(found)) == ([0, 1, 2], [0, 2])
    assert found.bm25 == pytest.approx([0.5, 0.4, 1])


def test_a_hidden_course_is_no_candidate_and_sets_no_scale(find, clause):
    found = find(clause(), {0: 100, 1: 4}, complete=[0], near=[0], hidden=[0, 2])
    assert (matching(found), found.bm25.tolist()) == ([1], [1])


def test_a_typed_code_matches_with_no_word(find, clause):
    assert matching(find(clause(vector=None, codes=(code_key("MUS 101"),)))) == [1]


def test_few_matches_are_joined_by_courses_just_short_of_the_threshold(find, clause):
    assert matching(find(clause(), near=[0])) == [0, 2]
    assert matching(find(clause(), near=[0], strictness=1)) == [0]


def test_those_come_from_the_courses_that_the_engine_names_if_it_does(find, clause):
    assert matching(find(clause(), near=[0], nearby=[0, 1, 2])) == [0, 2]
    assert matching(find(clause(), near=[0], nearby=[0, 1])) == [0]


@pytest.mark.parametrize("options", [{"has_known_word": False}, {"required": True}])
def test_nonsense_and_required_words_get_no_such_help(find, clause, options):
    assert matching(find(clause(**options))) == []


def test_a_weak_match_by_words_counts_if_its_meaning_is_close(find, clause):
    found = find(clause(required=True), {3: 10, 2: 1, 1: 1})
    assert matching(found) == [2, 3]
    assert found.opening_similarity == pytest.approx([0.6, 0, 0], abs=0.01)
    assert found.best_similarity == pytest.approx([0.6, 0.8, 0], abs=0.01)


def test_expansion_makes_a_candidate_but_alone_no_match(find, clause):
    expanded = ExpandedCourses((), np.array([0, 3]), np.float32([1, 1]))
    found = find(clause(expanded=expanded), near=[0])
    assert (found.rows[found.only_expanded].tolist(), matching(found)) == ([3], [0, 2])
    assert find(clause(expanded=expanded, required=True)).rows.tolist() == []
