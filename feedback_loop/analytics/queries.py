"""What learners type: the commonest texts, the rising ones, and those that serve them badly."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from feedback_loop.analytics.attempts import Attempt, count_clients
from feedback_loop.analytics.tables import Cell, Column, ReportTable, share
from search_core.events import query_key

#: Fewer learners than this make no trend.
_SEVERAL = 3
#: So few results leave a learner little choice, which points to a gap in the catalogue.
_FEW_RESULTS = 3
#: A rise must stand this many standard deviations above the change in all traffic.
_RISE_DEVIATIONS = 2.5
#: A text is rarely clicked if the site's usual rate would give it this many clicks, and it has a quarter of those.
_EXPECTED_CLICKS = 4
_QUERY, _SEARCHES, _CLIENTS = Column("Query", "query"), Column("Searches"), Column("Clients")
_CLICKED, _RESULTS = Column("Clicked", "share"), Column("Results")


@dataclass(frozen=True, slots=True)
class Query:
    """The searches for one text."""

    #: Its commonest spelling.
    text: str
    searches: int
    clients: int
    #: Clients, and one more for each day with searches that name no client.
    askers: int
    clicked: int
    liked: int
    disliked: int
    #: Of the last search without filters.
    results: int | None


def queries_of(attempts: Iterable[Attempt]) -> dict[str, Query]:
    """By key, the most searched first. Browsing with no text is left out."""
    groups = defaultdict(list)
    for one in attempts:
        groups[one.search.query_attributes.key].append(one)
    groups.pop("", None)
    return {key: _query(groups[key]) for key in sorted(groups, key=lambda key: (-len(groups[key]), key))}


def top_queries(queries: Iterable[Query]) -> ReportTable:
    return ReportTable(
        "top",
        "Top queries",
        "A misspelt query counts with its correction.",
        "Nobody has typed a search in this period.",
        (_QUERY, _SEARCHES, _CLIENTS, _CLICKED),
        [(one.text, one.searches, one.clients, one.clicked / one.searches) for one in queries],
    )


def rising_queries(queries: dict[str, Query], attempts: Iterable[Attempt], middle: datetime) -> ReportTable:
    late = Counter(one.search.query_attributes.key for one in attempts if one.search.time >= middle)
    del late[""]
    usual = late.total() / max(1, sum(one.searches for one in queries.values()))

    def deviations(key: str) -> float:
        searches = queries[key].searches
        return (late[key] - searches * usual) / math.sqrt(searches * usual * (1 - usual))

    rises = {key: deviations(key) for key in late if usual < 1 and queries[key].askers >= _SEVERAL}
    return ReportTable(
        "rising",
        "Rising queries",
        "Searches in the two halves of the period, where they grew faster than all traffic.",
        "Nothing stands out. A rise needs searches in both halves of the period.",
        (_QUERY, Column("Before"), Column("Now"), _CLIENTS),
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
        (_QUERY, _SEARCHES, _CLIENTS),
        [(one.text, one.searches, one.clients) for one in queries.values()],
    )


def unclicked_queries(queries: Iterable[Query]) -> ReportTable:
    return ReportTable(
        "unclicked",
        "Unclicked searches",
        "They have results, and nobody opened one.",
        "No text with results went without a click.",
        (_QUERY, _SEARCHES, _CLIENTS, _RESULTS),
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
        "To stop a wrong one, list the word under protected in rules.toml.",
        "No spelling was corrected in this period.",
        (Column("Typed", "query"), Column("Corrected to", "text"), _SEARCHES, _CLIENTS, _CLICKED),
        [
            (group[-1].search.user_query, query.text, query.searches, query.clients, query.clicked / query.searches)
            for group, query in zip(ordered, map(_query, ordered), strict=True)
        ],
    )


def gaps(queries: Sequence[Query]) -> ReportTable:
    answered = [one for one in queries if one.results]
    usual = share(sum(one.clicked for one in answered), sum(one.searches for one in answered)) or 0.0
    rows: list[tuple[Cell, ...]] = [
        (one.text, sign, one.searches, one.clients, one.results, one.clicked / one.searches, one.disliked)
        for one in sorted(queries, key=lambda one: -one.askers)
        if one.askers >= _SEVERAL and (sign := _sign_of_gap(one, usual))
    ]
    return ReportTable(
        "gaps",
        "Gaps",
        "What several learners wanted and did not find, the most wanted first.",
        f"No gaps so far. A text shows here once {_SEVERAL} clients have typed it and found little or nothing.",
        (_QUERY, Column("Sign", "text"), _SEARCHES, _CLIENTS, _RESULTS, _CLICKED, Column("Thumbs down")),
        rows,
    )


def _sign_of_gap(query: Query, usual_rate: float) -> str | None:
    """A site that sends no clicks has a usual rate of 0, and so no text is blamed for having none."""
    expected = usual_rate * query.searches
    if query.results == 0:
        return "No results"
    if query.disliked >= 2 and query.disliked > query.liked and query.disliked >= query.clicked / 2:
        return "Thumbs down"
    if query.results and query.results <= _FEW_RESULTS and query.clicked <= expected / 2:
        return "Few results"
    if query.results and expected >= _EXPECTED_CLICKS and query.clicked <= expected / 4:
        return "Rarely clicked"
    return None


def _query(group: Sequence[Attempt]) -> Query:
    spellings = [one.search.query_attributes.corrected or one.search.user_query for one in group]
    unfiltered = (one.search.query_attributes for one in reversed(group) if not one.search.query_attributes.filtered)
    return Query(
        text=" ".join((Counter(spellings).most_common(1)[0][0] if len(group) > 2 else spellings[0]).split()),
        searches=len(group),
        clients=count_clients(group),
        askers=len({one.client or one.search.time.date() for one in group}),
        clicked=sum([one.is_clicked for one in group]),
        liked=len({one.client for one in group if "relevant" in one.actions}),
        disliked=len({one.client for one in group if "not_relevant" in one.actions}),
        results=next((one.total for one in unfiltered), None),
    )
