"""SIGTERM, with requests in flight."""

import http.client
import json
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing, suppress

import pytest

from feedback_loop.events.log import EventLog
from search_core.events import SearchRecord
from search_core.settings import Settings

#: More than the sockets' buffers hold.
LARGE = 20 << 20


@pytest.fixture
def connect():
    with ExitStack() as opened:
        yield lambda url: opened.enter_context(closing(http.client.HTTPConnection(url[7:], timeout=120)))


def terminate(process, url):
    """Returns once the server takes no new connections."""
    process.terminate()
    with suppress(ConnectionError):
        while True:
            socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))).close()
            time.sleep(0.02)


def half_sent(connection, path, value):
    body = json.dumps(value).encode()
    connection.request("POST", path, body[:5], {"Content-Length": str(len(body))})
    return lambda: connection.send(body[5:]) or connection.getresponse()


def ending(process):
    return process.communicate(timeout=120)[1], process.returncode


def test_serve_answers_every_request_that_it_took_and_logs_its_searches(home, start, connect, click):
    process, url = start("serve", "--port", 0, "--home", home.path, stderr=subprocess.PIPE)
    idle, *searching = (connect(url) for _ in range(30))
    idle.connect()
    finish = half_sent(connect(url), "/api/events", [click])
    for number, connection in enumerate(searching):
        connection.request("GET", f"/api/search?q=pottery+{number}")
    terminate(process, url)
    last = finish()
    assert (json.load(last), last.headers["Connection"]) == ({"accepted": 1}, "close")
    answered = {json.load(connection.getresponse())["query_id"] for connection in searching}
    assert ending(process) == ("", 0)
    assert {search.query_id for search in EventLog(home, Settings()).read(SearchRecord)} == answered


def test_the_proxy_passes_on_a_large_late_reply_in_full(home, start, connect, stand_in):
    asked, stopping = threading.Event(), threading.Event()

    def answer(request):
        if request.path != "/other/_doc/1":
            return 404, {}
        asked.set()
        stopping.wait(120)
        return 200, bytes(LARGE)

    with stand_in(answer) as upstream:
        arguments = ("--upstream", upstream, "--site", "openedx", "--port", 0, "--home", home.path)
        process, url = start("proxy", *arguments, stderr=subprocess.PIPE)
        (connection := connect(url)).request("GET", "/other/_doc/1")
        assert asked.wait(120)
        terminate(process, url)
        stopping.set()
        assert len(connection.getresponse().read()) == LARGE
    assert ending(process) == ("", 0)


@pytest.mark.slow
def test_the_rerank_server_scores_what_it_took(tmp_path, start, connect):
    process, url = start("rerank-server", "--port", 0, "--home", tmp_path, stderr=subprocess.PIPE)
    finish = half_sent(connect(url), "/rerank", {"query": "violin", "texts": ["Tax law", "String instruments"]})
    terminate(process, url)
    assert [rank["index"] for rank in json.load(finish())] == [1, 0]
    assert ending(process) == ("", 0)


def test_a_second_signal_waits_for_no_client(home, start, connect):
    process, url = start("serve", "--port", 0, "--home", home.path, stderr=subprocess.PIPE)
    half_sent(connect(url), "/api/events", [{}, {}])
    terminate(process, url)
    process.send_signal(signal.SIGINT)
    said, status = ending(process)
    assert ("unanswered" in said, "Traceback" in said, status) == (True, False, 0)
