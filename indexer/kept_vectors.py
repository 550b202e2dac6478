"""Vectors kept in the home as they are made, so that a run which is stopped goes on from there."""

import hashlib
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from indexer.progress import Progress
from search_core.home import Home
from search_core.inference.embedder import PASSAGE_TOKENS, Embedder
from search_core.inference.runner import Runner
from search_core.vectors import Vector

#: A file's characters, over the tokens of one batch. That is a few seconds' work on any device, and all a kill loses.
_BATCHES_OF_CHARACTERS = 512


class KeepingEmbedder(Embedder):
    """It has a folder for its model's identity, and a file there for each part of the texts that it has embedded."""

    def __init__(self, network: Runner, home: Home, progress: Progress) -> None:
        super().__init__(network)
        self._progress = progress
        self._folder = home.embedding_folder / self.card.identity
        self._kept = dict(_read(self._folder))
        self._known_cuts = cache(super()._cuts)
        if self._kept:
            progress.say(f"Resuming: an earlier run left {len(self._kept):,} texts embedded by {self.card.name}")

    def queries(self, texts: Sequence[str]) -> Vector:
        return self._embedded(texts, "query", super().queries, lambda _: None)

    def documents(
        self, texts: Sequence[str], advance: Callable[[int], None] = lambda _: None, tokens: int = PASSAGE_TOKENS
    ) -> Vector:
        embed = super().documents
        return self._embedded(texts, f"document of {tokens}", lambda part: embed(part, advance, tokens), advance)

    def _cuts(self, text: str, title: str) -> tuple[str, list[int]]:
        """A run asks for each course's twice, and to tokenize a catalogue takes seconds."""
        return self._known_cuts(text, title)

    def _embedded(
        self, texts: Sequence[str], role: str, embed: Callable[[list[str]], Vector], skip: Callable[[int], None]
    ) -> Vector:
        keys = [hashlib.blake2b(f"{role}\0{text}".encode(), digest_size=16).digest() for text in texts]
        fresh = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._kept}
        skip(len(texts) - len(fresh))
        for part in _parts(fresh, _BATCHES_OF_CHARACTERS * self.network.batcher.batch_tokens):
            self.network.spared = int(self._progress.is_alongside)
            vectors = embed([fresh[key] for key in part])
            self._folder.mkdir(parents=True, exist_ok=True)
            np.savez(self._folder / secrets.token_hex(8), keys=np.frombuffer(b"".join(part), "V16"), vectors=vectors)
            self._kept.update(zip(part, vectors, strict=True))
        return np.array([self._kept[key] for key in keys], np.int8).reshape(len(keys), self.network.width)


def discard_kept_vectors(home: Home) -> None:
    shutil.rmtree(home.embedding_folder, ignore_errors=True)


def _read(folder: Path) -> Iterator[tuple[bytes, Vector]]:
    """An archive has checksums, so one that a kill or a power cut has torn is left out."""
    for path in folder.glob("*.npz"):
        with suppress(BadZipFile, EOFError, KeyError, OSError, ValueError), path.open("rb") as file:
            part = np.load(file)
            yield from zip(part["keys"].tolist(), part["vectors"], strict=True)


def _parts(texts: dict[bytes, str], characters: int) -> Iterator[list[bytes]]:
    """Texts of like length go together, since a batch is padded to its longest."""
    part, room = list[bytes](), characters
    for key in sorted(texts, key=lambda key: len(texts[key])):
        part.append(key)
        if (room := room - len(texts[key])) <= 0:
            yield part
            part, room = [], characters
    if part:
        yield part
