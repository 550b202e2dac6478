"""All that the log says about one period."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from feedback_loop.analytics import queries, traffic
from feedback_loop.analytics.attempts import attempts_of
from feedback_loop.analytics.gaps import gaps
from feedback_loop.analytics.periods import Period
from feedback_loop.analytics.tables import ReportTable, abridged
from feedback_loop.analytics.topics import course_demand
from feedback_loop.events.visits import join
from search_core.events import EventRecord, SearchRecord


@dataclass(frozen=True)
class Overview:
    time: datetime
    totals: traffic.Totals
    tables: dict[str, ReportTable]
    #: By course id, so that it outlasts a change of bundle or rules.
    demand: dict[str, float]


def overview_of(
    searches: Iterable[SearchRecord], events: Iterable[EventRecord], period: Period, now: datetime
) -> Overview:
    """The records must be no older than the period's start."""
    visits, start = join(searches, events)[0], period.start(now)
    attempts = attempts_of(visits)
    visits = [one for one in visits if one.search.query_attributes.source != "suggestion"]
    answers = {one.search.id: one.search.query_attributes for one in visits}.values()
    texts = queries.queries_of(attempts)
    tables = (
        traffic.over_time(attempts, period, start),
        queries.top_queries(texts.values()),
        queries.rising_queries(texts, attempts, start + (now - start) / 2),
        queries.empty_queries(attempts),
        queries.unclicked_queries(texts.values()),
        queries.corrections(attempts),
        gaps(attempts),
        traffic.positions(visits),
        traffic.latency(answers),
        traffic.degraded(answers),
    )
    by_name = {table.name: abridged(table) for table in tables}
    return Overview(now, traffic.totals(attempts, answers), by_name, course_demand(attempts))
