"""The votes here are simulated."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from concept_rl import policy as policies
from concept_rl.episode import WarmStart, expand
from concept_rl.policy import ExpanRL, train
from concept_rl.task import VectorGraph, make_task
from concept_rl.votes import Ballot, Tally
from search_core.vectors import unit

SIZE = 300


@pytest.fixture(scope="module")
def world():
    """Players want the concepts that have one trait, which no similarity to a course shows."""
    chance = np.random.default_rng(0)
    vectors = unit(chance.normal(size=(SIZE, 16)))
    graph, wanted = VectorGraph.of(vectors, chance.integers(SIZE, size=(2, 8 * SIZE))), vectors[:, 0] > 0

    def task(voted):
        concepts = chance.choice(SIZE, 15, replace=False)
        candidates = np.setdiff1d(graph.around(concepts)[0], concepts)
        return make_task(graph, concepts, candidates, {one: wanted[one] - 0.5 for one in candidates.tolist() if voted})

    return [task(True) for _ in range(8)], [task(False) for _ in range(8)], wanted


def test_untrained_it_is_the_warm_start_and_reaches_every_neighbour(world):
    task = world[1][0]
    odds = expand(task, WarmStart())
    assert np.isfinite(odds).all()
    assert expand(task, ExpanRL(16)) == pytest.approx(odds, abs=1e-4)


@pytest.mark.slow
def test_votes_teach_it_for_courses_that_have_none_and_training_repeats(world, monkeypatch):
    voted, unseen, wanted = world
    monkeypatch.setattr(policies, "_EPISODES", 10)
    first, again, other = (train(voted, seed).weights()["weigh.weight"] for seed in (1, 1, 2))
    assert np.array_equal(first, again) != np.array_equal(first, other)
    monkeypatch.setattr(policies, "_EPISODES", 300)
    trained = ExpanRL(16, train(voted).weights())
    before, after = (
        np.mean([average_precision_score(wanted[task.candidates], expand(task, one)) for task in unseen])
        for one in (WarmStart(), trained)
    )
    assert after > before + 0.1
    assert trained.weights()["to_keys.weight"].any()


def test_a_candidates_own_vote_is_no_part_of_its_measures():
    graph = VectorGraph.of(unit(np.random.default_rng(0).normal(size=(400, 8))), np.array([[0] * 399, range(1, 400)]))
    votes = {one: (-1) ** one for one in range(1, 400)}
    up, down = (make_task(graph, np.array([0]), np.arange(1, 400), votes | {1: own}).fixed[0] for own in (1, -1))
    assert up == pytest.approx(down, abs=0.3)


def test_an_impression_counts_as_a_flag_does_and_careless_players_count_little():
    careful = [Ballot(f"{n}", {"shown": False, "flagged": True, "split": n % 2 == 0}, 3, 0) for n in range(4)]
    careless = [Ballot(f"x{n}", {"shown": True}, 4, 5) for n in range(8)]
    rewards = Tally(careful + careful).rewards()
    assert (rewards["shown"], rewards["split"]) == (-rewards["flagged"], 0)
    assert rewards == pytest.approx(Tally(careful).rewards(), abs=0.02)
    assert Tally(careful + careless).reward("shown") > 0.5
