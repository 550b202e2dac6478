"""The proxy under pressure: its cost for a request that passes, busy and stalled callers, and a restart."""

import argparse
import http.client
import itertools
import json
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.proxy import JSON, load, openedx_document
from benchmarks.served import Served, learner_queries, milliseconds, served, summary
from es_plugin.cluster.connection import Connection
from es_plugin.local.node import Node
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.settings import Site

SEARCH = "/course_info/_search"
PAGES, PAGE_SIZE = 4, 10


def post(connection: http.client.HTTPConnection, path: str, body: dict) -> tuple[dict, str]:
    connection.request("POST", path, json.dumps(body).encode(), JSON)
    reply = connection.getresponse()
    content = reply.read()
    if reply.status != 200:
        raise RuntimeError(content)
    return json.loads(content), reply.getheader("X-Moocsearch", "")


def search(connection: http.client.HTTPConnection, text: str, start: int = 0) -> tuple[list[str], str]:
    query = {"query_string": {"fields": ["content.*"], "query": " ".join(filter(str.isalnum, text.lower().split()))}}
    reply, label = post(connection, SEARCH, {"query": query, "from": start, "size": PAGE_SIZE, "_source": False})
    return [hit["_id"] for hit in reply["hits"]["hits"]], label


def searching_client(proxy: Served, texts: Iterator[str]) -> Callable[[], object]:
    connection = proxy.client().connection
    return lambda: search(connection, next(texts))


@contextmanager
def busy(clients: list[Callable[[], object]]) -> Iterator[Counter[str]]:
    """Each client asks again as soon as it is answered. Counts the outcomes."""
    done, outcomes = threading.Event(), Counter[str]()

    def keep_asking(ask: Callable[[], object]) -> None:
        while not done.is_set():
            try:
                ask()
                outcomes["answered"] += 1
            except (OSError, RuntimeError, http.client.HTTPException) as error:
                outcomes[type(error).__name__] += 1

    with ThreadPoolExecutor(len(clients)) as pool:
        pool.map(keep_asking, clients)
        try:
            yield outcomes
        finally:
            done.set()


def passing_through(connections: dict[str, http.client.HTTPConnection]) -> None:
    """A search that is read and not recognised, which is the dearest kind that passes."""
    body, times = {"query": {"term": {"org": "none"}}}, defaultdict(list)
    for turn in range(60):
        for name, connection in connections.items():
            taken = milliseconds(lambda _, connection=connection: post(connection, SEARCH, body), [""] * 50)
            times[name] += taken if turn >= 20 else []
    for name, taken in times.items():
        print(f"Passing through, {name:<15}{summary(taken)}", flush=True)


def walks(proxy: Served, texts: list[str], fresh: Iterator[str]) -> None:
    """A walk is broken if a course comes twice, or if its first page and a later one have different orders."""
    clients = [searching_client(proxy, fresh) for _ in range(8)]
    broken = fell_back = 0
    with busy(clients) as outcomes:
        for text in texts:
            pages = [search(proxy.connection, text, page * PAGE_SIZE) for page in range(PAGES)]
            ids, orders = [key for found, _ in pages for key in found], {"query_id" in label for _, label in pages}
            broken += len(set(ids)) < len(ids) or len(orders) > 1
            fell_back += "reason" in pages[0][1]
    print(f"Walks beside 8 busy clients: {broken} of {len(texts)} broken, {fell_back} fell back; {dict(outcomes)}")


def stalled(proxy: Served, fresh: Iterator[str]) -> None:
    def timed() -> float:
        return float(np.median(milliseconds(lambda _: search(proxy.connection, next(fresh)), [""] * 150)))

    usual = timed()
    with ExitStack() as callers:
        for _ in range(500):
            caller = callers.enter_context(closing(proxy.client().connection))
            caller.request("GET", "/_cluster/health?wait_for_nodes=2&timeout=600s")
        time.sleep(2)
        print(f"A search: {usual:.1f} ms, and {timed():.1f} ms beside 500 stalled requests", flush=True)


def restart(proxy: Served, fresh: Iterator[str]) -> None:
    def on_a_new_connection() -> None:
        with closing(proxy.client().connection) as connection:
            search(connection, next(fresh))

    kept = [searching_client(proxy, fresh) for _ in range(2)]
    (old,), started = proxy.process.children(), time.perf_counter()
    with busy([on_a_new_connection, on_a_new_connection, *kept]) as outcomes:
        proxy.process.send_signal(signal.SIGHUP)
        while old.is_running() and old.status() != "zombie":
            time.sleep(0.1)
    print(f"A restart under 4 busy clients took {time.perf_counter() - started:.0f} s: {dict(outcomes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds queries/")
    parser.add_argument("sites", type=Path, help="a folder that holds edx-search/mapping.json")
    parser.add_argument("--home", type=Path, required=True, help="a home with the courses indexed; it is not changed")
    arguments = parser.parse_args()
    texts = learner_queries(arguments.data)
    texts, others = texts[:200], texts[200:]
    # Pairs of queries, so that none is answered from the cache.
    fresh = iter([f"{one} {other.split()[0]}" for other, one in itertools.product(others[::4], others)])

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        node = Node("opensearch-3", Path(stack.enter_context(tempfile.TemporaryDirectory())), heap="2g")
        stack.enter_context(node.running())
        cluster = Connection([node.url], Site())
        cluster.call("cluster.health", wait_for_status="yellow")
        documents = {course.id: openedx_document(course) for course in Bundle.current(Home(arguments.home)).courses}
        load(cluster, "course_info", arguments.sites / "edx-search/mapping.json", documents)
        home = shutil.copytree(arguments.home, folder / "home")
        proxy = stack.enter_context(served(home, "proxy", options=["--upstream", node.url, "--site", "openedx"]))
        bare = stack.enter_context(served(home, "proxy", [sys.executable, "-m", "benchmarks.bare_proxy", node.url]))
        direct = http.client.HTTPConnection("127.0.0.1", node.port)
        passing_through({"direct": direct, "bare libraries": bare.connection, "the proxy": proxy.connection})
        milliseconds(lambda _: search(proxy.connection, next(fresh)), [""] * 300)
        stalled(proxy, fresh)
        walks(proxy, texts, fresh)
        restart(proxy, fresh)


if __name__ == "__main__":
    main()
