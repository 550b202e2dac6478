"""The caller's side of one request under ASGI: its body as it arrives, and whether it is still there."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from http_serving.connections import Receive, Scope, Send
from site_proxy.messages import HOP_BY_HOP, Headers, Message, Reply

_NOT_FORWARDED = HOP_BY_HOP | {b"host", b"expect"}
#: Most requests end sooner than this, and never pay for a task that listens for the caller's leaving.
_WATCH_AFTER_SECONDS = 0.05


class Caller:
    """`presence` is made to expire when the caller leaves, which cancels all that is done within it."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, presence: asyncio.Timeout) -> None:
        self._scope = scope
        self._receive = receive
        self._send = send
        self._presence = presence
        self._has_more = True
        self._watching: asyncio.TimerHandle | asyncio.Task[None] | None = None
        self.has_reply = False

    @property
    def target(self) -> str:
        path, query = self._scope["raw_path"], self._scope["query_string"]
        return (path + b"?" + query if query else path).decode(errors="replace")

    def headers(self) -> dict[str, str]:
        """Those that are for the engine, with repeated ones joined."""
        listed = b",".join(value for name, value in self._scope["headers"] if name == b"connection")
        private = _NOT_FORWARDED.union(listed.lower().replace(b",", b" ").split()) - {b"content-length"}
        headers: dict[str, str] = {}
        for name, value in self._scope["headers"]:
            if name not in private:
                key, text = name.decode("latin-1"), value.decode(errors="replace")
                headers[key] = f"{headers[key]}, {text}" if key in headers else text
        return headers

    async def message(self, whole_up_to: int) -> Message:
        """A body past so many bytes is left as a stream, and is never held in memory."""
        start = bytearray(await self._part())
        while self._has_more and len(start) <= whole_up_to:
            start += await self._part()
        body = self._stream(bytes(start)) if self._has_more else bytes(start) or None
        return Message(self._scope["method"], self.target, self.headers(), body)

    async def reply(self, reply: Reply) -> None:
        await self.start_reply(reply.status, reply.headers)
        await self.send_part(reply.content, is_last=True)

    async def start_reply(self, status: int, headers: Headers) -> None:
        self.has_reply = True
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def send_part(self, part: bytes, *, is_last: bool) -> None:
        await self._send({"type": "http.response.body", "body": part, "more_body": not is_last})

    def close(self) -> None:
        if self._watching:
            self._watching.cancel()

    async def _stream(self, start: bytes) -> AsyncIterator[bytes]:
        yield start
        while self._has_more:
            yield await self._part()

    async def _part(self) -> bytes:
        event = await self._receive()
        if event["type"] == "http.disconnect":
            self._leave()
            await asyncio.Future()  # until it is cancelled, so that half a body is never taken for a whole one
        self._has_more = event.get("more_body", False)
        if not self._has_more:
            self._watching = asyncio.get_running_loop().call_later(_WATCH_AFTER_SECONDS, self._watch)
        return event.get("body", b"")

    def _watch(self) -> None:
        async def wait_for_leaving() -> None:
            await self._receive()  # after the body, the only event is that the caller has left
            self._leave()

        self._watching = asyncio.create_task(wait_for_leaving())

    def _leave(self) -> None:
        with suppress(RuntimeError):  # the request has ended already
            self._presence.reschedule(0)
