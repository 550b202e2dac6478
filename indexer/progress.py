"""How a long job tells its caller what it is doing."""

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

    def columns_kept(self, columns: Sequence[str], private: Sequence[str], rules_file: Path) -> None:
        """The example names no real column, since whoever copies it could publish addresses or internal notes."""
        if columns:
            public = [name for name in columns if name not in private]
            self.say(f"Public columns, besides those that fill a field: {', '.join(public) or 'none'}")
        if private:
            self.say(f"Private columns, which learners cannot see or filter by: {', '.join(private)}")
            self.say(f'  To publish one, add public_columns = ["COLUMN"] to {rules_file}')

    @contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[int], None]]:
        yield lambda _: None

    def over(self, what: str, items: Sequence[Item]) -> Iterator[Item]:
        """Counts each item once the caller has dealt with it."""
        with self.counting(what, len(items)) as advance:
            for item in items:
                yield item
                advance(1)
