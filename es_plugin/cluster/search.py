"""Retrieval on a cluster: words and vectors in one round trip."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from es_plugin.cluster import bitmaps
from es_plugin.cluster.connection import QUICK_SECONDS, Connection
from es_plugin.cluster.dialects import DIALECTS
from es_plugin.cluster.scrolling import is_partial
from es_plugin.engine import DEPTH, NO_ROWS, EngineQuery, Retrieval, sought
from search_core.errors import EngineError
from search_core.manifest import Placement
from search_core.ragged import Rows
from search_core.rewrite import Alternative, Slot
from search_core.settings import Engine
from search_core.vectors import Vector, Vectors, cosines

#: Approximate search misses most at the far end of what it returns, so that end must lie below the threshold.
_TRUSTED_SHARE = 0.5


class ClusterEngine:
    """Searches the bundle's own index by name, so that a request never meets another generation."""

    def __init__(self, connection: Connection, placement: Placement, vectors: Vectors, settings: Engine) -> None:
        self._connection = connection
        self._placement = placement
        self._vectors = vectors
        self._candidates = settings.candidates
        self._seconds = settings.timeout
        self._dialect = DIALECTS[placement.product]
        # Each copy of a shard builds its own vector graph. Keeping to one makes the pages of a search agree.
        self._header = {"preference": placement.index, "request_cache": False}

    def check(self) -> None:
        index = self._placement.index
        # A count, unlike a question about settings, is answered while the cluster has no leader.
        if self._connection.call("count", index=index, seconds=QUICK_SECONDS, tolerate=(404,)) is None:
            raise EngineError(f"{self._connection.name} has no index {index}. Run `moocsearch index` again.")

    def retrieve(self, queries: Sequence[EngineQuery]) -> list[Retrieval]:
        searches = [self._searches(query) for query in queries]
        replies = iter(self._search([line for own in searches for search in own for line in search]) if queries else ())
        return [
            self._retrieval(query, *islice(replies, len(own))) for query, own in zip(queries, searches, strict=True)
        ]

    def _searches(self, query: EngineQuery) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """The header and body of the search for words, and of the one for vectors if there is one."""
        # With several shards, BM25 needs the statistics of them all.
        spread = {"search_type": "dfs_query_then_fetch"} if self._placement.shards > 1 else {}
        searches = [(self._header | spread, _words_search(query))]
        if query.vector is not None and self._placement.searches_vectors:
            nearest = self._dialect.nearest(query.vector.tolist(), self._candidates)
            searches.append((self._header, {"size": 0, **nearest, "aggs": {"nearest": bitmaps.aggregation("passage")}}))
        return searches

    def _retrieval(self, query: EngineQuery, words: dict[str, Any], *meaning: dict[str, Any]) -> Retrieval:
        near = NO_ROWS if query.vector is None else self._near(query.vector, query.threshold, meaning)
        if allowed := words["aggregations"].get("allowed"):
            near = np.intersect1d(near, bitmaps.numbers(allowed))
        hits = [hit["sort"] for hit in words["hits"]["hits"]]
        return Retrieval(
            best=np.array([row for _, row in hits], np.int64),
            scores=np.array([score for score, _ in hits], np.float32),
            complete=bitmaps.numbers(words["aggregations"]["complete"]["rows"]),
            near=near,
        )

    def _search(self, lines: list[Any]) -> list[Any]:
        body = msgspec.json.Encoder().encode_lines(lines)
        # A node that leaves in the middle of a search fails its part of it, and a replica answers the next try.
        for _ in range(2):
            replies = self._connection.search(self._placement.index, body, self._seconds)["responses"]
            if not (fault := next(filter(None, map(_fault, replies)), None)):
                return replies
        raise EngineError(
            f"A search on {self._connection.name} failed ({self._connection.reason(fault)}). Check its health."
        )

    def _near(self, vector: Vector, threshold: float, replies: Sequence[Any]) -> Rows:
        if replies:
            passages = bitmaps.numbers(replies[0]["aggregations"]["nearest"])
            close = passages[cosines(vector, self._vectors.passages.take(passages, axis=0)) >= threshold]
            if len(close) <= _TRUSTED_SHARE * self._candidates:
                return np.unique(self._vectors.owners[close])
        return self._vectors.within(vector, threshold)


def _fault(reply: dict[str, Any]) -> object:
    """Part of an answer would pass for all of it, with wrong totals."""
    if "error" in reply:
        return reply["error"]
    return "some shards did not answer" if is_partial(reply) else None


def _words_search(query: EngineQuery) -> dict[str, Any]:
    slots = [(slot, _slot(slot, query.weights)) for slot in query.slots]
    required = [query for slot, query in slots if slot.required]
    others = [query for slot, query in slots if not slot.required]
    needed = [query for slot, query in slots if not slot.required and not slot.optional]
    rows = bitmaps.aggregation("row")
    return {
        "query": {"bool": {"must": required, "should": others}},
        "size": DEPTH,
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
