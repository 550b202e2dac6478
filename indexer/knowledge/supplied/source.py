"""A knowledge file, compressed or not, with its limits and the faults found in it."""

import bz2
import gzip
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from search_core.errors import SourceError

#: Each entity is embedded twice when it is first indexed, and its vectors are in every bundle.
MAX_ENTITIES = 200_000
#: The most characters held at once: a line, or a file that cannot be streamed.
MAX_TEXT = 256_000_000
#: Enough faults to show what is wrong with a file.
_SHOWN = 5
_OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open}


@dataclass
class KnowledgeFile:
    path: Path
    #: How many more entities the knowledge base takes.
    room: int = MAX_ENTITIES
    skipped: int = 0
    #: The first few faults only, since a dump can have millions.
    faults: list[str] = field(default_factory=list)

    @property
    def suffix(self) -> str:
        """That of the format, under any compression."""
        return (self.path.with_suffix("") if self.path.suffix.lower() in _OPENERS else self.path).suffix.lower()

    def binary(self) -> IO[bytes]:
        return _OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb")

    def text(self) -> IO[str]:
        return _OPENERS.get(self.path.suffix.lower(), open)(self.path, "rt", encoding="utf-8-sig")

    def whole_text(self) -> str:
        with self.text() as file:
            return self.bounded(file.read(MAX_TEXT + 1))

    def bounded(self, text: str) -> str:
        if len(text) > MAX_TEXT:
            raise SourceError(
                f"{self.path} has over {MAX_TEXT:,} characters in one piece. Save it as JSON Lines, an entity a line."
            )
        return text

    def check_count(self, count: int) -> None:
        if count > self.room:
            raise SourceError(
                f"{self.path} takes the knowledge base past {MAX_ENTITIES:,} entities. "
                "Cut it down to the catalogue's subjects."
            )

    def skip(self, place: str, reason: str) -> None:
        self.skipped += 1
        self.warn(place, f"skipped, {reason}")

    def warn(self, place: str, reason: str) -> None:
        if len(self.faults) < _SHOWN:
            self.faults.append(f"{place}: {reason}")
