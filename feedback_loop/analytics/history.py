"""What has changed a home's bundle, or failed to: refreshes, index runs and rollbacks."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from feedback_loop.analytics.tables import Cell, Column, ReportTable
from feedback_loop.reports import Report, read_reports
from promotion.runs import Run, is_rolled_back, read_runs
from search_core.home import Home

_ENTRIES = 365
_COUNTS = ("Searches", "Events", "Searches used", "Clients", "Stray events")


@dataclass(frozen=True)
class Entry:
    time: datetime
    command: str
    outcome: str
    reason: str
    incumbent: str
    #: The one that it made or went to.
    bundle: str | None
    #: Of a refresh that came to its end.
    report: Report | None = None


def history_of(home: Home) -> list[Entry]:
    """The newest first. An index run that found nothing to do is left out."""
    runs, current = read_runs(home), home.state().current

    def as_of_now(outcome: str, bundle: str | None) -> str:
        is_undone = outcome == "promoted" and bundle and (bundle > current or is_rolled_back(bundle, runs))
        return "rolled back" if is_undone else outcome

    entries = [
        Entry(one.time, "refresh", as_of_now(one.outcome, one.bundle), one.reason, one.incumbent, one.bundle, one)
        for one in read_reports(home, _ENTRIES)
    ]
    for run in runs:
        bundle = run.after if run.after not in ("", run.before) else None
        if run.outcome != "finished" or (bundle and run.command != "refresh"):
            entries.append(
                Entry(run.time, run.command, as_of_now(_outcome(run), bundle), run.reason, run.before, bundle)
            )
    return sorted(entries, key=lambda one: one.time, reverse=True)[:_ENTRIES]


def history_table(entries: Iterable[Entry]) -> ReportTable:
    return ReportTable(
        "refreshes",
        "History",
        "Refreshes, index runs and rollbacks. A refresh learns from feedback, and serves its result only if that wins.",
        "No refresh has run. Run moocsearch refresh, or let moocsearch schedule run it every night.",
        (
            Column("Time", "time"),
            *(Column(name, "text") for name in ("Outcome", "Reason", "Incumbent", "New bundle", "Trials")),
            *map(Column, _COUNTS),
            Column("Seconds", "number"),
            Column("Command", "text"),
        ),
        [
            (one.time, one.outcome, one.reason, one.incumbent, one.bundle, *_figures(one.report), one.command)
            for one in entries
        ],
    )


def _outcome(run: Run) -> str:
    if run.outcome != "finished":
        return run.outcome
    return "promoted" if run.command == "index" else "went back" if run.after < run.before else "went forward"


def _figures(report: Report | None) -> tuple[Cell, ...]:
    if report is None:
        return (None,) * (len(_COUNTS) + 2)
    trials = " | ".join(f"{trial.name} {'won' if trial.won else 'lost'}: {trial.detail}" for trial in report.trials)
    return trials, report.searches, report.events, report.used, report.clients, report.strays, report.seconds
