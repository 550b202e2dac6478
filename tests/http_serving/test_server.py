"""The HTTP server under idle, slow and many clients. The application is a stand-in whose routes stall on demand."""

import http.client
import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from queue import SimpleQueue
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from flask import Flask, Response, request

from http_serving import server, wsgi
from http_serving.connections import MAX_HEAD
from http_serving.flask_apps import waited
from search_core.settings import Proxy, Server
from tests.site_proxy.harness import call, running

SETTINGS = Server(port=0, threads=2)
#: More than the sockets' buffers hold.
LARGE = 20 << 20
PATIENCE = 60
HALF_BODY = b"POST /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf"
SLOW_CLIENTS = {"silent": b"", "in its head": b"GET /healthz HTTP/1.1\r\nHo", "in its body": HALF_BODY}
pytestmark = pytest.mark.slow


class StandIn(Flask):
    def __init__(self):
        super().__init__(__name__)
        self.stalling, self.released, self.stream_closed = threading.Semaphore(0), threading.Event(), threading.Event()
        self.bodies = []
        for path in ("/stall", "/console/stall"):
            self.add_url_rule(path, path, self.stall)
        for path in ("/healthz", "/metrics", "/_moocsearch/healthz", "/search", "/console/view"):
            self.add_url_rule(path, path, lambda: {"root": request.script_root, "waited": waited()})
        self.add_url_rule("/echo", "echo", self.echo, methods=["POST"])
        self.add_url_rule("/large", "large", lambda: bytes(LARGE))
        self.add_url_rule("/endless", "endless", lambda: Response(self.endless()))

    def stall(self):
        self.stalling.release()
        self.released.wait(2 * PATIENCE)
        return {}

    def echo(self):
        self.bodies.append(request.get_data())
        return self.bodies[-1]

    def endless(self):
        try:
            while True:
                yield bytes(1000)
        finally:
            self.stream_closed.set()


@pytest.fixture
def app():
    app = StandIn()
    yield app
    app.released.set()


@pytest.fixture
def send():
    """Opens a connection, sends the bytes, and leaves it open."""
    with ExitStack() as opened:

        def sent(url, data):
            connection = opened.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port), PATIENCE))
            with suppress(ConnectionError):
                connection.sendall(data)
            return connection

        yield sent


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: a\r\n\r\n".encode()


def reply_on(connection):
    with closing(http.client.HTTPResponse(connection)) as reply:
        reply.begin()
        return reply.status, reply.headers, reply.read()


def is_closed(connection):
    with suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def stall(app, send, url, path, count, threads=2):
    connections = [send(url, get(path)) for _ in range(count)]
    assert all(app.stalling.acquire(timeout=PATIENCE) for _ in range(threads))
    return connections


@pytest.mark.parametrize("prefix", ["", "/find"])
@pytest.mark.parametrize(
    ("stalled", "others"),
    [("/stall", ["/healthz", "/metrics", "/console/view"]), ("/console/stall", ["/healthz", "/metrics", "/search"])],
)
def test_stalled_requests_hold_up_only_their_own_kind(app, send, prefix, stalled, others):
    with running(app, Server(port=0, threads=2, url_prefix=f"{prefix}/")) as url:
        connections = stall(app, send, url, prefix + stalled, 8)
        for path in others:
            assert call(url, prefix + path, method="GET").json["root"] == prefix
            assert call(url, path, method="GET").json["root"] == prefix
        assert not app.stalling.acquire(blocking=False)
        app.released.set()
        assert [reply_on(one)[0] for one in connections] == [200] * 8


@pytest.mark.parametrize(
    ("settings", "health", "key"),
    [(SETTINGS, "/healthz", "code"), (Proxy(port=0, threads=2), "/_moocsearch/healthz", "type")],
)
def test_a_full_server_refuses_at_once_and_still_answers_health_checks(app, send, monkeypatch, settings, health, key):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 4)
    with running(app, settings) as url:
        connections = stall(app, send, url, "/stall", 2)
        refused = call(url, "/search", method="GET")
        assert (refused.status, refused.json["error"][key], refused.headers["Retry-After"]) == (503, "overloaded", "1")
        assert call(url, health, method="GET").status == 200
        app.released.set()
        assert [reply_on(one)[0] for one in connections] == [200, 200]
        assert call(url, "/search", method="GET").status == 200


@pytest.mark.parametrize("data", SLOW_CLIENTS.values(), ids=SLOW_CLIENTS)
def test_slow_clients_make_room_and_a_request_at_work_stays(app, send, monkeypatch, data):
    monkeypatch.setattr(server, "_connection_limit", lambda: 10)
    with running(app, SETTINGS) as url:
        (working,) = stall(app, send, url, "/stall", 1, threads=1)
        slow = [send(url, data) for _ in range(30)]
        assert call(url, "/search", method="GET").status == 200
        assert is_closed(slow[0])
        app.released.set()
        assert reply_on(working)[0] == 200
    assert app.bodies == []


def test_slow_clients_time_out_and_a_request_at_work_does_not(app, send, monkeypatch):
    with running(app, SETTINGS) as url:
        (working,) = stall(app, send, url, "/stall", 1, threads=1)
        monkeypatch.setattr(server, "IDLE_SECONDS", 0.2)
        unread, slow = send(url, get("/endless")), [send(url, data) for data in SLOW_CLIENTS.values()]
        assert all(map(is_closed, slow))
        assert app.stream_closed.wait(PATIENCE)
        unread.close()
        app.released.set()
        assert reply_on(working)[0] == 200


def test_clients_that_do_not_read_hold_no_thread(app, send):
    with running(app, SETTINGS) as url:
        unread = [send(url, get(path)) for path in ("/large", "/large", "/endless", "/endless")]
        assert all(one.recv(1, socket.MSG_PEEK) for one in unread)
        assert call(url, "/search", method="GET").status == 200
        assert len(reply_on(unread[0])[2]) == LARGE
        unread[-1].close()
        assert app.stream_closed.wait(PATIENCE)


def test_only_the_console_s_threads_rest_after_their_work(app, monkeypatch):
    used, rests = [0.0], SimpleQueue()
    clock = SimpleNamespace(monotonic=time.monotonic, thread_time=lambda: used[0], sleep=rests.put)
    monkeypatch.setattr(wsgi, "time", clock)
    with running(app, SETTINGS) as url:
        call(url, "/search", method="GET")
        used[0] = 0.01
        call(url, "/search", method="GET")
        call(url, "/console/view", method="GET")
        assert rests.get(timeout=PATIENCE) == pytest.approx(0.19)
    assert rests.empty()


def test_the_wait_for_a_thread_is_reported(app, send):
    with running(app, SETTINGS) as url:
        stall(app, send, url, "/stall", 2)
        queued = send(url, get("/search"))
        call(url, "/healthz", method="GET")
        threading.Timer(0.3, app.released.set).start()
        assert json.loads(reply_on(queued)[2])["waited"] > 0.1


@pytest.mark.parametrize("headers", [{}, {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"}])
def test_a_body_arrives_whole_however_it_is_sent(app, headers):
    parts = [bytes([number]) * 100_000 for number in range(30)]
    with running(app, SETTINGS) as url:
        assert call(url, "/echo", b"small", headers=headers).content == b"small"
        for body in (b"".join(parts), iter(parts)):
            assert call(url, "/echo", body, headers=headers).content == b"".join(parts)


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"POST /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 11\r\n\r\n", 413),
        (b"POST /echo HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n" + b"6\r\nsix...\r\n" * 2, 413),
        (b"GET / HTTP/1.1\r\nHost: a\r\nX-Long: " + b"a" * 4 * MAX_HEAD, 431),
    ],
    ids=["declared body", "chunked body", "head"],
)
def test_what_is_too_large_is_refused_before_it_ends(app, send, monkeypatch, data, status):
    monkeypatch.setattr(server, "_MAX_BODY", 10)
    with running(app, SETTINGS) as url:
        found, headers, body = reply_on(send(url, data))
    assert (found, headers["Connection"], set(json.loads(body)["error"])) == (status, "close", {"code", "message"})
    assert app.bodies == []


def test_an_asgi_application_runs_as_it_is():
    async def app(scope, receive, send):
        body = scope["raw_path"] + (await receive())["body"]
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": body})

    with running(app, Proxy(port=0)) as url:
        assert call(url, "/a%2Fb", b"!").content == b"/a%2Fb!"


def test_the_limit_on_connections_fits_the_limit_on_open_files():
    program = """
import resource
from http_serving.server import _connection_limit
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 1024))
print(_connection_limit(), resource.getrlimit(resource.RLIMIT_NOFILE)[0])
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert ended.stdout.split() == ["256", "1024"]
    assert "ulimit" in ended.stderr
