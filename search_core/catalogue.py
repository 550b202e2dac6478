"""The courses of a bundle, decoded only when shown."""

import mmap
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from search_core.course import Course
from search_core.ragged import starts_of

_decode = msgspec.json.Decoder(Course).decode


class Catalogue:
    def __init__(self, folder: Path) -> None:
        self._starts = np.load(folder / "course_starts.npy")
        with (folder / "courses.jsonl").open("rb") as file:
            self._lines = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> Course:
        return _decode(self._lines[self._starts[row] : self._starts[row + 1]])

    def __iter__(self) -> Iterator[Course]:
        return map(self.__getitem__, range(len(self)))


def write_catalogue(courses: Sequence[Course], folder: Path) -> None:
    with (folder / "courses.jsonl").open("wb") as file:
        starts = starts_of(file.write(msgspec.json.encode(course) + b"\n") for course in courses)
    np.save(folder / "course_starts.npy", starts)
