"""Bulk writes in which every item is accounted for."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec

from es_plugin.cluster.connection import BACKOFF, Connection
from search_core.errors import EngineError

_BATCH_BYTES = 2_000_000
#: The document was already there, or already gone.
_ALREADY_DONE = (("create", 409), ("delete", 404))


def write_all(
    connection: Connection, index: str, documents: Iterable[object], advance: Callable[[int], None] = lambda _: None
) -> None:
    """Each course's id is its position, so that sending it twice stores it once."""
    actions = (({"index": {"_id": str(number)}}, document) for number, document in enumerate(documents))
    apply_all(connection, index, actions, "did not store every course ({}). Mend that and index again.", advance)


def apply_all(
    connection: Connection,
    index: str,
    actions: Iterable[Sequence[object]],
    complaint: str,
    advance: Callable[[int], None] = lambda _: None,
) -> None:
    """An action is its lines of a bulk request. `complaint` has a place for the reason of a refusal."""
    for batch in _batches(actions):
        if refused := _apply(connection, index, batch):
            raise EngineError(f"{connection.name} {complaint.format(connection.reason(refused.get('error')))}")
        advance(len(batch))


def _batches(actions: Iterable[Sequence[object]]) -> Iterator[list[bytes]]:
    encode = msgspec.json.Encoder().encode_lines
    batch: list[bytes] = []
    size = 0
    for action in actions:
        batch.append(encode(action))
        size += len(batch[-1])
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _apply(connection: Connection, index: str, batch: list[bytes]) -> dict[str, object] | None:
    """Gives an item that failed for good, if any did."""
    pauses = iter(BACKOFF)
    while True:
        items = connection.call("POST", f"/{index}/_bulk", b"".join(batch))["items"]
        failed = [
            (lines, outcome)
            for lines, item in zip(batch, items, strict=True)
            for verb, outcome in item.items()
            if outcome["status"] >= 300 and (verb, outcome["status"]) not in _ALREADY_DONE
        ]
        if not failed:
            return None
        refused = next((outcome for _, outcome in failed if outcome["status"] not in (429, 503)), None)
        if refused or (pause := next(pauses, None)) is None:
            return refused or failed[0][1]
        time.sleep(pause)
        batch = [lines for lines, _ in failed]
