"""Wikidata's answers, appended to a file as they come, so that a run that is cut short loses none."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from indexer.knowledge.supplied.wikidata_items import Item


class Answers(msgspec.Struct, omit_defaults=True):
    """An empty value records that nothing was found."""

    searches: dict[str, list[str]] = {}
    items: dict[str, Item | None] = {}
    labels: dict[str, str] = {}

    def update(self, more: "Answers") -> None:
        self.searches |= more.searches
        self.items |= more.items
        self.labels |= more.labels


class Cache:
    def __init__(self, folder: Path, url: str, language: str) -> None:
        self.path = folder / f"wikidata-{language}-{hashlib.sha256(url.encode()).hexdigest()[:10]}.jsonl"
        self.answers = Answers()
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for line in file:
                # What a damaged line held is asked for again.
                with suppress(msgspec.DecodeError, UnicodeError):
                    self.answers.update(msgspec.json.decode(line, type=Answers))

    def add(self, more: Answers) -> None:
        self.answers.update(more)
        with self.path.open("ab") as file:
            # The break comes first, to end a line that a crash left open.
            file.write(b"\n" + msgspec.json.encode(more))
