import shutil

import numpy as np
import pytest

from search_core.ragged import starts_of
from search_core.sketches import Sketches
from search_core.vectors import Vectors, cosines, quantize, unit, write_vectors


def texts(count, width, shared, seed):
    """Vectors about some subjects, with a `shared` part and numbers of unequal size, as a model's have."""
    model, rng = np.random.default_rng(0), np.random.default_rng(seed)
    subjects, common = model.normal(size=(200, width)), model.normal(size=width)
    sizes = 1 + 2 * (np.arange(width) < 3)
    own = (subjects[rng.integers(200, size=count)] + rng.normal(size=(count, width))) * sizes
    return quantize(unit(own) + shared * rng.uniform(0.8, 1.2, (count, 1)) * unit(common))


def written(passages, folder):
    write_vectors(passages[::2], passages, starts_of([2] * (len(passages) // 2)), folder)
    return Vectors(folder)


def scanned(vectors, query, threshold):
    return set(vectors.owners[cosines(query, vectors.passages) >= threshold].tolist())


@pytest.mark.parametrize(
    ("width", "shared", "shared_by_queries"), [(384, 1.7, 1.7), (384, 1.7, 0.5), (384, 0, 0), (100, 1, 1), (768, 3, 3)]
)
def test_sketches_find_nearly_all_that_a_scan_does_and_nothing_else(tmp_path, width, shared, shared_by_queries):
    vectors, found, wanted = written(texts(9002, width, shared, 1), tmp_path), 0, 0
    sketches = Sketches.read(tmp_path)
    for query in texts(60, width, shared_by_queries, 2):
        for nearest in (40, 20):
            threshold = float(np.sort(cosines(query, vectors.passages))[-nearest])
            near, expected = vectors.within(query, threshold).tolist(), scanned(vectors, query, threshold)
            assert near == sorted(set(near) & expected)
            found, wanted = found + len(near), wanted + len(expected)
        assert len(sketches.shortlist(sketches.compare(query), threshold)) < len(vectors.passages) / 4
    assert found >= 0.995 * wanted


@pytest.mark.parametrize("threshold", [-1, 0, 0.99, 1.5])
@pytest.mark.parametrize("are_alike", [False, True])
def test_extreme_thresholds_and_vectors_are_answered_as_a_scan_would(tmp_path, threshold, are_alike):
    passages = texts(9002, 64, 1, 1)
    vectors = written(passages[:1].repeat(9002, axis=0) if are_alike else passages, tmp_path)
    for query in (passages[0], -passages[0], np.zeros(64, np.int8)):
        assert set(vectors.within(query, threshold).tolist()) == scanned(vectors, query, threshold)


def test_a_small_catalogue_has_no_sketches(tmp_path):
    written(texts(2000, 64, 1, 1), tmp_path)
    assert not Sketches.exists(tmp_path)


def test_an_earlier_bundle_is_scanned_exactly(tmp_path):
    written(texts(9002, 64, 1, 1), tmp_path)
    shutil.rmtree(tmp_path / Sketches.FOLDER)
    vectors, query = Vectors(tmp_path), texts(1, 64, 1, 2)[0]
    assert set(vectors.within(query, 0.7).tolist()) == scanned(vectors, query, 0.7) != set()


def test_the_same_vectors_give_the_same_sketches():
    first, second = (Sketches.of(texts(500, 64, 1, 1)) for _ in range(2))
    assert np.array_equal(first.sides, second.sides)
