"""Runs a WSGI or an ASGI application on uvicorn."""

import asyncio
import ctypes
import gc
import inspect
import logging
import math
import os
import platform
import resource
import signal
import socket
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from typing import Any, cast
from wsgiref.types import WSGIApplication

import uvicorn
import uvloop

from http_serving.connections import (
    IDLE_SECONDS,
    MAX_HEAD,
    ASGIApplication,
    Connection,
    Connections,
    Policy,
    Scope,
    limited,
)
from http_serving.flask_apps import Failure, Fault, engine_failure
from http_serving.wsgi import Adapter, Pool, path_of
from search_core.errors import SettingsError
from search_core.settings import Listener, Proxy, Server

log = logging.getLogger(__name__)

_M_ARENA_MAX = -8
_FIRST_SYSTEMD_SOCKET = 3
#: An application refuses a body past its own limit in its own words. Past this one, the server stops reading.
_MAX_BODY = 32 << 20
_MAX_PROXIED_BODY = 1 << 31
MAX_CONNECTIONS = 2000
#: Its socket, a body on the disk, a connection to the cluster, and a share for all else that the process opens.
_FILES_PER_CONNECTION = 4
#: Requests of these kinds neither wait for the threads of searches, nor take them. With two, one may be slow.
_SEPARATE_POOLS = {"health": Pool(threads=2), "console": Pool(threads=2, share=0.05)}
#: Less than the 30 seconds after which Kubernetes kills, so that the logged searches are still written.
_DRAIN_SECONDS = 25
#: After a signal, requests that were already on their way are still taken for this long.
_ARRIVAL_SECONDS = 1
_WATCH_SECONDS = 0.1


def share_one_heap() -> None:
    """glibc gives each thread a heap that keeps its peak size, which adds 100 MB to a server."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def listen(settings: Listener) -> socket.socket:
    """Under systemd's socket activation it is the socket that systemd holds, which outlasts a restart."""
    if os.environ.get("LISTEN_PID") == str(os.getpid()):
        return socket.socket(fileno=_FIRST_SYSTEMD_SOCKET)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=MAX_CONNECTIONS)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port or --host."
        ) from None


def url_of(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Uvicorn(uvicorn.Server):
    def capture_signals(self) -> Any:
        """Ours are in place already. uvicorn's would raise a signal again, which skips what must run at exit."""
        return nullcontext()


class HttpServer:
    """`lifespan` is entered on the server's event loop, for as long as it serves."""

    def __init__(
        self,
        app: WSGIApplication | ASGIApplication,
        settings: Listener,
        listener: socket.socket,
        lifespan: AbstractAsyncContextManager[object] | None = None,
    ) -> None:
        self._lifespan = lifespan or nullcontext()
        self._listener = listener
        self._connections = Connections(_policy(settings))
        self._adapter = None
        if not _is_asgi(app):
            pools = {"main": Pool(settings.threads), **_SEPARATE_POOLS}
            app = self._adapter = Adapter(
                cast(WSGIApplication, app), pools, partial(_kind_of, settings), _url_prefix(settings)
            )
        config = uvicorn.Config(
            limited(cast(ASGIApplication, app)),
            http=cast(type[asyncio.Protocol], partial(Connection, self._connections)),
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",  # its warnings are of bad requests, with which any client could fill the log
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=not isinstance(settings, Proxy),  # the proxy passes on the cluster's headers
            backlog=MAX_CONNECTIONS,
            h11_max_incomplete_event_size=4 * MAX_HEAD,  # ours comes first, and refuses in the right shape
            timeout_keep_alive=IDLE_SECONDS,
            timeout_lame_duck=_ARRIVAL_SECONDS,
        )
        self._uvicorn = _Uvicorn(config)

    def serve(self) -> None:
        try:
            uvloop.run(self._serve_in_lifespan())
        finally:
            if self._adapter:
                self._adapter.close()

    def stop(self) -> None:
        """Requests in flight are answered, unless it is called again. Any thread may call it."""
        self._uvicorn.force_exit, self._uvicorn.should_exit = self._uvicorn.should_exit, True

    async def _serve_in_lifespan(self) -> None:
        async with self._lifespan:
            await self._serve()

    async def _serve(self) -> None:
        serving, deadline = asyncio.create_task(self._uvicorn.serve([self._listener])), math.inf
        while not serving.done() and not self._uvicorn.force_exit and time.monotonic() < deadline:
            await asyncio.wait([serving], timeout=_WATCH_SECONDS)
            for connection in self._connections.waiting_for(IDLE_SECONDS):
                connection.abort()
            if self._uvicorn.should_exit:
                deadline = min(deadline, time.monotonic() + _DRAIN_SECONDS)
                for connection in self._connections.waiting_for(_ARRIVAL_SECONDS):
                    if connection.is_silent:  # uvicorn closes the other idle ones
                        connection.abort()
        if unanswered := sum(connection.is_answering for connection in self._connections.open):
            log.warning("Stopping with %d requests unanswered", unanswered)
        self._uvicorn.force_exit = True
        while self._connections.open or not serving.done():
            for connection in list(self._connections.open):
                connection.abort()
            await asyncio.sleep(_WATCH_SECONDS)
        await serving


def run(
    app: WSGIApplication | ASGIApplication, settings: Listener, listener: socket.socket, ready: Callable[[str], None]
) -> None:
    """Until SIGTERM or Ctrl+C. Requests in flight are then answered, unless a second signal comes."""
    server = HttpServer(app, settings, listener)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: server.stop())
    gc.freeze()  # or each full collection would walk the bundle's tables, in the middle of a search
    ready(url_of(*listener.getsockname()[:2]))
    server.serve()
    gc.unfreeze()  # or native libraries report their frozen objects as leaks at exit


def _is_asgi(app: WSGIApplication | ASGIApplication) -> bool:
    return inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(type(app).__call__)


def _policy(settings: Listener) -> Policy:
    is_proxy = isinstance(settings, Proxy)
    return Policy(
        max_connections=_connection_limit(),
        max_body=_MAX_PROXIED_BODY if is_proxy else _MAX_BODY,
        failure=engine_failure if is_proxy else lambda _, code, message: Failure(Fault(code, message)),
        is_health_check=lambda scope: _kind_of(settings, scope) == "health",
        keeps_targets=is_proxy,
    )


def _connection_limit() -> int:
    """Raises the process's limit on open files to fit, which is often 1,024 to begin with."""
    wanted = MAX_CONNECTIONS * _FILES_PER_CONNECTION
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    limit = allowed // _FILES_PER_CONNECTION
    if limit < MAX_CONNECTIONS:
        log.warning("The limit on open files allows only %d connections. Raise `ulimit -Hn` to %d.", limit, wanted)
    return limit


def _url_prefix(settings: Listener) -> str:
    prefix = settings.url_prefix.strip("/") if isinstance(settings, Server) else ""
    return f"/{prefix}".encode().decode("latin-1") if prefix else ""  # WSGI holds a path's bytes as Latin-1


def _kind_of(settings: Listener, scope: Scope) -> str:
    if isinstance(settings, Proxy):
        return "health" if scope["raw_path"] in (b"/_moocsearch/healthz", b"/_moocsearch/metrics") else "main"
    path = path_of(scope, _url_prefix(settings))
    if path in ("/healthz", "/metrics"):
        return "health"
    return "console" if f"{path}/".startswith("/console/") else "main"
