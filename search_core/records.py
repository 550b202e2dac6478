"""Records of a bundle, decoded only when used."""

import copy
import mmap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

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
        #: Those that stand in place of stored ones, or after them.
        self._changed: dict[int, T] = {}
        self._length = len(self._starts) - 1
        #: Of the stored records, for the fields that have been asked for.
        self._values: dict[str, list[Any]] = {}

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, row: int) -> T:
        return self._changed.get(row) or self._decode(self._lines[self._starts.item(row) : self._starts.item(row + 1)])

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def changed(self, records: Mapping[int, T]) -> "Records[T]":
        other = copy.copy(self)
        other._changed, other._length = self._changed | dict(records), max([len(self) - 1, *records]) + 1
        return other

    def projected(self, kind: type[U]) -> Iterator[U]:
        """Each record as a type with fewer fields, which is quicker to read."""
        decode, starts = msgspec.json.Decoder(kind).decode, self._starts.tolist()
        for row in range(len(self)):
            own = self._changed.get(row)
            yield decode(msgspec.json.encode(own) if own else self._lines[starts[row] : starts[row + 1]])

    def values(self, field: str) -> list[Any]:
        """One short field of every record. It is kept, so the next call reads only the changed ones."""
        if field not in self._values:
            stored = msgspec.json.Decoder(msgspec.defstruct("One", [field])).decode_lines(self._lines)
            self._values[field] = [getattr(one, field) for one in stored]
        values = self._values[field] + [None] * (len(self) - len(self._values[field]))
        for row, record in self._changed.items():
            values[row] = getattr(record, field)
        return values


def write_records(records: Iterable[object], folder: Path, name: str) -> None:
    with (folder / f"{name}.jsonl").open("wb") as file:
        starts = starts_of(file.write(msgspec.json.encode(record) + b"\n") for record in records)
    np.save(folder / f"{name}_starts.npy", starts)
