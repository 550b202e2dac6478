"""How a long job tells its caller what it is doing."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from indexer.sources import SourceReport

Item = TypeVar("Item")


class Progress:
    """Silent. The command's subclass draws on the terminal."""

    def say(self, line: str) -> None:
        pass

    def source_read(self, report: SourceReport) -> None:
        pass

    def columns_withheld(self, columns: Sequence[str], rules_file: Path) -> None:
        if columns:
            self.say(f"Private columns, which learners cannot see or filter by: {', '.join(columns)}")
            self.say(
                f"  To publish one, add public_columns = [{json.dumps(columns[0], ensure_ascii=False)}] to {rules_file}"
            )

    @contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[int], None]]:
        yield lambda _: None

    def over(self, what: str, items: Sequence[Item]) -> Iterator[Item]:
        """Counts each item once the caller has dealt with it."""
        with self.counting(what, len(items)) as advance:
            for item in items:
                yield item
                advance(1)
