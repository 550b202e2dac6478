"""Reads that fail sooner than give a part for the whole."""

from collections.abc import Generator
from contextlib import suppress
from typing import Any

from es_plugin.cluster.connection import Connection
from search_core.errors import EngineError

_SCROLL_LIFE = "5m"
_CLEARING_SECONDS = 5


def is_partial(reply: dict[str, Any]) -> bool:
    shards = reply.get("_shards", {})
    return bool(reply.get("timed_out")) or shards.get("successful", 0) < shards.get("total", 0)


def partial_error(connection: Connection, path: str) -> EngineError:
    return EngineError(f"{connection.name} gave only a part of {path.lstrip('/')}. Check its health and try again.")


def scroll(connection: Connection, path: str, search: dict[str, Any]) -> Generator[dict[str, Any], None, None]:
    """Every hit, as of one moment. They are counted, since a request that is sent again skips a page."""
    page = connection.call("POST", f"{path}/_search?scroll={_SCROLL_LIFE}", search | {"sort": ["_doc"]})
    try:
        total = page.get("hits", {}).get("total")
        left = total["value"] if isinstance(total, dict) else total  # Elasticsearch 6 gives a bare number
        while True:
            if left is None or is_partial(page):
                raise partial_error(connection, path)
            yield from (hits := page["hits"]["hits"])
            if not (left := left - len(hits)):
                return
            if not hits:
                raise partial_error(connection, path)
            page = connection.call("POST", "/_search/scroll", {"scroll": _SCROLL_LIFE, "scroll_id": page["_scroll_id"]})
    finally:
        with suppress(EngineError):  # it lapses by itself
            connection.call(
                "DELETE", "/_search/scroll", {"scroll_id": [page.get("_scroll_id")]}, seconds=_CLEARING_SECONDS
            )
