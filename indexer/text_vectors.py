"""Vectors of keywords, labels and descriptions. Only a text that the previous bundle lacks goes through the model."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from search_core.inference.embedder import Embedder
from search_core.inference.store import derived
from search_core.tables import read_tables, write_tables
from search_core.vectors import Vector

_FOLDER = "text_vectors"


class TextVectors:
    def __init__(self, embedder: Embedder, previous: Path | None) -> None:
        self._embedder = embedder
        self._known: dict[bytes, Vector] = {}
        self._used: dict[bytes, Vector] = {}
        if previous:
            tables = read_tables(previous / _FOLDER)
            self._known = dict(zip(tables["keys"].tolist(), tables["vectors"], strict=True))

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

    def write(self, folder: Path) -> None:
        keys = np.frombuffer(b"".join(self._used), "V16")
        write_tables(folder / _FOLDER, keys=keys, vectors=np.array(list(self._used.values())))
