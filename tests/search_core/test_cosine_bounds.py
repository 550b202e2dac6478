"""A bound rules out most vectors, and never one that is near enough."""

import numpy as np
import pytest

from search_core.cosine_bounds import CosineBounds
from search_core.vectors import cosines, quantize


def spread(count, width):
    """Like a model's vectors, they vary most along a few directions."""
    return quantize(np.random.default_rng(0).normal(size=(count, width)) / np.arange(1, width + 1) ** 0.6)


@pytest.mark.parametrize(("count", "width"), [(1, 384), (40, 384), (2500, 384), (300, 16)])
def test_no_vector_that_reaches_the_cosine_is_ruled_out(count, width):
    vectors, queries = np.split(spread(count + 30, width), [count])
    bounds = CosineBounds(vectors)
    for query in (*queries, vectors[0]):
        nearness = cosines(query, vectors)
        for cosine in (0.5, float(nearness.max()), float(np.median(nearness))):
            assert set(np.flatnonzero(nearness >= cosine)) <= set(bounds.may_reach(query, cosine))


def test_most_vectors_are_ruled_out():
    vectors = spread(2500, 384)
    assert len(CosineBounds(vectors).may_reach(vectors[0], 0.8)) < 100


def test_an_empty_set_and_a_zero_query_are_no_errors():
    vectors = spread(5, 384)
    assert not len(CosineBounds(vectors[:0]).may_reach(vectors[0], 0.5))
    assert len(CosineBounds(vectors).may_reach(np.zeros(384, np.int8), 0.5)) == 5
