"""All that the log says about one period, worked out seldom enough to leave the server to its searches."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from feedback_loop.analytics import queries, traffic
from feedback_loop.analytics.attempts import attempts_of
from feedback_loop.analytics.periods import Period
from feedback_loop.analytics.tables import Table
from feedback_loop.analytics.topics import course_demand
from feedback_loop.events.log import EventLog
from feedback_loop.events.visits import join
from search_core.events import EventRecord, SearchRecord

#: An overview is kept this many times as long as it took, so a small log looks live and a large one costs little.
_KEEPING_FACTOR = 50
_MAX_KEEPING_SECONDS = 300


@dataclass(frozen=True)
class Overview:
    time: datetime
    totals: traffic.Totals
    tables: dict[str, Table]
    #: By course id, so that it outlasts a change of bundle or rules.
    demand: dict[str, float]


def overview_of(
    searches: Iterable[SearchRecord], events: Iterable[EventRecord], period: Period, now: datetime
) -> Overview:
    """The records must be no older than the period's start."""
    visits, start = join(searches, events)[0], period.start(now)
    attempts = attempts_of(visits)
    answers = {one.search.id: one.search.query_attributes for one in visits}.values()
    texts = queries.queries_of(attempts)
    tables = (
        traffic.over_time(attempts, period, start),
        queries.top_queries(texts.values()),
        queries.rising_queries(texts, attempts, start + (now - start) / 2),
        queries.empty_queries(attempts),
        queries.unclicked_queries(texts.values()),
        queries.corrections(attempts),
        queries.gaps(list(texts.values())),
        traffic.positions(visits),
        traffic.latency(answers),
        traffic.degraded(answers),
    )
    return Overview(now, traffic.totals(attempts, answers), {one.name: one for one in tables}, course_demand(attempts))


class Overviews:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._kept: dict[Period, tuple[float, Overview]] = {}
        self._working = threading.Lock()

    def of(self, period: Period) -> Overview:
        """One thread at a time reads the log. The others take the overview that they find, if there is one."""
        if self._working.acquire(blocking=period not in self._kept):
            try:
                if period not in self._kept or self._kept[period][0] <= time.monotonic():
                    self._kept[period] = self._read(period)
            finally:
                self._working.release()
        return self._kept[period][1]

    def _read(self, period: Period) -> tuple[float, Overview]:
        started, now = time.monotonic(), datetime.now(UTC)
        since = period.start(now)
        overview = overview_of(self._log.read(SearchRecord, since), self._log.read(EventRecord, since), period, now)
        ended = time.monotonic()
        return ended + min(_KEEPING_FACTOR * (ended - started), _MAX_KEEPING_SECONDS), overview
