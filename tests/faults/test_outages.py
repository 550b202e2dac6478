"""What `serve` depends on is stalled, killed and restarted under load."""

import itertools
import os
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import urllib3

import moocsearch
from feedback_loop.events.log import EventLog
from search_core.events import EventRecord
from search_core.settings import load_settings
from tests.engines import starts_its_own

CLIENTS = 3


@pytest.fixture
def load(get):
    """Gives a function that waits for replies with exactly these stages degraded. Every reply must be a 200."""

    @contextmanager
    def searching(url, text):
        numbers, statuses, seen, done = itertools.count(), Counter(), Counter(), threading.Event()

        def search():
            while not done.wait(0.02):
                reply = get(f"{url}/api/search", q=f"{text} {next(numbers)}")
                statuses[reply.status] += 1
                seen[tuple(reply.json().get("degraded", ["failed"]))] += 1

        def until(*degraded):
            seen.clear()
            deadline = time.monotonic() + 180
            while seen[degraded] <= CLIENTS:
                assert time.monotonic() < deadline, seen
                time.sleep(0.05)

        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(search) for _ in range(CLIENTS)]
            try:
                yield until
            finally:
                done.set()
        assert ([client.exception() for client in clients], set(statuses)) == ([None] * CLIENTS, {200})

    return searching


def test_searches_outlast_the_rerank_server(copy_of_sample, start, load):
    home = copy_of_sample("[rerank]\ntimeout = 1")
    reranker, rerank_url = start("rerank-server", "--port", 0, "--home", home)
    _, url = start("serve", "--port", 0, "--rerank-url", rerank_url, "--home", home)
    with load(url, "programming") as until:
        until()
        reranker.send_signal(signal.SIGSTOP)
        until("rerank")
        reranker.send_signal(signal.SIGCONT)
        until()
        reranker.kill()
        until("rerank")
        start("rerank-server", "--port", rerank_url.rpartition(":")[2], "--home", home)
        until()


@starts_its_own("opensearch-3")
def test_searches_and_events_outlast_the_cluster(new_node, home, start, load, click):
    def send(client):
        assert urllib3.request("POST", f"{url}/api/events", json=[click | {"client_id": client}]).status == 200

    own_node = new_node("opensearch-3")
    with own_node.running() as node:
        urllib3.request("GET", f"{own_node.url}/_cluster/health?wait_for_status=yellow", timeout=60)
        moocsearch.index(home=home.path, engine=own_node.url)
        _, url = start("serve", "--port", 0, "--home", home.path)
        with load(url, "pottery") as until:
            until()
            os.killpg(node.pid, signal.SIGSTOP)
            until("words")
            send("while stalled")
            os.killpg(node.pid, signal.SIGCONT)
            until()
            os.killpg(node.pid, signal.SIGKILL)
            node.wait()
            until("words")
            send("while down")
            with own_node.running():
                until()
                assert len(list(EventLog(home, load_settings(home)).read(EventRecord))) == 2
