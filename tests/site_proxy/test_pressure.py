"""Slow ranking, slow clusters and callers that leave."""

import http.client
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from course_ranking.pipeline import Pipeline
from tests.site_proxy.harness import Site, call, proxying
from tests.site_proxy.platforms import edx_search

PATIENCE = 60


@contextmanager
def proxied(site, url=None, **options):
    with proxying(site.home, url or site.cluster, **options) as (proxy, gateway):
        yield Site(site.cluster, site.index, site.home, proxy), gateway


@contextmanager
def ranking_stalled(monkeypatch):
    """Gives a semaphore that counts the stalled rankings. They go on afterwards."""
    released, stalled, rank = threading.Event(), threading.Semaphore(0), Pipeline.rank

    def slowly(*arguments, **options):
        stalled.release()
        released.wait(PATIENCE)
        return rank(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "rank", slowly)
        try:
            yield stalled
        finally:
            released.set()


def connect(url):
    return closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=PATIENCE))


def test_pages_keep_the_order_of_a_first_page_that_fell_back(one_edx):
    body = edx_search("astronomy stars")
    with proxied(one_edx, loaded=False) as (site, gateway):
        first = site.search(body, "?size=3")
        gateway.catalogue.load()
        second = site.search(body, "?size=3&from=3")
        assert (first.label, second.label) == ("applied=none; reason=loading", "applied=none; reason=paging")
        assert first.ids + second.ids == site.direct(body, "?size=6").ids
        assert site.search(body, "?size=3").rewritten and site.search(body, "?size=3&from=3").rewritten


def test_pages_keep_our_order_though_ranking_fails_after_the_first(one_edx, monkeypatch):
    body = edx_search("astronmy stars")
    with proxied(one_edx) as (site, _):
        whole = site.search(body, "?size=6").ids
        (rules := site.home / "rules.toml").write_text('hidden = ["zero"]')  # which empties the cache
        monkeypatch.setattr(Pipeline, "rank", lambda *_, **__: 1 / 0)
        try:
            assert site.search(body, "?size=3&from=3").ids == whole[3:]
            assert site.search(body, "?size=3").label == "applied=none; reason=fault"
        finally:
            rules.unlink()


def test_a_cached_text_does_not_wait_behind_uncached_ones(one_edx, monkeypatch):
    assert one_edx.search(edx_search("biolgy")).rewritten
    with ThreadPoolExecutor(8) as pool, ranking_stalled(monkeypatch) as stalled:
        waiting = [pool.submit(one_edx.search, edx_search(f"reefs and whales {number}")) for number in range(8)]
        assert stalled.acquire(timeout=PATIENCE) and stalled.acquire(timeout=PATIENCE)
        assert one_edx.search(edx_search("biolgy")).rewritten
        assert not any(search.done() for search in waiting)


def test_hidden_courses_stay_hidden_while_the_models_load(one_edx):
    (rules := one_edx.home / "rules.toml").write_text('hidden_where = ["org:WestX"]')
    try:
        with proxied(one_edx, loaded=False) as (site, _):
            orgs = site.search(edx_search("astronomy")).json["aggregations"]["org"]["buckets"]
    finally:
        rules.unlink()
    assert {bucket["key"] for bucket in orgs} == {"NorthX", "SouthX"}


@pytest.mark.parametrize("failure", [(503, {"error": "busy"}), (200, {"timed_out": True})])
def test_a_cluster_that_fails_after_the_deadline_is_asked_once(relay, failure):
    with proxied(relay.site, relay.url, deadline=0.2) as (site, _):
        while not site.search(edx_search("biolgy")).rewritten:
            pass
        relay.seen.clear()
        relay.intercept = lambda request: threading.Event().wait(0.3) or failure
        reply = site.search(edx_search("biolgy"))
    assert ((reply.status, reply.json), len(relay.seen)) == (failure, 1)


def test_stalled_requests_hold_up_no_other_and_end_when_their_callers_leave(relay):
    arrived, ended = threading.Semaphore(0), threading.Semaphore(0)

    def stall_writes(request):
        if request.command == "PUT":
            arrived.release()
            request.connection.settimeout(PATIENCE)
            if request.connection.recv(1, socket.MSG_PEEK) == b"":
                ended.release()
            return 200, {}
        return None

    relay.intercept = stall_writes
    with ExitStack() as callers:
        for number in range(64):
            callers.enter_context(connect(relay.site.proxy)).request("PUT", f"/a/_doc/{number}?refresh=wait_for", b"{}")
            assert arrived.acquire(timeout=PATIENCE)
        assert relay.site.search(edx_search("biolgy")).rewritten
        assert call(relay.site.proxy, "/_moocsearch/healthz", method="GET").json["status"] == "ok"
        assert not ended.acquire(blocking=False)
    assert all(ended.acquire(timeout=PATIENCE) for _ in range(64))


@pytest.fixture
def bare_engine(tmp_path):
    """A connection to a proxy, and a function that gives the engine's end of what the proxy then opens."""
    with socket.create_server(("127.0.0.1", 0)) as engine, ExitStack() as opened:
        engine.settimeout(PATIENCE)
        proxy, _ = opened.enter_context(proxying(tmp_path, f"http://127.0.0.1:{engine.getsockname()[1]}"))
        yield opened.enter_context(connect(proxy)), lambda: opened.enter_context(engine.accept()[0])


def read_until(connection, ending):
    connection.settimeout(PATIENCE)
    received = b""
    while not (ending and received.endswith(ending)) and (part := connection.recv(1 << 16)):
        received += part
    return received


@pytest.mark.slow
def test_bodies_stream_both_ways_and_a_broken_reply_is_seen_as_broken(bare_engine):
    caller, accept = bare_engine
    caller.request("POST", "/_bulk", bytes(1 << 17) + b"first", {"Content-Length": str((1 << 17) + 9)})
    engine = accept()
    assert read_until(engine, b"first").startswith(b"POST /_bulk ")
    caller.send(b"last")
    read_until(engine, b"last")
    engine.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n")
    reply = caller.getresponse()
    assert reply.read(2) == b"ab"
    engine.close()
    with pytest.raises(http.client.IncompleteRead):
        reply.read()


@pytest.mark.slow
def test_half_a_body_is_never_passed_on_as_a_whole_one(bare_engine):
    caller, accept = bare_engine
    caller.request("POST", "/_bulk", b"20000\r\n" + bytes(1 << 17) + b"\r\n", {"Transfer-Encoding": "chunked"})
    engine = accept()
    caller.close()
    assert not read_until(engine, None).endswith(b"0\r\n\r\n")
