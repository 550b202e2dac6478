"""Runs a WSGI application on a production server."""

import ctypes
import gc
import logging
import platform
import select
import signal
import socket
import time
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

import msgspec
import waitress
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.task import ErrorTask, WSGITask

from moocsearch.logs import start_logging
from search_core.errors import SettingsError
from search_core.metrics import WAITED
from search_core.settings import Listener, Proxy, Server
from search_core.web import Failure, Fault, engine_failure

log = logging.getLogger(__name__)

_M_ARENA_MAX = -8
#: An application refuses a body past its own limit in its own words. Past this one, the server stops reading.
_MAX_BODY = 32 << 20
_MAX_PROXIED_BODY = 1 << 31
#: Less than the 30 seconds after which Kubernetes kills, so that the logged searches are still written.
_DRAIN_SECONDS = 25
#: A connection that was used this lately may have a request on its way.
_QUIET_SECONDS = 0.25


class _Task(WSGITask):  # type: ignore[misc]
    def get_environment(self) -> WSGIEnvironment:
        environ = super().get_environment()
        environ[WAITED] = time.time() - self.channel.last_activity
        return environ

    def build_response_header(self) -> bytes:
        if not self.channel.server.accepting:
            self.set_close_on_finish()
        return super().build_response_header()


class _Refusal(ErrorTask):  # type: ignore[misc]
    """A request that never reaches the application is refused in the application's shape all the same."""

    def execute(self) -> None:
        error = self.request.error
        code, message = error.reason.lower().replace(" ", "_"), f"{error.reason}: {error.body}"
        shaped = (
            engine_failure(error.code, code, message) if self.channel.server.is_proxy else Failure(Fault(code, message))
        )
        body = msgspec.json.encode(shaped)
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        self.write(body)


class _Channel(HTTPChannel):  # type: ignore[misc]
    task_class, error_task_class = _Task, _Refusal

    def is_idle(self) -> bool:
        is_busy = self.request or self.requests or self.total_outbufs_len
        return not is_busy and time.time() - self.last_activity > _QUIET_SECONDS


def prepare_process() -> None:
    start_logging()
    # glibc gives each thread a heap that keeps its peak size, which adds 100 MB to a server.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def listen(settings: Listener) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port or --host."
        ) from None


def url_of(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(app: WSGIApplication, settings: Listener, listener: socket.socket) -> Any:
    options: dict[str, object] = {"max_request_body_size": _MAX_BODY}
    if isinstance(settings, Proxy):  # it leaves limits and forwarding headers to the cluster
        options = {"max_request_body_size": _MAX_PROXIED_BODY, "clear_untrusted_proxy_headers": False}
    if isinstance(settings, Server):
        options["url_prefix"] = settings.url_prefix
    server = waitress.create_server(
        app,
        sockets=[listener],
        threads=settings.threads,
        asyncore_use_poll=True,
        connection_limit=1000,
        ident="moocsearch",
        **options,
    )
    server.channel_class, server.is_proxy = _Channel, isinstance(settings, Proxy)
    return server


def run(app: WSGIApplication, settings: Listener, listener: socket.socket, ready: Callable[[str], None]) -> None:
    """Until SIGTERM or Ctrl+C. Requests in flight are then answered, unless a second signal comes."""
    server, signals = create_server(app, settings, listener), list[int]()

    def stop(number: int, _: object) -> None:
        signals.append(number)
        server.pull_trigger()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    gc.freeze()  # or each full collection would walk the bundle's tables, in the middle of a search
    ready(url_of(*listener.getsockname()[:2]))
    while not signals:
        _turn(server, 1)
    _drain(server, lambda: len(signals) > 1)
    gc.unfreeze()  # or native libraries report their frozen objects as leaks at exit


def _turn(server: Any, seconds: float) -> None:
    wasyncore.poll2(seconds, server._map)


def _drain(server: Any, is_hurried: Callable[[], bool]) -> None:
    """waitress's own shutdown drops the requests that wait for a thread, and sends no more of any reply."""
    deadline = time.monotonic() + _DRAIN_SECONDS
    for _ in range(server.adj.backlog):
        if not select.select([server.socket], [], [], 0)[0]:
            break
        server.handle_accept()
    wasyncore.dispatcher.close(server)  # its own `close` would also end the trigger that the threads pull
    while server.active_channels and time.monotonic() < deadline and not is_hurried():
        _turn(server, 0.05)
        for channel in list(server.active_channels.values()):
            if channel.is_idle():
                channel.handle_close()
    if server.active_channels:
        log.warning("Stopping with %d requests unanswered", len(server.active_channels))
    server.task_dispatcher.shutdown(timeout=1)
