"""Bulk writes in which every item is accounted for."""

import time
from collections.abc import Callable, Iterable, Iterator

import msgspec

from es_plugin.cluster.connection import BACKOFF, Connection
from search_core.errors import EngineError

_BATCH_BYTES = 2_000_000


def write_all(
    connection: Connection, index: str, documents: Iterable[object], advance: Callable[[int], None] = lambda _: None
) -> None:
    for batch in _batches(documents):
        _write(connection, index, batch)
        advance(len(batch))


def _batches(documents: Iterable[object]) -> Iterator[list[bytes]]:
    """Each document's id is its position, so that sending it twice stores it once."""
    encode = msgspec.json.Encoder().encode_lines
    batch: list[bytes] = []
    size = 0
    for number, document in enumerate(documents):
        batch.append(encode([{"index": {"_id": str(number)}}, document]))
        size += len(batch[-1])
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _write(connection: Connection, index: str, batch: list[bytes]) -> None:
    pauses = iter(BACKOFF)
    while True:
        items = [item["index"] for item in connection.call("POST", f"/{index}/_bulk", b"".join(batch))["items"]]
        failed = [(lines, item) for lines, item in zip(batch, items, strict=True) if item["status"] >= 300]
        if not failed:
            return
        refused = next((item for _, item in failed if item["status"] not in (429, 503)), None)
        if refused or (pause := next(pauses, None)) is None:
            reason = connection.reason((refused or failed[0][1]).get("error"))
            raise EngineError(f"{connection.name} did not store every course ({reason}). Mend that and index again.")
        time.sleep(pause)
        batch = [lines for lines, _ in failed]
