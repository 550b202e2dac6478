"""Runs a WSGI application on a production server."""

import ctypes
import logging
import platform
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

import waitress

from search_core.errors import SettingsError
from search_core.settings import Proxy, Server

_M_ARENA_MAX = -8
_MAX_BODY = 1 << 20
_MAX_PROXIED_BODY = 1 << 31


def share_one_heap() -> None:
    """glibc gives each thread a heap that keeps its peak size, which adds 100 MB to a server."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def listen(settings: Server | Proxy) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port or --host."
        ) from None


def create_server(app: WSGIApplication, settings: Server | Proxy, listener: socket.socket) -> Any:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # warns whenever a request has to wait
    # A proxy leaves limits and forwarding headers to the cluster.
    options: dict[str, object] = {"max_request_body_size": _MAX_PROXIED_BODY, "clear_untrusted_proxy_headers": False}
    if isinstance(settings, Server):
        options = {"max_request_body_size": _MAX_BODY, "url_prefix": settings.url_prefix}
    return waitress.create_server(
        app,
        sockets=[listener],
        threads=settings.threads,
        asyncore_use_poll=True,
        connection_limit=1000,
        ident="moocsearch",
        **options,
    )


def run(app: WSGIApplication, settings: Server | Proxy, listener: socket.socket, ready: Callable[[str], None]) -> None:
    server = create_server(app, settings, listener)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # waitress then lets running requests finish
    host, port = listener.getsockname()[:2]
    ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    server.run()
