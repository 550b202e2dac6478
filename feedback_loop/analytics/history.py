"""The refreshes of a home, as a table."""

from collections.abc import Iterable

from feedback_loop.analytics.tables import Column, ReportTable
from feedback_loop.reports import Report


def refresh_table(reports: Iterable[Report]) -> ReportTable:
    return ReportTable(
        "refreshes",
        "Refresh history",
        "A refresh learns from feedback, and its result serves only if it wins on held-out searches.",
        "No refresh has run. Run moocsearch refresh, or let moocsearch schedule run it every night.",
        (
            Column("Time", "time"),
            *(Column(name, "text") for name in ("Outcome", "Reason", "Incumbent", "New bundle", "Trials")),
            *map(Column, ("Searches", "Events", "Searches used", "Clients", "Stray events")),
            Column("Seconds", "number"),
        ),
        [
            (
                *(one.time, one.outcome, one.reason, one.incumbent, one.bundle),
                " | ".join(f"{trial.name} {'won' if trial.won else 'lost'}: {trial.detail}" for trial in one.trials),
                *(one.searches, one.events, one.used, one.clients, one.strays, one.seconds),
            )
            for one in reports
        ],
    )
