"""Retrieval on a cluster: words and vectors in one round trip."""

import logging
from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from es_plugin.cluster import bitmaps
from es_plugin.cluster.connection import QUICK_SECONDS, Connection
from es_plugin.cluster.dialects import DIALECTS, bm25_factor
from es_plugin.cluster.meaning import MeaningSearch, is_filtered
from es_plugin.cluster.scrolling import is_partial
from es_plugin.engine import DEPTH, EngineQuery, Retrieval, sought
from es_plugin.scanning import NO_NEIGHBOURS, Neighbours, scan, scan_rows
from es_plugin.scope import Scope
from search_core.errors import EngineError
from search_core.manifest import Placement
from search_core.ragged import Rows, Scores
from search_core.rewrite import Alternative, Slot
from search_core.settings import Engine
from search_core.vectors import Vector, Vectors
from search_core.visibility import Mask

log = logging.getLogger(__name__)

#: The header and the body of one search.
_Search = tuple[dict[str, Any], dict[str, Any]]
#: The passages of a narrow scope are read here, if they are no more. That is exact, and quicker than to ask.
_FEW_PASSAGES = 16_384
#: By default, a cluster refuses a longer list of terms.
_MOST_TERMS = 65_536


class ClusterEngine:
    """Searches the bundle's own index by name, so that a request never meets another generation."""

    def __init__(self, connection: Connection, placement: Placement, vectors: Vectors, settings: Engine) -> None:
        self._connection = connection
        self._placement = placement
        self._vectors = vectors
        self._candidates = settings.candidates
        self._seconds = settings.timeout
        self._bm25_factor = np.float32(bm25_factor(placement.product, placement.version))
        self._meaning = MeaningSearch(DIALECTS[placement.product], vectors, settings.candidates)
        # Each copy of a shard builds its own vector graph. Keeping to one makes the pages of a search agree.
        self._header = {"preference": placement.index, "request_cache": False}
        # With several shards, BM25 needs the statistics of them all.
        self._words_header = self._header | ({"search_type": "dfs_query_then_fetch"} if placement.shards > 1 else {})

    def check(self) -> None:
        index = self._placement.index
        # A count, unlike a question about settings, is answered while the cluster has no leader.
        if self._connection.call("count", index=index, seconds=QUICK_SECONDS, tolerate=(404,)) is None:
            raise EngineError(f"{self._connection.name} has no index {index}. Run `moocsearch index` again.")

    def retrieve(self, queries: Sequence[EngineQuery]) -> list[Retrieval]:
        scopes = [Scope(query.visible) for query in queries]
        plans = list(map(self._plan, queries, scopes))
        replies = iter(self._search([search for searches, _ in plans for search in searches]) if queries else ())
        return [
            self._retrieval(query, scope, breadth, *islice(replies, len(searches)))
            for query, scope, (searches, breadth) in zip(queries, scopes, plans, strict=True)
        ]

    def nearest(self, vector: Vector, threshold: float, visible: Mask | None) -> Rows:
        scope = Scope(visible)
        if self._asks_by_meaning(scope):
            try:
                only = None if visible is None else _filter(scope)
                replies = self._search(self._meaning_searches(vector, self._candidates, only))
            except EngineError as error:
                log.error("Finding similar courses in the bundle: %s", error)
            else:
                return self._meaning.read(replies, vector, threshold, scope, self._candidates)[0].near
        return self._scan(vector, threshold, scope).near

    def _asks_by_meaning(self, scope: Scope) -> bool:
        return self._placement.has_means and not scope.has_few_passages(self._vectors, _FEW_PASSAGES)

    def _scan(self, vector: Vector, threshold: float, scope: Scope) -> Neighbours:
        if scope.has_few_passages(self._vectors, _FEW_PASSAGES):
            return scan_rows(self._vectors, vector, threshold, scope.rows)
        return scan(self._vectors, vector, threshold, scope)

    def _plan(self, query: EngineQuery, scope: Scope) -> tuple[list[_Search], int]:
        """The search for words, then any for vectors, and the number of courses that those ask for."""
        # The few hidden courses of a wide scope are dropped from a slightly longer list.
        words = _words_search(query, DEPTH, _filter(scope)) if scope.is_narrow else _words_search(query, scope.depth)
        searches = [(self._words_header, words)]
        if query.vector is None or not self._asks_by_meaning(scope):
            return searches, 0
        breadth = self._meaning.breadth(query.vector, query.threshold, scope)
        return searches + self._meaning_searches(query.vector, breadth, _vector_filter(scope)), breadth

    def _meaning_searches(self, vector: Vector, breadth: int, only: dict[str, Any] | None) -> list[_Search]:
        return [(self._header, body) for body in self._meaning.bodies(vector, breadth, only)]

    def _retrieval(self, query: EngineQuery, scope: Scope, breadth: int, words: Any, *meaning: Any) -> Retrieval:
        best, scores = _best(words, scope)
        if len(best) < DEPTH and len(words["hits"]["hits"]) == scope.depth:  # hidden courses took too many places
            [words] = self._search([(self._words_header, _words_search(query, DEPTH, _filter(scope)))])
            best, scores = _best(words, scope)
        found = self._neighbours(query, scope, breadth, meaning)
        near = found.near
        if allowed := words["aggregations"].get("allowed"):
            near = np.intersect1d(near, bitmaps.numbers(allowed))
        complete = scope.keep(bitmaps.numbers(words["aggregations"]["complete"]["rows"]))
        return Retrieval(best, self._bm25_factor * scores, complete, near, found.nearby)

    def _neighbours(self, query: EngineQuery, scope: Scope, breadth: int, replies: Sequence[Any]) -> Neighbours:
        if query.vector is None:
            return NO_NEIGHBOURS
        if not replies:
            return self._scan(query.vector, query.threshold, scope)
        found, wider = self._meaning.read(replies, query.vector, query.threshold, scope, breadth)
        if wider is None:
            return found
        replies = self._search(self._meaning_searches(query.vector, wider, _vector_filter(scope)))
        return self._neighbours(query, scope, wider, replies)

    def _search(self, searches: list[_Search]) -> list[Any]:
        body = msgspec.json.Encoder().encode_lines(line for search in searches for line in search)
        # A node that leaves in the middle of a search fails its part of it, and a replica answers the next try.
        for _ in range(2):
            replies = self._connection.search(self._placement.index, body, self._seconds)["responses"]
            if not (fault := next(filter(None, map(_fault, replies)), None)):
                return replies
        raise EngineError(
            f"A search on {self._connection.name} failed ({self._connection.reason(fault)}). Check its health."
        )


def _vector_filter(scope: Scope) -> dict[str, Any] | None:
    return _filter(scope) if is_filtered(scope) else None


def _filter(scope: Scope) -> dict[str, Any]:
    """It names the visible courses or the hidden ones, whichever are fewer."""
    rows = (scope.rows if scope.is_narrow else scope.hidden_rows).tolist()
    lists = [{"terms": {"row": rows[at : at + _MOST_TERMS]}} for at in range(0, len(rows) or 1, _MOST_TERMS)]
    return {"bool": {"should" if scope.is_narrow else "must_not": lists}}


def _best(reply: dict[str, Any], scope: Scope) -> tuple[Rows, Scores]:
    hits = [hit["sort"] for hit in reply["hits"]["hits"]]
    rows, scores = np.array([row for _, row in hits], np.int64), np.array([score for score, _ in hits], np.float32)
    places = scope.best(rows)
    return rows[places], scores[places]


def _fault(reply: dict[str, Any]) -> object:
    """Part of an answer would pass for all of it, with wrong totals."""
    if "error" in reply:
        return reply["error"]
    return "some shards did not answer" if is_partial(reply) else None


def _words_search(query: EngineQuery, depth: int, only: dict[str, Any] | None = None) -> dict[str, Any]:
    slots = [(slot, _slot(slot, query.weights)) for slot in query.slots]
    required = [query for slot, query in slots if slot.required]
    others = [query for slot, query in slots if not slot.required]
    needed = [query for slot, query in slots if not slot.required and not slot.optional]
    rows = bitmaps.aggregation("row")
    any_slot = {"bool": {"must": required, "should": others}}
    return {
        "query": {"bool": {"must": any_slot, "filter": only}} if only else any_slot,
        "size": depth,
        "sort": ["_score", "row"],
        "stored_fields": "_none_",
        "track_total_hits": False,
        "aggs": {
            "complete": {"filter": {"bool": {"filter": needed}}, "aggs": {"rows": rows}},
            **({"allowed": rows} if required else {}),
        },
    }


def _slot(slot: Slot, weights: dict[str, float]) -> dict[str, Any]:
    choices = [_alternative(alternative, weights) for alternative in slot.alternatives]
    return choices[0] if len(choices) == 1 else {"dis_max": {"queries": choices}}


def _alternative(alternative: Alternative, weights: dict[str, float]) -> dict[str, Any]:
    terms, boosts = sought(alternative, weights)
    kind, key = ("term", "value") if len(terms) == 1 else ("match_phrase", "query")
    clauses = [{kind: {field: {key: " ".join(terms), "boost": boost}}} for field, boost in boosts.items()]
    return {"bool": {"should": clauses}}
