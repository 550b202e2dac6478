"""What learners type: the commonest texts, the rising ones, and those that find or earn nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from feedback_loop.analytics.attempts import Attempt, count_askers, count_clients
from feedback_loop.analytics.tables import Column, ReportTable
from search_core.events import query_key

#: Fewer learners than this make no trend.
SEVERAL = 3
#: A rise must stand this many standard deviations above the change in all traffic.
_RISE_DEVIATIONS = 2.5
QUERY, SEARCHES, CLIENTS = Column("Query", "query"), Column("Searches"), Column("Clients")
CLICKED, RESULTS = Column("Clicked", "share"), Column("Results")


@dataclass(frozen=True, slots=True)
class Query:
    """The searches for one text."""

    #: Its commonest spelling.
    text: str
    searches: int
    clients: int
    askers: int
    clicked: int
    #: Of the last search without filters.
    results: int | None


def queries_of(attempts: Iterable[Attempt]) -> dict[str, Query]:
    """By key, the most searched first."""
    groups = defaultdict(list)
    for one in attempts:
        groups[one.search.query_attributes.key].append(one)
    return {key: _query(groups[key]) for key in sorted(groups, key=lambda key: (-len(groups[key]), key))}


def top_queries(queries: Iterable[Query]) -> ReportTable:
    return ReportTable(
        "top",
        "Top queries",
        "A misspelt query counts with its correction.",
        "Nobody has typed a search in this period.",
        (QUERY, SEARCHES, CLIENTS, CLICKED),
        [(one.text, one.searches, one.clients, one.clicked / one.searches) for one in queries],
    )


def rising_queries(queries: dict[str, Query], attempts: Iterable[Attempt], middle: datetime) -> ReportTable:
    late = Counter(one.search.query_attributes.key for one in attempts if one.search.time >= middle)
    usual = late.total() / max(1, sum(one.searches for one in queries.values()))

    def deviations(key: str) -> float:
        searches = queries[key].searches
        return (late[key] - searches * usual) / math.sqrt(searches * usual * (1 - usual))

    rises = {key: deviations(key) for key in late if usual < 1 and queries[key].askers >= SEVERAL}
    return ReportTable(
        "rising",
        "Rising queries",
        "Searches in the two halves of the period, where they grew faster than all traffic.",
        "Nothing stands out. A rise needs searches in both halves of the period.",
        (QUERY, Column("Before"), Column("Now"), CLIENTS),
        [
            (queries[key].text, queries[key].searches - late[key], late[key], queries[key].clients)
            for key in sorted(rises, key=lambda key: -rises[key])
            if rises[key] >= _RISE_DEVIATIONS
        ],
    )


def empty_queries(attempts: Iterable[Attempt]) -> ReportTable:
    queries = queries_of(one for one in attempts if one.is_empty and not one.search.query_attributes.filtered)
    return ReportTable(
        "empty",
        "Empty searches",
        "Nothing matched, with no filter set.",
        "No text went without a result.",
        (QUERY, SEARCHES, CLIENTS),
        [(one.text, one.searches, one.clients) for one in queries.values()],
    )


def unclicked_queries(queries: Iterable[Query]) -> ReportTable:
    return ReportTable(
        "unclicked",
        "Unclicked searches",
        "They have results, and nobody opened one.",
        "No text with results went without a click.",
        (QUERY, SEARCHES, CLIENTS, RESULTS),
        [(one.text, one.searches, one.clients, one.results) for one in queries if one.results and not one.clicked],
    )


def corrections(attempts: Iterable[Attempt]) -> ReportTable:
    groups = defaultdict(list)
    for one in attempts:
        if corrected := one.search.query_attributes.corrected:
            groups[query_key(one.search.user_query), query_key(corrected)].append(one)
    ordered = sorted(groups.values(), key=len, reverse=True)
    return ReportTable(
        "corrections",
        "Spelling corrections",
        "To stop a wrong one, open its query and protect the word.",
        "No spelling was corrected in this period.",
        (Column("Typed", "query"), Column("Corrected to", "text"), SEARCHES, CLIENTS, CLICKED),
        [
            (group[-1].search.user_query, query.text, query.searches, query.clients, query.clicked / query.searches)
            for group, query in zip(ordered, map(_query, ordered), strict=True)
        ],
    )


def commonest_spelling(texts: Iterable[str]) -> str:
    """Of two as common, the shorter, and then the one in lower case."""
    spellings = Counter(" ".join(text.split()) for text in texts)
    return min(spellings, key=lambda text: (-spellings[text], len(text), text != text.lower()))


def _query(group: Sequence[Attempt]) -> Query:
    spellings = [one.search.query_attributes.corrected or one.search.user_query for one in group]
    unfiltered = (one.search.query_attributes for one in reversed(group) if not one.search.query_attributes.filtered)
    return Query(
        text=commonest_spelling(spellings),
        searches=len(group),
        clients=count_clients(group),
        askers=count_askers(group),
        clicked=sum([one.is_clicked for one in group]),
        results=next((one.total for one in unfiltered), None),
    )
