"""Reads that fail sooner than give a part for the whole."""

from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any

from es_plugin.cluster.connection import Connection
from search_core.errors import EngineError

_SCROLL_LIFE = "5m"
#: A scroll expires by itself, so clearing it is not worth a long wait.
_CLEARING_SECONDS = 5


def is_partial(reply: dict[str, Any]) -> bool:
    shards = reply.get("_shards", {})
    return bool(reply.get("timed_out")) or shards.get("successful", 0) < shards.get("total", 0)


def partial_error(connection: Connection, index: str) -> EngineError:
    return EngineError(f"{connection.name} gave only a part of {index}. Check its health and try again.")


def scroll(connection: Connection, index: str, search: dict[str, Any]) -> Generator[dict[str, Any], None, None]:
    """Every hit, as of one moment. They are counted, since a request that is sent again skips a page."""
    from opensearchpy.helpers import scan

    pages, count = _WholePages(connection), 0
    with closing(scan(pages, search, scroll=_SCROLL_LIFE, size=search["size"], index=index)) as hits:
        for count, hit in enumerate(hits, 1):
            yield hit
            if count == pages.total:
                break
    if count != pages.total:
        raise partial_error(connection, index)


class _WholePages:
    """Stands as the client of the scan helper, which alone would accept a page that timed out or lacks a shard."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.total: int | None = None

    def search(self, *, index: str, body: dict[str, Any], scroll: str, **_: object) -> dict[str, Any]:
        page = self._connection.call("search", index=index, body=body, scroll=scroll)
        total = page.get("hits", {}).get("total")
        self.total = total["value"] if isinstance(total, dict) else total  # Elasticsearch 6 gives a bare number
        return self._whole(page)

    def scroll(self, *, body: dict[str, Any]) -> dict[str, Any]:
        return self._whole(self._connection.call("scroll", body=body))

    def clear_scroll(self, *, body: dict[str, Any], **_: object) -> None:
        with suppress(EngineError):  # a login may lack the permission, and a scroll lapses by itself
            self._connection.call("clear_scroll", body=body, seconds=_CLEARING_SECONDS)

    def _whole(self, page: dict[str, Any]) -> dict[str, Any]:
        if "_shards" in page and not is_partial(page):
            return page
        # An empty page ends the scan, which then clears the scroll. With no total, no count is right.
        self.total = None
        return page | {"hits": {}}
