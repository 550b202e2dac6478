"""The two official clients behind one shape. This package is the only place where they differ.

Each client keeps the connections, takes the nodes in turn, and hands a request from a node that fails to the next.
Neither looks for further nodes nor follows a redirect, so a login reaches the configured URLs alone.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from urllib3 import Timeout

#: One line of work for the bulk helpers: `_op_type`, `_id`, and `_source` unless it deletes.
Action = dict[str, Any]
#: Whether an action succeeded, and what the cluster said, under the action's type.
Outcome = tuple[bool, dict[str, Any]]

BUSY = (429, 502, 503, 504)
#: Pauses before a request is sent again to a busy cluster. Together they last a minute.
BACKOFF = (0.25, 0.5, 1, 2, 4, 8, 16, 30)
#: How long a node that failed is avoided, so that requests do not each wait for it. It does not grow with each
#: failure, as the clients would have it, since a node that is back would then be passed over when the next one stops.
REST_SECONDS = 2.0
#: Above any server's count of threads, since Elastic's client makes further ones wait. They are opened as needed.
CONNECTIONS_PER_NODE = 256
BULK_OPTIONS: dict[str, Any] = {
    # Far below the smallest limit on a request that we know of, Amazon's 10 MB.
    "max_chunk_bytes": 2_000_000,
    "raise_on_error": False,
    "max_retries": len(BACKOFF),
    "initial_backoff": BACKOFF[0],
    "max_backoff": BACKOFF[-1],
}


class Client(Protocol):
    def send(self, api: str, timeout: Timeout, arguments: dict[str, Any]) -> Any:
        """Calls a method that both clients have, such as "indices.create", and gives the decoded reply."""

    def bulk(self, index: str, actions: Sequence[Action], timeout: Timeout) -> list[Outcome]:
        """What the cluster rejects with status 429 is sent again after a pause."""


class RefusedError(Exception):
    """The reply is an error, or is not JSON."""

    def __init__(self, status: int, reply: object) -> None:
        self.status = status
        self.reply = reply if isinstance(reply, dict) else {}


class UnreachableError(Exception):
    """No node replied. The argument is urllib3's error for the last one."""


def unanswered(cause: object, last_statuses: Sequence[int]) -> RefusedError | UnreachableError:
    """A client reports only the node that it tried last. If another was merely busy, it is worth waiting for."""
    busy = [status for status in last_statuses if status in BUSY]
    return RefusedError(busy[0], None) if busy else UnreachableError(cause)


def failover(urls: Sequence[str]) -> dict[str, Any]:
    """One try for each node, and one more since a load balancer drops idle connections to a healthy node."""
    return {"max_retries": len(urls), "retry_on_status": BUSY, "retry_on_timeout": len(urls) > 1}
