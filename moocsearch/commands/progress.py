"""A long job's progress, on the terminal."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rich.console
import rich.progress

from indexer.progress import Progress
from indexer.sources import Problem, SourceReport
from moocsearch.commands.terminal import complain, show
from moocsearch.plurals import counted

_PROBLEMS_SHOWN = 20
_LOG_SECONDS = 15


class TerminalProgress(Progress):
    """`aside` writes to standard error, for commands whose output is a result."""

    def __init__(self, *, aside: bool = False) -> None:
        self._aside = aside

    def say(self, line: str) -> None:
        (complain if self._aside else show)(line)

    def source_read(self, report: SourceReport) -> None:
        show(f"Read {counted(report.count, 'course')} from {report.path}")
        for field, columns in report.columns.items():
            show(f"  {field:<13}<- {' + '.join(columns)}")
        if report.kept:
            show(f"  Also kept: {', '.join(report.kept)}")
        for note in report.notes:
            show(f"  {note}")
        _show_problems(f"Skipped {counted(len(report.skipped), 'bad row')}", report.skipped)
        _show_problems(counted(len(report.warnings), "warning"), report.warnings)

    @contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[int], None]]:
        bar = rich.progress.Progress(console=rich.console.Console(stderr=self._aside), transient=True)
        task = bar.add_task(what, total=total)
        if total:
            self.say(f"{what} ({total:,})")
        logged = time.monotonic()

        def advance(count: int) -> None:
            nonlocal logged
            bar.advance(task, count)
            if not bar.console.is_terminal and time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                self.say(f"  {bar.tasks[0].percentage:.0f}%")

        if bar.console.is_terminal:
            with bar:
                yield advance
        else:
            yield advance


def _show_problems(heading: str, problems: Sequence[Problem]) -> None:
    if problems:
        show(f"  {heading}:")
    for problem in problems[:_PROBLEMS_SHOWN]:
        show(f"    {problem.where}: {problem.reason}")
    if rest := problems[_PROBLEMS_SHOWN:]:
        show(f"    and {len(rest):,} more, from {rest[0].where} on")
