import numpy as np
import pytest

from indexer.matcher import train_matcher
from indexer.progress import Progress
from search_core.vectors import unit


@pytest.mark.parametrize("learnable", [True, False])
def test_the_matcher_is_kept_only_if_it_wins_on_held_out_courses(learnable):
    """The subject shows in four of the numbers, under noise in the rest, or else it is plain already."""
    chance = np.random.default_rng(0)
    subjects = np.arange(400) % 4
    noise = chance.normal(size=(400, 28)) * (0.4 if learnable else 0)
    vectors = unit(np.hstack([np.eye(4)[subjects], noise]))
    topics = chance.integers(4, size=3000)
    keyphrases = [(4 * chance.choice(100, 3, replace=False) + topic).tolist() for topic in topics]
    layer, check = train_matcher(vectors, keyphrases, topics, np.eye(4, dtype=np.float32), "cpu", Progress())
    assert check.kept == (check.after > check.before) == learnable
    assert np.array_equal(layer, np.eye(32)) != learnable
