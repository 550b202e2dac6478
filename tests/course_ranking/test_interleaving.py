import numpy as np
import pytest

from course_ranking.interleaving import DEPTH, draft, is_swapped, tosses


def test_a_course_that_both_pick_is_nobodys():
    placed, pairs = draft("abcde", "acbxe")
    assert "".join(placed) == "abcdxe"
    assert [pair.place for pair in pairs] == [1, 3]


def test_the_stake_grows_with_the_disagreement():
    (near,), (far, *_) = draft("ab", "ba")[1], draft("abcdef", "fbcdea")[1]
    assert 0 < near.stake < far.stake


@pytest.mark.parametrize("seed", range(20))
def test_every_beginning_is_made_of_the_two_rankings_beginnings(seed):
    chance = np.random.default_rng(seed)
    served, challenger = (chance.permutation(16)[: chance.integers(17)].tolist() for _ in range(2))
    placed, pairs = draft(served, challenger)
    assert len(set(placed)) == len(placed) == min(DEPTH, len({*served, *challenger}))
    beginnings = [{*served[:own], *challenger[:other]} for own in range(17) for other in range(17)]
    assert all(set(placed[:end]) in beginnings for end in range(len(placed) + 1))
    assert all(placed[pair.place] in served and placed[pair.place + 1] in challenger for pair in pairs)
    assert all(pair.stake > 0 for pair in pairs)


def test_coins_are_fair_and_stay_with_a_learner():
    pair = draft("ab", "ba")[1][0]
    assert tosses("e", "Python ", "me") == tosses("e", "python", "me") != tosses("f", "python", "me")
    assert 450 < sum(is_swapped(pair, tosses("e", "python", f"learner {number}")) for number in range(1000)) < 550
    assert len({tosses("e", "python", "") for _ in range(20)}) == 20
