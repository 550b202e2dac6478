"""How a long job tells its caller what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from indexer.sources import SourceReport


class Progress:
    """Silent. The command's subclass draws on the terminal."""

    def say(self, line: str) -> None:
        pass

    def source_read(self, report: SourceReport) -> None:
        pass

    @contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[int], None]]:
        yield lambda _: None
