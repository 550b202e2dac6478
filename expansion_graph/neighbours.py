"""Each keyword's best expansions, worked out at index time so that serving needs no model."""

import numpy as np
from numpy.typing import NDArray

from expansion_graph.sage import LinkPredictor
from search_core.ragged import Rows, distinct
from search_core.vectors import Floats

WIDTH = 12
_NEAREST = 24
_MIN_PROBABILITY = 0.8
_SEEN_BONUS = 0.25
_CHUNK = 1024


def predict_neighbours(model: LinkPredictor, vectors: Floats, edges: Rows, wanted: Rows) -> NDArray[np.int32]:
    """For each `wanted` keyword, the model judges its edges, and links to the keywords nearest to it in meaning."""
    size, linked = len(vectors), distinct(edges.ravel())
    count = min(_NEAREST, len(linked) - 1)
    targets = vectors[linked]
    nearest = [
        linked[np.argpartition(-vectors[chunk] @ targets.T, count)[:, :count]]
        for chunk in np.array_split(wanted, 1 + len(wanted) // _CHUNK)
    ]
    seen = np.concatenate([edges, edges[::-1]], axis=1)
    seen = seen[:, np.isin(seen[0], wanted)]
    seen_keys = seen[0] * size + seen[1]
    keys = distinct(seen_keys, wanted.repeat(count) * size + np.concatenate(nearest).ravel())
    keys = keys[keys % (size + 1) > 0]
    pairs = np.stack(np.divmod(keys, size))

    probabilities = model.probabilities(vectors, edges, pairs)
    # Most likely links are near certain, so closeness in meaning orders them, with a lead for those seen.
    chunks = np.array_split(pairs, 1 + pairs.shape[1] // (32 * _CHUNK), axis=1)
    merit = probabilities * np.concatenate([np.einsum("ij,ij->i", vectors[a], vectors[b]) for a, b in chunks])
    merit += _SEEN_BONUS * np.isin(keys, seen_keys)
    likely = np.flatnonzero(probabilities >= _MIN_PROBABILITY)
    sources, others = pairs[:, likely[np.lexsort((-merit[likely], pairs[0, likely]))]]
    ranks = np.arange(len(sources)) - sources.searchsorted(sources)
    neighbours = np.full((size, WIDTH), -1, np.int32)
    neighbours[sources[ranks < WIDTH], ranks[ranks < WIDTH]] = others[ranks < WIDTH]
    return neighbours[wanted]
