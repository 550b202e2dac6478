"""DBSCAN on topic distributions under Jensen-Shannon distance, over a neighbour graph in place of a full matrix."""

import numpy as np
from scipy import sparse
from sklearn.cluster import DBSCAN
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors

from indexer.topics.model import jensen_shannon
from search_core.ragged import Rows
from search_core.vectors import Floats

#: A silhouette takes quadratic time, so it is measured on about this many courses.
_SILHOUETTE_SAMPLE = 2000


def find_clusters(distributions: Floats) -> tuple[Rows, Rows, float]:
    """Each course's cluster or -1, the core courses, and the radius with the best silhouette times coverage."""
    count = len(distributions)
    min_samples = int(np.clip(count // 100, 3, 20))
    width = min(2 * min_samples, count)
    # The Euclidean distance of square roots orders neighbours almost as Jensen-Shannon does, and is fast.
    roots = np.sqrt(distributions)
    nearest = NearestNeighbors(n_neighbors=width, algorithm="brute").fit(roots).kneighbors(roots, return_distance=False)
    distances = np.stack([jensen_shannon(distributions, distributions[column]) for column in nearest.T], axis=1)
    order = distances.argsort(axis=1)
    distances, nearest = (np.take_along_axis(table, order, axis=1) for table in (distances, nearest))
    graph = sparse.csr_matrix((distances.ravel(), nearest.ravel(), np.arange(count + 1) * width), (count, count))

    best: tuple[float, Rows, Rows, float] = (0, np.full(count, -1), np.empty(0, np.int64), 0)
    for radius in np.quantile(distances[:, min_samples - 1], [0.3, 0.4, 0.5, 0.6, 0.7, 0.8]).tolist():
        model = DBSCAN(radius, min_samples=min_samples, metric="precomputed").fit(graph)
        inside = np.flatnonzero(model.labels_ >= 0)
        sample = inside[:: 1 + len(inside) // _SILHOUETTE_SAMPLE]
        if 1 < len(set(model.labels_[sample])) < len(sample):
            quality = silhouette_score(roots[sample], model.labels_[sample]) * len(inside) / count
            if quality > best[0]:
                best = quality, model.labels_, model.core_sample_indices_, radius
    return best[1:]
