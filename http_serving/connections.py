"""The limits on connections and requests, which hold for any ASGI application.

uvicorn waits without end for a client that sends or reads nothing, and its own limit counts idle connections and
refuses health checks. So each connection is watched here, as an asyncio protocol that leaves the HTTP to uvicorn's.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, MutableMapping
from contextvars import ContextVar
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, cast

import msgspec
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
ASGIApplication = Callable[[Scope, Receive, Send], Awaitable[None]]

MAX_HEAD = 256 << 10
#: Longer than load balancers keep an idle connection, so that they never send on one that we are closing.
IDLE_SECONDS = 120

#: A request's task inherits it from the connection whose data started the task.
_CONNECTION = ContextVar["Connection"]("connection")


@dataclass(frozen=True)
class Policy:
    max_connections: int
    max_body: int
    #: Gives the body of a refusal, from its status, code and message.
    failure: Callable[[int, str, str], object]
    #: Whether a request is answered even past the limit on requests.
    is_health_check: Callable[[Scope], bool]
    #: Whether a request's target must reach the application exactly as it was written.
    keeps_targets: bool

    @property
    def max_requests(self) -> int:
        """The other half leaves room to connect, for a health check or to be told that the server is full."""
        return self.max_connections // 2


@dataclass(frozen=True)
class _Refusal:
    status: HTTPStatus
    code: str
    message: str

    def reply(self, policy: Policy) -> tuple[list[tuple[bytes, bytes]], bytes]:
        body = msgspec.json.encode(policy.failure(self.status.value, self.code, self.message))
        headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(body)),
            (b"connection", b"close"),
        ]
        if self.status == HTTPStatus.SERVICE_UNAVAILABLE:
            headers.append((b"retry-after", b"1"))
        return headers, body


_FULL = _Refusal(
    HTTPStatus.SERVICE_UNAVAILABLE, "overloaded", "The server has more requests than it takes. Try again in a moment."
)
_LONG_HEAD = _Refusal(
    HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
    "request_header_fields_too_large",
    f"The URL and headers are too long. Keep them to {MAX_HEAD:,} bytes.",
)
_LARGE_BODY = _Refusal(
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "request_entity_too_large", "The body is too large. Send it in smaller parts."
)


class _LargeBodyError(Exception):
    pass


class Connections:
    """One server's open connections. Each is either at work on a request, or waiting for its client."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.open: set[Connection] = set()
        #: Since when, the earliest first.
        self.waiting: dict[Connection, float] = {}

    def add(self, connection: "Connection") -> None:
        """Past the limit, the longest wait ends. Idle and slow clients can therefore keep nobody out."""
        self.open.add(connection)
        self.waiting[connection] = time.monotonic()
        if len(self.open) > self.policy.max_connections:
            next(iter(self.waiting)).abort()

    def remove(self, connection: "Connection") -> None:
        self.open.discard(connection)
        self.waiting.pop(connection, None)

    def waiting_for(self, seconds: float) -> list["Connection"]:
        limit, found = time.monotonic() - seconds, []
        for connection, since in self.waiting.items():
            if since > limit:
                break
            found.append(connection)
        return found

    @property
    def is_full(self) -> bool:
        return len(self.open) - len(self.waiting) > self.policy.max_requests


class Connection(asyncio.Protocol):
    """`arguments` are those that uvicorn gives to a protocol. They are passed on unread."""

    def __init__(self, connections: Connections, **arguments: Any) -> None:
        self._connections = connections
        self._arguments = arguments
        self._http: asyncio.Protocol | None = None
        self._requests = 0
        self._head_bytes = 0
        self._expects_body = False
        self._awaits_body = False
        self._awaits_reading = False

    @property
    def is_silent(self) -> bool:
        return self._http is None

    @property
    def is_answering(self) -> bool:
        return self._requests > 0

    def abort(self) -> None:
        self._connections.remove(self)
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.remove(self)
        if self._http:
            self._http.connection_lost(error)

    def data_received(self, data: bytes) -> None:
        if self._head_bytes > MAX_HEAD:
            self._refuse_unfinished_head()
            return
        if not self._expects_body:
            self._head_bytes += len(data)
        _CONNECTION.set(self)
        if not self._http:
            self._http = self._protocol_for(data)(**self._arguments)
            self._http.connection_made(self._transport)
        self._http.data_received(data)

    def pause_writing(self) -> None:
        self._awaits_reading = True
        self._note_progress()
        if self._http:
            self._http.pause_writing()

    def resume_writing(self) -> None:
        self._awaits_reading = False
        self._note_progress()
        if self._http:
            self._http.resume_writing()

    async def answer(self, app: ASGIApplication, scope: Scope, receive: Receive, send: Send) -> None:
        self._requests += 1
        self._head_bytes, self._expects_body = 0, True
        self._note_progress()
        try:
            if refusal := self._refusal_of(scope):
                await self._refuse(refusal, send)
            else:
                await app(scope, self._watched(receive), send)
        except _LargeBodyError:
            await self._refuse(_LARGE_BODY, send)
        except asyncio.CancelledError:
            if self in self._connections.open:  # otherwise the server has stopped, and said what went unanswered
                raise
        finally:
            self._requests -= 1
            self._expects_body = False
            self._note_progress()

    def _protocol_for(self, first_data: bytes) -> Callable[..., asyncio.Protocol]:
        """httptools saves 0.1 ms a request. But it normalises the target, and it drops the body of a request that
        offers an upgrade to HTTP/2, as those of Java's own client do."""
        if self._connections.policy.keeps_targets or b"\nupgrade:" in first_data.lower():
            return H11Protocol
        return HttpToolsProtocol

    def _note_progress(self) -> None:
        """Part of a head is no progress, so a head that trickles in has `IDLE_SECONDS` in all."""
        self._connections.waiting.pop(self, None)
        if self in self._connections.open and (not self._requests or self._awaits_body or self._awaits_reading):
            self._connections.waiting[self] = time.monotonic()

    def _refusal_of(self, scope: Scope) -> _Refusal | None:
        policy, head_bytes = self._connections.policy, len(scope["raw_path"]) + len(scope["query_string"])
        for name, value in scope["headers"]:
            head_bytes += len(name) + len(value)
            if name == b"content-length" and int(value) > policy.max_body:
                return _LARGE_BODY
        if head_bytes > MAX_HEAD:
            return _LONG_HEAD
        return _FULL if self._connections.is_full and not policy.is_health_check(scope) else None

    def _watched(self, receive: Receive) -> Receive:
        body_bytes = 0

        async def watched() -> Message:
            nonlocal body_bytes
            if not self._expects_body:  # the application listens for the client's leaving, and is still at work
                return await receive()
            self._awaits_body = True
            self._note_progress()
            try:
                message = await receive()
            finally:
                self._awaits_body = False
                self._note_progress()
            self._expects_body = message.get("more_body", False)
            body_bytes += len(message.get("body", b""))
            if body_bytes > self._connections.policy.max_body:
                raise _LargeBodyError
            return message

        return watched

    async def _refuse(self, refusal: _Refusal, send: Send) -> None:
        headers, body = refusal.reply(self._connections.policy)
        await send({"type": "http.response.start", "status": refusal.status.value, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    def _refuse_unfinished_head(self) -> None:
        """uvicorn has no request yet that it could answer."""
        if not self._requests:
            headers, body = _LONG_HEAD.reply(self._connections.policy)
            status = f"HTTP/1.1 {_LONG_HEAD.status.value} {_LONG_HEAD.status.phrase}".encode()
            self._transport.write(b"\r\n".join([status, *map(b": ".join, headers), b"", body]))
        self._transport.close()


def limited(app: ASGIApplication) -> ASGIApplication:
    """The application behind the limits of the `Connection` that each request came on."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        await _CONNECTION.get().answer(app, scope, receive, send)

    return answer
