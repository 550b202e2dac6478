"""How a long job tells its caller what it is doing."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from indexer.sources import SourceReport
from search_core.manifest import PENDING, in_words

Item = TypeVar("Item")

_REDRAW_SECONDS = 0.5


class Progress:
    """Silent. The command's subclass draws on the terminal."""

    #: Whether the job's caller is at work on something else meanwhile.
    is_alongside = False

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

    def searchable(self, version: str) -> None:
        self.say(f"Bundle {version} is live, and answers by words and spelling. Still to come: {in_words(PENDING)}.")

    @contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[int], None]]:
        yield lambda _: None

    def over(self, what: str, items: Sequence[Item]) -> Iterator[Item]:
        """Counts each item once the caller has dealt with it."""
        with self.counting(what, len(items)) as advance:
            for item in items:
                yield item
                advance(1)


@contextmanager
def alongside(job: Callable[[Progress], Item], progress: Progress, *, at_once: bool) -> Iterator[Callable[[], Item]]:
    """Does the job `at_once` with the block, or else before it. Gives a function that waits for the job's result.

    If the block fails or is interrupted, the job ends when it next counts something.
    """
    if not at_once:
        done = job(progress)
        yield lambda: done
        return
    aside = _Aside(progress)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(job, aside)

        def result() -> Item:
            aside.is_alongside = False
            if aside.left and not future.done():
                aside.show_rest(future)
            return future.result()

        try:
            yield result
        finally:
            aside.is_cancelled = True


class _Aside(Progress):
    """A terminal shows one bar at a time, so this counts in silence until its caller has nothing else to show."""

    def __init__(self, shown: Progress) -> None:
        self._shown = shown
        self._what = ""
        self.left = 0
        self.is_alongside, self.is_cancelled = True, False

    def say(self, line: str) -> None:
        self._shown.say(line)

    @contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[int], None]]:
        self.say(f"{what} ({total:,}), alongside the next steps")
        self._what, self.left = what, total
        yield self._advance

    def show_rest(self, future: Future[Any]) -> None:
        with self._shown.counting(f"{self._what}, the rest", left := self.left) as advance:
            while wait([future], _REDRAW_SECONDS).not_done:
                advance(left - (left := self.left))

    def _advance(self, count: int) -> None:
        if self.is_cancelled:
            raise CancelledError
        self.left -= count
