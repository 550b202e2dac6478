"""Writes the keywords, with their courses, the matcher's vectors and their neighbours in the keyword graph."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from expansion_graph.graph import keyword_edges, with_first_edges
from indexer.phrases import Phrases
from indexer.progress import Progress
from search_core.keywords import FOLDER
from search_core.ragged import Rows, starts_of
from search_core.tables import read_tables, write_tables
from search_core.vectors import Floats, quantize

_MODEL_FOLDER = "link_predictor"
_MIN_EDGES = 100


def keyphrase_matrix(keyphrases: Sequence[list[int]], size: int) -> sparse.csr_array:
    numbers = np.array([number for own in keyphrases for number in own], np.int64)
    cells = np.ones(len(numbers), np.float32), numbers, starts_of(map(len, keyphrases))
    return sparse.csr_array(cells, shape=(len(keyphrases), size))


def write_keywords(
    phrases: Phrases,
    vectors: Floats,
    keyphrases: Sequence[list[int]],
    lengths: Sequence[int],
    matcher: Floats,
    trained: Path | None,
    fresh: Rows,
    device: str,
    folder: Path,
    progress: Progress,
) -> list[str]:
    """The keywords are the phrases that are some course's keyphrase.

    `trained` is a bundle whose predictor to keep, and `fresh` the courses that it lacks.
    """
    chosen = keyphrase_matrix(keyphrases, len(phrases.texts))
    used = np.unique(chosen.indices)
    vectors, chosen = vectors[used], chosen[:, used]
    keys = [phrases.keys[number] for number in used.tolist()]
    neighbours = _neighbours(keys, vectors, chosen, fresh, trained, device, folder, progress)

    # Half of a credit is for being a keyphrase. The rest is the keyword's share of the course's words over its
    # share of all words, on a log scale.
    weights_by_keyword = phrases.weights[:, used].tocsc()
    rows, total = weights_by_keyword.indices, sum(lengths)
    overall = weights_by_keyword.sum(axis=0).repeat(np.diff(weights_by_keyword.indptr)) / total
    credits = np.log1p(weights_by_keyword.data / np.array(lengths)[rows] / overall) / np.log1p(len(lengths))
    owners = np.arange(len(used)).repeat(np.diff(weights_by_keyword.indptr))
    is_keyphrase = chosen[rows, owners] if len(rows) else 0
    texts = [phrases.texts[number] for number in used.tolist()]
    write_tables(
        folder / FOLDER,
        texts=texts,
        keys=keys,
        vectors=quantize(vectors @ matcher),
        matcher=matcher,
        neighbours=neighbours,
        starts=weights_by_keyword.indptr.astype(np.int64),
        rows=rows.astype(np.int32),
        credits=((np.minimum(credits, 1) + is_keyphrase) / 2).astype(np.float32),
    )
    return texts


def _neighbours(
    keys: list[str],
    vectors: Floats,
    chosen: sparse.csr_array,
    fresh: Rows,
    trained: Path | None,
    device: str,
    folder: Path,
    progress: Progress,
) -> NDArray[np.int32]:
    """A keyword that no fresh course has keeps the neighbours that it had."""
    edges = keyword_edges(chosen)
    if edges.shape[1] < _MIN_EDGES:
        return np.empty((len(keys), 0), np.int32)
    from expansion_graph.neighbours import WIDTH, predict_neighbours  # these import torch
    from expansion_graph.sage import LinkPredictor, train

    weights = read_tables(trained / _MODEL_FOLDER) if trained else None
    track = partial(progress.over, "Training GraphSAGE")
    model = LinkPredictor(vectors.shape[1], weights) if weights else train(vectors, edges, device, track)
    write_tables(folder / _MODEL_FOLDER, **model.weights())
    neighbours, stale = np.full((len(keys), WIDTH), -1, np.int32), np.ones(len(keys), np.bool_)
    if trained and weights:
        old, numbers = read_tables(trained / FOLDER), {key: number for number, key in enumerate(keys)}
        now = np.array([*(numbers.get(key, -1) for key in old["keys"]), -1])
        kept = np.flatnonzero(now >= 0)
        neighbours[now[kept]], stale[now[kept]] = now[old["neighbours"][kept]], False
        stale[chosen[fresh].indices] = True
    if stale.any():
        progress.say("Predicting links between keywords")
        neighbours[stale] = predict_neighbours(model, vectors, with_first_edges(edges, chosen), np.flatnonzero(stale))
    return neighbours
