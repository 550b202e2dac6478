"""Runs a WSGI application on a production server."""

import ctypes
import gc
import platform
import signal
import socket
import sys
import time
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

import waitress
from waitress.channel import HTTPChannel
from waitress.task import WSGITask

from moocsearch.logs import start_logging
from search_core.errors import SettingsError
from search_core.metrics import WAITED
from search_core.settings import Listener, Proxy, Server

_M_ARENA_MAX = -8
#: An application refuses a body past its own limit in its own words. Past this one, the server stops reading.
_MAX_BODY = 32 << 20
_MAX_PROXIED_BODY = 1 << 31


class _Task(WSGITask):  # type: ignore[misc]
    def get_environment(self) -> WSGIEnvironment:
        environ = super().get_environment()
        environ[WAITED] = time.time() - self.channel.last_activity
        return environ


class _Channel(HTTPChannel):  # type: ignore[misc]
    task_class = _Task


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
    server.channel_class = _Channel
    return server


def run(app: WSGIApplication, settings: Listener, listener: socket.socket, ready: Callable[[str], None]) -> None:
    server = create_server(app, settings, listener)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # waitress then lets running requests finish
    gc.freeze()  # or each full collection would walk the bundle's tables, in the middle of a search
    host, port = listener.getsockname()[:2]
    ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    server.run()
