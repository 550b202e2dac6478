import random
from itertools import permutations

import pytest

from learning_paths.solver import cost, shortest, unmet


def problem(seed, size=7):
    """Needs point anywhere, so there are cycles, and some have no teacher."""
    chance = random.Random(seed)

    def need():
        return set(chance.sample(range(1, size), chance.choice([0, 1, 1, 1, 2, 2, 2, 3])))

    return {one: [need() - {one} for _ in range(chance.randint(one == 0, 3))] for one in range(size)}


@pytest.mark.parametrize("limit", [3, 10])
def test_it_equals_brute_force(limit):
    for seed in range(60):
        needs = problem(seed)
        every = ([*order, 0] for length in range(min(limit, 7)) for order in permutations(range(1, 7), length))
        best = min(every, key=lambda steps: cost(needs, steps))
        found = shortest(needs, 0, {}, 60, limit)
        assert found.optimal
        assert cost(needs, found.steps) == cost(needs, best), seed
        assert (found.steps[-1], len(set(found.steps))) == (0, len(found.steps))


def test_two_documents_that_need_each_other_are_no_shortcut():
    needs = {0: [{1}], 1: [{2, 3}], 2: [{1}], 3: [{4}], 4: []}
    assert shortest(needs, 0, {}, 60).steps == [4, 3, 1, 0]


def test_flaws_settle_ties_and_never_add_a_step():
    needs = {0: [{1, 2, 3}, {2, 3, 4}], 1: [], 2: [], 3: [], 4: []}
    assert shortest(needs, 0, {2: 1, 3: 0.9}, 60).steps == [3, 0]


def test_out_of_time_the_best_so_far_comes_back_unproven():
    needs = {0: [{1}], 1: [{2}], 2: []}
    found = shortest(needs, 0, {}, 0)
    assert (found.steps, found.optimal, unmet(needs, found.steps)) == ([2, 1, 0], False, [])
