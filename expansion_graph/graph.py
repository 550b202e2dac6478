"""The keyword graph: an edge joins two keywords that are keyphrases of the same courses."""

import numpy as np
from scipy import sparse

from search_core.ragged import Rows, Scores

#: With fewer edges than this from repeated co-occurrence, a single course makes an edge too.
_ENOUGH_EDGES = 2000


def keyword_edges(courses: sparse.csr_array) -> Rows:
    """Two rows, with each edge once. `courses` has a 1 where a course has a keyword."""
    shared = sparse.triu(courses.T @ courses, k=1).tocoo()
    repeated = shared.data >= 2
    kept = repeated if repeated.sum() >= _ENOUGH_EDGES else slice(None)
    return np.stack([shared.row[kept], shared.col[kept]]).astype(np.int64)


def with_first_edges(edges: Rows, courses: sparse.csr_array) -> Rows:
    """A new or rare keyword has no repeated co-occurrence, so those of its single courses stand in."""
    shared = sparse.triu(courses.T @ courses, k=1).tocoo()
    isolated = ~np.isin(shared.row, edges) | ~np.isin(shared.col, edges)
    return np.concatenate([edges, [shared.row[isolated], shared.col[isolated]]], axis=1)


def adjacency(edges: Rows, size: int) -> sparse.csr_array:
    both = np.concatenate([edges, edges[::-1]], axis=1)
    return sparse.csr_array((np.ones(both.shape[1], np.float32), tuple(both)), shape=(size, size))


def adamic_adar(matrix: sparse.csr_array, pairs: Rows) -> Scores:
    """The neighbours that each pair shares, a well-linked one counting for less."""
    weights = 1 / np.log(np.maximum(np.diff(matrix.indptr), 2, dtype=np.float32))
    return (matrix[pairs[0]] * matrix[pairs[1]]) @ weights
