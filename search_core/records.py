"""Records of a bundle, decoded only when used."""

import mmap
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import numpy as np

from search_core.ragged import starts_of

T = TypeVar("T")
U = TypeVar("U")


class Records(Generic[T]):
    def __init__(self, folder: Path, name: str, kind: type[T]) -> None:
        self._starts = np.load(folder / f"{name}_starts.npy")
        self._decode = msgspec.json.Decoder(kind).decode
        with (folder / f"{name}.jsonl").open("rb") as file:
            self._lines = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> T:
        return self._decode(self._lines[self._starts.item(row) : self._starts.item(row + 1)])

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def projected(self, kind: type[U]) -> Iterator[U]:
        """Each record as a type with fewer fields, which is quicker to read."""
        decode = msgspec.json.Decoder(kind).decode
        return (decode(self._lines[start:end]) for start, end in pairwise(self._starts.tolist()))


def write_records(records: Iterable[object], folder: Path, name: str) -> None:
    with (folder / f"{name}.jsonl").open("wb") as file:
        starts = starts_of(file.write(msgspec.json.encode(record) + b"\n") for record in records)
    np.save(folder / f"{name}_starts.npy", starts)
