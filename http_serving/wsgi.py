"""Runs a WSGI application under ASGI, with separate threads for each kind of request.

A thread never waits for a client: it gets a request once the body is whole, and hands the reply over in parts. Common
adapters hold a thread for as long as a client is slow, and cross between threads four times for each reply.
"""

import asyncio
import io
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication, WSGIEnvironment

from http_serving.connections import Message, Receive, Scope, Send
from http_serving.metrics import WAITED

T = TypeVar("T")
_Job = tuple[Callable[[], Any], asyncio.Future[Any]]

#: A larger body waits on the disk.
_BODY_IN_MEMORY = 512 << 10
#: A large reply goes out in parts, so that a slow download is seen to make progress.
_PART = 256 << 10
#: So that one costly request does not close its pool for long.
_MAX_REST_SECONDS = 2


@dataclass(frozen=True)
class Pool:
    threads: int
    #: The share of a processor that each thread may use. All threads run Python code in turns, so a busy pool would
    #: slow the others however many processors there are.
    share: float = 1


class _Threads:
    """Daemon threads, since the process would wait at exit for those of a `ThreadPoolExecutor`, however stalled.

    A job goes to the thread that worked last, whose memory is still in the processor's caches.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._lock = threading.Lock()
        #: The inboxes of the threads that have no job, and the jobs that have no thread. One of the two is empty.
        self._idle: list[SimpleQueue[_Job | None]] = []
        self._waiting = deque[_Job | None]()
        for _ in range(pool.threads):
            threading.Thread(target=self._work, daemon=True).start()

    def run(self, function: Callable[[], T]) -> asyncio.Future[T]:
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._give((function, result))
        return result

    def close(self) -> None:
        for _ in range(self._pool.threads):
            self._give(None)

    def _give(self, job: _Job | None) -> None:
        with self._lock:
            if self._idle:
                self._idle.pop().put(job)
            else:
                self._waiting.append(job)

    def _take(self, inbox: SimpleQueue[_Job | None]) -> _Job | None:
        with self._lock:
            if self._waiting:
                return self._waiting.popleft()
            self._idle.append(inbox)
        return inbox.get()

    def _work(self) -> None:
        rested_at, inbox = time.thread_time(), SimpleQueue[_Job | None]()
        while job := self._take(inbox):
            self._do(*job)
            del job  # or an idle thread would keep its last reply in memory
            if self._pool.share < 1:
                time.sleep(min((time.thread_time() - rested_at) * (1 / self._pool.share - 1), _MAX_REST_SECONDS))
                rested_at = time.thread_time()

    @staticmethod
    def _do(function: Callable[[], Any], result: asyncio.Future[Any]) -> None:
        def settle(setter: Callable[[Any], None], outcome: object) -> None:
            if not result.cancelled():
                setter(outcome)

        if result.cancelled():
            return
        try:
            settling = partial(settle, result.set_result, function())
        except Exception as error:
            settling = partial(settle, result.set_exception, error)
        with suppress(RuntimeError):  # the server has stopped
            result.get_loop().call_soon_threadsafe(settling)


class _Exchange:
    """One call of the application. Its methods run on a thread."""

    def __init__(self, app: WSGIApplication, environ: WSGIEnvironment) -> None:
        self._app = app
        self._environ = environ
        self._queued = time.monotonic()
        self._reply: Iterable[bytes] = ()
        self._parts: Iterator[bytes] = iter(())
        self._bytes_left: int | None = None
        self.start: Message = {}
        self.is_finished = False

    def first_part(self) -> bytes:
        self._environ[WAITED] = time.monotonic() - self._queued
        self._reply = self._app(self._environ, self._start_response)
        self._parts = iter(self._reply)
        return self.next_part()

    def next_part(self) -> bytes:
        part = next(self._parts, None)
        if part and self._bytes_left is not None:
            self._bytes_left -= len(part)
        if part is None or self._bytes_left == 0:  # so a reply in one part takes one turn on a thread
            part = (part or b"") + b"".join(self._parts)
            self.finish()
        return part

    def finish(self) -> None:
        self.is_finished = True
        if hasattr(self._reply, "close"):
            self._reply.close()

    def _start_response(self, status: str, headers: list[tuple[str, str]], _error: object = None, /) -> Any:
        encoded = [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        self._bytes_left = next((int(value) for name, value in encoded if name == b"content-length"), None)
        self.start = {"type": "http.response.start", "status": int(status[:3]), "headers": encoded}


class Adapter:
    """`pool_of` names the one of `pools` that answers a request."""

    def __init__(
        self, app: WSGIApplication, pools: Mapping[str, Pool], pool_of: Callable[[Scope], str], url_prefix: str
    ) -> None:
        self._app = app
        self._pools = {name: _Threads(pool) for name, pool in pools.items()}
        self._pool_of = pool_of
        self._url_prefix = url_prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        message = await receive()
        with SpooledTemporaryFile(_BODY_IN_MEMORY) if message.get("more_body") else io.BytesIO() as body:
            while message["type"] == "http.request":
                body.write(message["body"])
                if not message["more_body"]:
                    exchange = _Exchange(self._app, self._environ(scope, body))
                    await _reply(exchange, self._pools[self._pool_of(scope)], receive, send)
                    return
                message = await receive()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def _environ(self, scope: Scope, body: IO[bytes]) -> WSGIEnvironment:
        query, length = scope["query_string"].decode("latin-1"), body.tell()
        body.seek(0)
        environ = {
            "REQUEST_METHOD": scope["method"],
            "SCRIPT_NAME": self._url_prefix,
            "PATH_INFO": path_of(scope, self._url_prefix),
            "QUERY_STRING": query,
            "REMOTE_ADDR": (scope["client"] or ("",))[0],
            "SERVER_NAME": scope["server"][0],
            "SERVER_PORT": str(scope["server"][1]),
            "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": scope["scheme"],
            "wsgi.input": body,
            "wsgi.input_terminated": True,
            "wsgi.errors": sys.stderr,
            "wsgi.multithread": True,
            "wsgi.multiprocess": False,
            "wsgi.run_once": False,
        }
        for name, value in scope["headers"]:
            if name in (b"content-length", b"transfer-encoding"):
                environ["CONTENT_LENGTH"] = str(length)
            elif b"_" not in name:  # WSGI could not tell it from the header with a hyphen
                key, text = name.decode("latin-1").upper().replace("-", "_"), value.decode("latin-1")
                key = key if key == "CONTENT_TYPE" else f"HTTP_{key}"
                environ[key] = f"{environ[key]}, {text}" if key in environ else text
        return environ


def path_of(scope: Scope, url_prefix: str) -> str:
    """The path that the application routes by. A reverse proxy may have removed the prefix already."""
    path = "/" + unquote_to_bytes(scope["raw_path"]).decode("latin-1").lstrip("/")
    return path.removeprefix(url_prefix) if f"{path}/".startswith(f"{url_prefix}/") else path


async def _reply(exchange: _Exchange, threads: _Threads, receive: Receive, send: Send) -> None:
    part = await threads.run(exchange.first_part)
    if exchange.is_finished:
        await send(exchange.start)
        await _send_part(part, send, is_last=True)
        return
    leaving = asyncio.ensure_future(receive())  # after the body, the only message is that the client has left
    try:
        await send(exchange.start)
        while not exchange.is_finished and not leaving.done():
            await _send_part(part, send, is_last=False)
            part = await threads.run(exchange.next_part)
        if exchange.is_finished:
            await _send_part(part, send, is_last=True)
    finally:
        leaving.cancel()
        if not exchange.is_finished:
            threads.run(exchange.finish)


async def _send_part(part: bytes, send: Send, *, is_last: bool) -> None:
    for start in range(0, max(len(part), 1), _PART):
        more = not is_last or start + _PART < len(part)
        await send({"type": "http.response.body", "body": part[start : start + _PART], "more_body": more})
