"""The keyword graph: an edge joins two keywords that are keyphrases of the same courses."""

import numpy as np
from scipy import sparse

from search_core.ragged import Rows

#: With fewer edges than this from repeated co-occurrence, a single course makes an edge too.
_ENOUGH = 2000


def keyword_edges(courses: sparse.csr_array) -> Rows:
    """Two rows, with each edge once. `courses` has a 1 where a course has a keyword."""
    shared = sparse.triu(courses.T @ courses, k=1).tocoo()
    repeated = shared.data >= 2
    kept = repeated if repeated.sum() >= _ENOUGH else slice(None)
    return np.stack([shared.row[kept], shared.col[kept]]).astype(np.int64)


def adjacency(edges: Rows, size: int) -> sparse.csr_array:
    both = np.concatenate([edges, edges[::-1]], axis=1)
    return sparse.csr_array((np.ones(both.shape[1], np.float32), tuple(both)), shape=(size, size))
