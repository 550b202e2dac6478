"""Each keyword's best expansions, worked out at index time so that serving needs no model."""

import numpy as np
from numpy.typing import NDArray

from expansion_graph.sage import LinkPredictor
from search_core.ragged import Rows
from search_core.vectors import Floats

WIDTH = 12
_NEAREST = 24
_MIN_PROBABILITY = 0.8
_SEEN_BONUS = 0.25
_CHUNK = 1024


def predict_neighbours(model: LinkPredictor, vectors: Floats, edges: Rows) -> NDArray[np.int32]:
    """The model judges each keyword's edges, and links to the keywords nearest to it in meaning."""
    size, linked = len(vectors), np.unique(edges)
    count = min(_NEAREST, len(linked) - 1)
    nearest = [
        linked[np.argpartition(-chunk @ vectors[linked].T, count)[:, :count]]
        for chunk in np.array_split(vectors, 1 + size // _CHUNK)
    ]
    pairs = np.concatenate([edges, edges[::-1], [np.arange(size).repeat(count), np.concatenate(nearest).ravel()]], 1)
    keys = np.unique(pairs[0] * size + pairs[1])
    keys = keys[keys % (size + 1) > 0]
    pairs = np.stack(np.divmod(keys, size))

    probabilities = model.probabilities(vectors, edges, pairs)
    # Most likely links are near certain, so closeness in meaning orders them, with a lead for those seen.
    chunks = np.array_split(pairs, 1 + pairs.shape[1] // (32 * _CHUNK), axis=1)
    merit = probabilities * np.concatenate([np.einsum("ij,ij->i", vectors[a], vectors[b]) for a, b in chunks])
    merit += _SEEN_BONUS * np.isin(keys, np.concatenate([edges[0] * size + edges[1], edges[1] * size + edges[0]]))
    likely = np.flatnonzero(probabilities >= _MIN_PROBABILITY)
    sources, targets = pairs[:, likely[np.lexsort((-merit[likely], pairs[0, likely]))]]
    ranks = np.arange(len(sources)) - sources.searchsorted(sources)
    neighbours = np.full((size, WIDTH), -1, np.int32)
    neighbours[sources[ranks < WIDTH], ranks[ranks < WIDTH]] = targets[ranks < WIDTH]
    return neighbours
