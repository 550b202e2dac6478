"""Runs a WSGI application on a production server."""

import logging
import signal
import socket
import sys
from collections.abc import Callable

import waitress
from flask import Flask

from search_core.errors import SettingsError
from search_core.settings import Server

_MAX_BODY = 1 << 20


def listen(settings: Server) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port or --host."
        ) from None


def run(app: Flask, settings: Server, ready: Callable[[str], None]) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # warns whenever a request has to wait
    listener = listen(settings)
    server = waitress.create_server(
        app,
        sockets=[listener],
        threads=settings.threads,
        max_request_body_size=_MAX_BODY,
        asyncore_use_poll=True,
        connection_limit=1000,
        ident="moocsearch",
        url_prefix=settings.url_prefix,
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # waitress then lets running requests finish
    host, port = listener.getsockname()[:2]
    ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    server.run()
