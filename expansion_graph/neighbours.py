"""Each keyword's best expansions, worked out at index time so that serving needs no model."""

import numpy as np
from numpy.typing import NDArray

from expansion_graph.sage import LinkPredictor
from search_core.ragged import Rows, Scores, distinct
from search_core.vectors import Floats

#: Neighbours kept for each keyword: more than a query uses, since a request may not be allowed to see some.
WIDTH = 12
#: Keywords nearest in meaning that the model judges for each. Judging every pair would take quadratic time.
_NEAREST = 24
#: Training sees as many links as non-links, and real pairs are mostly non-links, so a half would be too low a bar.
_MIN_PROBABILITY = 0.8
#: Added to the score of a link that the catalogue itself shows, which is surer than one that is only predicted.
_SEEN_BONUS = 0.25
#: Keywords, and pairs of them, that are compared at once. They bound memory.
_CHUNK, _PAIR_CHUNK = 1024, 32_768


def predict_neighbours(model: LinkPredictor, vectors: Floats, edges: Rows, wanted: Rows) -> NDArray[np.int32]:
    """For each `wanted` keyword, the model judges its edges, and links to the keywords nearest to it in meaning."""
    pairs, is_seen = _candidate_pairs(vectors, edges, wanted)
    probabilities = model.probabilities(vectors, edges, pairs)
    # Most likely links are near certain, so closeness in meaning orders them.
    chunks = np.array_split(pairs, 1 + pairs.shape[1] // _PAIR_CHUNK, axis=1)
    scores = probabilities * np.concatenate([np.einsum("ij,ij->i", vectors[a], vectors[b]) for a, b in chunks])
    scores += _SEEN_BONUS * is_seen
    likely = probabilities >= _MIN_PROBABILITY
    return _best_of_each(pairs[:, likely], scores[likely], len(vectors))[wanted]


def _candidate_pairs(vectors: Floats, edges: Rows, wanted: Rows) -> tuple[Rows, NDArray[np.bool_]]:
    """Two rows, of sources and targets, with each pair once. Also whether each pair is an edge already."""
    size, linked = len(vectors), distinct(edges.ravel())
    count = min(_NEAREST, len(linked) - 1)
    linked_vectors = vectors[linked]
    nearest = [
        linked[np.argpartition(-vectors[chunk] @ linked_vectors.T, count)[:, :count]]
        for chunk in np.array_split(wanted, 1 + len(wanted) // _CHUNK)
    ]
    seen = np.concatenate([edges, edges[::-1]], axis=1)
    seen = seen[:, np.isin(seen[0], wanted)]
    # As one number, source * size + target, pairs can be sorted and compared.
    seen_keys = seen[0] * size + seen[1]
    keys = distinct(seen_keys, wanted.repeat(count) * size + np.concatenate(nearest).ravel())
    pairs = np.stack(np.divmod(keys, size))
    different = pairs[0] != pairs[1]
    return pairs[:, different], np.isin(keys[different], seen_keys)


def _best_of_each(pairs: Rows, scores: Scores, size: int) -> NDArray[np.int32]:
    """A row for each keyword, with its best targets first and -1 after them."""
    sources, targets = pairs[:, np.lexsort((-scores, pairs[0]))]
    ranks = np.arange(len(sources)) - sources.searchsorted(sources)
    kept = ranks < WIDTH
    neighbours = np.full((size, WIDTH), -1, np.int32)
    neighbours[sources[kept], ranks[kept]] = targets[kept]
    return neighbours
