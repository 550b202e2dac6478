"""Builds the keywords, with their courses, the matcher's vectors and their neighbours in the keyword graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from expansion_graph.graph import keyword_edges, with_first_edges
from indexer.phrases import Phrases
from indexer.progress import Progress
from search_core.bundle import Bundle
from search_core.keywords import KeywordTables
from search_core.ragged import Rows, Scores, starts_of
from search_core.tables import Weights, read_weights, write_weights
from search_core.vectors import Floats, quantize

_MODEL_FOLDER = "link_predictor"
#: A smaller graph has too few links to train a predictor on, so its keywords get no neighbours.
_MIN_EDGES = 100


@dataclass(frozen=True)
class KeywordModel:
    """The keywords, and the predictor that found their neighbours. Only the next index run reads the predictor."""

    tables: KeywordTables
    #: Empty where the graph was too small.
    link_predictor: Weights

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        return cls(bundle.keywords.tables, read_weights(bundle.folder / _MODEL_FOLDER))

    def write(self, bundle_folder: Path) -> None:
        self.tables.write(bundle_folder)
        if self.link_predictor:
            write_weights(bundle_folder / _MODEL_FOLDER, self.link_predictor)


def keyphrase_matrix(keyphrases: Sequence[list[int]], size: int) -> sparse.csr_array:
    numbers = np.array([number for own in keyphrases for number in own], np.int64)
    cells = np.ones(len(numbers), np.float32), numbers, starts_of(map(len, keyphrases))
    return sparse.csr_array(cells, shape=(len(keyphrases), size))


def build_keywords(
    phrases: Phrases,
    vectors: Floats,
    keyphrases: Sequence[list[int]],
    lengths: Sequence[int],
    matcher: Floats,
    previous: KeywordModel | None,
    changed: Rows,
    device: str,
    progress: Progress,
) -> KeywordModel:
    """The keywords are the phrases that are some course's keyphrase.

    `lengths` are the courses' in words. The `previous` predictor is kept, and `changed` are the courses new to it.
    """
    chosen = keyphrase_matrix(keyphrases, len(phrases.texts))
    used = np.unique(chosen.indices)
    vectors, chosen = vectors[used], chosen[:, used]
    keys = [phrases.keys[number] for number in used.tolist()]
    neighbours, link_predictor = _neighbours(keys, vectors, chosen, changed, previous, device, progress)
    postings = phrases.weights[:, used].tocsc()
    tables = KeywordTables(
        texts=[phrases.texts[number] for number in used.tolist()],
        keys=keys,
        vectors=quantize(vectors @ matcher),
        matcher=matcher,
        neighbours=neighbours,
        starts=postings.indptr.astype(np.int64),
        rows=postings.indices.astype(np.int32),
        credits=_credits(postings, chosen, lengths),
    )
    return KeywordModel(tables, link_predictor)


def _credits(postings: sparse.csc_array, chosen: sparse.csr_array, lengths: Sequence[int]) -> Scores:
    """For each posting, from 0 to 1. Half is for being one of the course's keyphrases.

    The other half is the keyword's share of the course's words over its share of all words, on a log scale.
    """
    rows, counts = postings.indices, np.diff(postings.indptr)
    share_of_course = postings.data / np.array(lengths)[rows]
    share_of_catalogue = postings.sum(axis=0).repeat(counts) / sum(lengths)
    prominence = np.log1p(share_of_course / share_of_catalogue) / np.log1p(len(lengths))
    keywords = np.arange(len(counts)).repeat(counts)
    is_keyphrase = chosen[rows, keywords] if len(rows) else 0
    return ((np.minimum(prominence, 1) + is_keyphrase) / 2).astype(np.float32)


def _neighbours(
    keys: list[str],
    vectors: Floats,
    chosen: sparse.csr_array,
    changed: Rows,
    previous: KeywordModel | None,
    device: str,
    progress: Progress,
) -> tuple[NDArray[np.int32], Weights]:
    """Also gives the predictor. A keyword that no changed course has keeps the neighbours that it had."""
    edges = keyword_edges(chosen)
    if edges.shape[1] < _MIN_EDGES:
        return np.empty((len(keys), 0), np.int32), {}
    from expansion_graph.neighbours import WIDTH, predict_neighbours  # these import torch
    from expansion_graph.sage import LinkPredictor, train

    neighbours = np.full((len(keys), WIDTH), -1, np.int32)
    stale = np.ones(len(keys), np.bool_)
    if previous and previous.link_predictor:
        model = LinkPredictor(vectors.shape[1], previous.link_predictor)
        numbers = {key: number for number, key in enumerate(keys)}
        # The last entry is what -1 indexes, so that "no neighbour" stays -1.
        renumbered = np.array([*(numbers.get(key, -1) for key in previous.tables.keys), -1])
        surviving = np.flatnonzero(renumbered >= 0)
        neighbours[renumbered[surviving]] = renumbered[previous.tables.neighbours[surviving]]
        stale[renumbered[surviving]] = False
        stale[chosen[changed].indices] = True
    else:
        model = train(vectors, edges, device, partial(progress.over, "Training GraphSAGE"))
    if stale.any():
        progress.say("Predicting links between keywords")
        neighbours[stale] = predict_neighbours(model, vectors, with_first_edges(edges, chosen), np.flatnonzero(stale))
    return neighbours, model.weights()
