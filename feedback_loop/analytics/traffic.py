"""How much is searched, where learners click, and how well the server keeps up."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from feedback_loop.analytics.attempts import Attempt, count_clients
from feedback_loop.analytics.periods import Period
from feedback_loop.analytics.tables import Cell, Column, ReportTable, share
from feedback_loop.events.visits import Visit
from search_core.events import OPENING, QueryAttributes

#: Two pages of results, below which clicks are too rare to give a rate.
_POSITIONS = 20
_STAGE_ORDER = {"rewrite": 0, "match": 1, "rerank": 2, "present": 3, "total": 5}


@dataclass(frozen=True)
class Totals:
    searches: int
    clients: int
    #: Shares of the searches.
    clicked: float | None
    empty: float | None
    #: Over all pages that were answered.
    degraded: float | None
    median_milliseconds: float | None


def totals(attempts: Sequence[Attempt], answers: Collection[QueryAttributes]) -> Totals:
    times = [one.milliseconds["total"] for one in answers if "total" in one.milliseconds]
    return Totals(
        searches=len(attempts),
        clients=count_clients(attempts),
        clicked=share(sum(one.is_clicked for one in attempts), len(attempts)),
        empty=share(sum(one.is_empty for one in attempts), len(attempts)),
        degraded=share(sum(bool(one.degraded) for one in answers), len(answers)),
        median_milliseconds=float(np.median(times)) if times else None,
    )


def over_time(attempts: Sequence[Attempt], period: Period, start: datetime) -> ReportTable:
    steps: list[list[Attempt]] = [[] for _ in range(period.steps)]
    for one in attempts:  # another server's clock may be ahead of ours
        steps[min((one.search.time - start) // period.step, period.steps - 1)].append(one)
    rows: list[tuple[Cell, ...]] = [
        (
            start + number * period.step,
            len(step),
            count_clients(step),
            sum(one.is_clicked for one in step),
            sum(one.is_empty for one in step),
        )
        for number, step in enumerate(steps)
    ]
    return ReportTable(
        "searches",
        "Searches over time",
        f"By the {'hour' if period.is_hourly else 'day'}, in UTC. The last is still running.",
        "No searches in this period.",
        (Column("From", "time"), Column("Searches"), Column("Clients"), Column("Clicked"), Column("Empty")),
        rows if attempts else [],
    )


def positions(visits: Sequence[Visit]) -> ReportTable:
    pages = Counter((one.search.query_attributes.start, len(one.search.query_response_hit_ids)) for one in visits)
    clicks = Counter(
        one.search.query_attributes.start + place
        for one in visits
        if one.actions
        for place in {place for name, place in one.actions if name in OPENING and place is not None}
    )
    shown = [sum(n for (start, size), n in pages.items() if start <= at < start + size) for at in range(_POSITIONS)]
    return ReportTable(
        "positions",
        "Click-through by position",
        "The share of results shown at each position that were opened.",
        "No clicks have arrived. The search pages send them, and another site can post them to /api/events.",
        (Column("Position"), Column("Shown"), Column("Clicks"), Column("Click-through", "share")),
        [(at + 1, count, clicks[at], clicks[at] / count) for at, count in enumerate(shown) if count and clicks],
    )


def latency(answers: Iterable[QueryAttributes]) -> ReportTable:
    stages = defaultdict(list)
    for one in answers:
        for stage, milliseconds in one.milliseconds.items():
            stages[stage].append(milliseconds)
    return ReportTable(
        "latency",
        "Latency by stage",
        "In milliseconds. An answer from the cache has only a total.",
        "No searches in this period.",
        (Column("Stage", "text"), Column("Runs"), *(Column(name, "number") for name in ("Median", "p95", "p99"))),
        [
            (stage, len(stages[stage]), *np.percentile(stages[stage], [50, 95, 99]).tolist())
            for stage in sorted(stages, key=lambda stage: _STAGE_ORDER.get(stage, 4))
        ],
    )


def degraded(answers: Collection[QueryAttributes]) -> ReportTable:
    skipped = Counter(stage for one in answers for stage in one.degraded)
    return ReportTable(
        "degraded",
        "Degraded answers",
        "A stage that fails or runs late is skipped. The server's log has the cause of a failure.",
        "No stage was skipped in this period.",
        (Column("Skipped stage", "text"), Column("Answers"), Column("Share", "share")),
        [(stage, count, count / len(answers)) for stage, count in skipped.most_common()],
    )
