"""Vectors of keywords, labels and descriptions. Only a text that the previous bundle lacks goes through the model."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.inference.embedder import Embedder
from search_core.inference.store import derived
from search_core.tables import Tables
from search_core.vectors import Vector


@dataclass(frozen=True, eq=False)
class TextVectorTables(Tables):
    FOLDER = "text_vectors"

    #: A digest of each text, and of whether it was embedded as a query.
    keys: NDArray[np.void]
    vectors: Vector


class TextVectors:
    def __init__(self, embedder: Embedder, previous: TextVectorTables | None) -> None:
        self._embedder = embedder
        self._known: dict[bytes, Vector] = {}
        self._used: dict[bytes, Vector] = {}
        if previous:
            self._known = dict(zip(previous.keys.tolist(), previous.vectors, strict=True))

    def of(self, texts: Sequence[str], *, as_queries: bool, shared: bool = False) -> Vector:
        """`shared` texts are the same for every catalogue, and are kept in the user's cache."""
        embed = self._embedder.queries if as_queries else self._embedder.documents
        keys = [hashlib.blake2b(f"{as_queries}{text}".encode(), digest_size=16).digest() for text in texts]
        if shared:
            vectors = derived(lambda: embed(texts), self._embedder.card.identity, keys)
            self._known.update(zip(keys, vectors, strict=True))
        fresh = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}
        self._known.update(zip(fresh, new := embed(list(fresh.values())), strict=True))
        self._used.update((key, self._known[key]) for key in keys)
        return np.array([self._known[key] for key in keys]) if keys else new

    def used(self) -> TextVectorTables:
        """Every vector that has been asked for so far, which the next index run starts from."""
        return TextVectorTables(np.frombuffer(b"".join(self._used), "V16"), np.array(list(self._used.values())))
