"""The reference stack: what a careful team assembles from the usual parts.

Stemmed BM25 and dense retrieval, 100 of each, are joined by reciprocal rank fusion, and a cross-encoder
reorders the top 30 at 256 tokens.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from es_plugin.plain import PlainIndex
from indexer.progress import Progress
from search_core.inference.network import Network
from search_core.inference.runner import Model
from search_core.inference.store import exported

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
#: These are the customary values, and 60 is the usual constant of reciprocal rank fusion. A baseline is not tuned.
TOKENS = 256
_DEPTH = 100
_RANK_CONSTANT = 60
_RERANKED = 30


class ReferenceStack:
    def __init__(
        self, texts: Sequence[str], vectors: NDArray[np.float32], embedder: Model, cross_encoder: Model
    ) -> None:
        self._texts = texts
        self._words = PlainIndex(([text] for text in texts), [1], stemmed=True)
        self._vectors = vectors
        self.embedder = embedder
        self.cross_encoder = cross_encoder

    def search(self, text: str) -> list[int]:
        rows = self.fused(text)
        scores = self.cross_encoder.run(self.pairs(text, rows), TOKENS)[:, 0]
        return [rows[at] for at in np.argsort(-scores, kind="stable")] + rows[_RERANKED:_DEPTH]

    def fused(self, text: str) -> list[int]:
        # einsum, because the idle threads of a BLAS product would spin on the cores that the models need.
        distances = -np.einsum("ij,j->i", self._vectors, self.embedder.run([text], TOKENS)[0])
        nearest = np.argpartition(distances, min(_DEPTH, len(distances) - 1))[:_DEPTH]
        votes: dict[int, float] = defaultdict(float)
        for ranking in (self._words.search(text, _DEPTH), nearest[distances[nearest].argsort()].tolist()):
            for rank, row in enumerate(ranking, 1):
                votes[row] += 1 / (_RANK_CONSTANT + rank)
        return sorted(votes, key=votes.__getitem__, reverse=True)

    def pairs(self, text: str, rows: list[int]) -> list[tuple[str, str]]:
        return [(text, self._texts[row]) for row in rows[:_RERANKED]]


def reference_stack(texts: Sequence[str], cache: Path, progress: Progress) -> ReferenceStack:
    """The stack on our own runtime. Its vectors are kept in `cache`, since they take minutes to make."""
    folder = exported(EMBEDDER, "embedder", say=progress.say)
    embedder = Network.load(folder)
    digest = hashlib.sha256("\0".join([embedder.card.identity, *texts]).encode(errors="replace")).hexdigest()
    stored = cache / f"reference-{digest[:20]}.npy"
    if not stored.exists():
        with progress.counting("Embedding courses for the reference stack", len(texts)) as advance:
            vectors = Network.load(folder, bulk=True).run_bulk(texts, TOKENS, advance)
        cache.mkdir(exist_ok=True)
        for stale in cache.glob("reference-*.npy"):
            stale.unlink()
        np.save(draft := stored.with_suffix(".draft.npy"), vectors)
        draft.replace(stored)
    cross_encoder = Network.load(exported(CROSS_ENCODER, "cross-encoder", say=progress.say))
    return ReferenceStack(texts, np.load(stored), embedder, cross_encoder)
