"""Bulk writes in which every item is accounted for."""

from collections.abc import Callable, Iterable
from itertools import islice

from es_plugin.cluster.clients import Action
from es_plugin.cluster.connection import Connection
from search_core.errors import EngineError

#: The bulk helpers' own size of a request. It is also the most that is sent again after a gateway's error.
_BATCH = 500
#: The document was already there, or already gone.
_ALREADY_DONE = (("create", 409), ("delete", 404))


def write_all(
    connection: Connection, index: str, documents: Iterable[object], advance: Callable[[int], None] = lambda _: None
) -> None:
    """Each course's id is its position, so that sending it twice stores it once."""
    actions = ({"_id": str(number), "_source": document} for number, document in enumerate(documents))
    apply_all(connection, index, actions, "did not store every course ({}). Mend that and index again.", advance)


def apply_all(
    connection: Connection,
    index: str,
    actions: Iterable[Action],
    complaint: str,
    advance: Callable[[int], None] = lambda _: None,
) -> None:
    """`complaint` has a place for the reason of a refusal."""
    remaining = iter(actions)
    while batch := list(islice(remaining, _BATCH)):
        outcomes = connection.bulk(index, batch)
        reasons = [
            item.get("error")
            for succeeded, outcome in outcomes
            for verb, item in outcome.items()
            if not succeeded and (verb, item["status"]) not in _ALREADY_DONE
        ]
        if len(outcomes) < len(batch):
            reasons.append("its reply leaves some out")
        if reasons:
            raise EngineError(f"{connection.name} {complaint.format(connection.reason(reasons[0]))}")
        advance(len(batch))
