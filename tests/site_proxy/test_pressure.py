"""Slow ranking, slow clusters and callers that leave."""

import gc
import http.client
import socket
import threading
import time
import weakref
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


def test_a_later_page_loses_a_course_that_was_hidden_after_the_first(one_edx):
    body = edx_search("astronmy of planets")
    whole = one_edx.search(body, "?size=100").ids
    (rules := one_edx.home / "rules.toml").write_text(f'hidden = ["{whole[3]}"]')
    try:
        assert one_edx.search(body, "?size=100&from=3").ids == whole[4:]
    finally:
        rules.unlink()


def test_a_searcher_that_a_health_check_replaces_is_let_go_of_without_a_search(one_edx):
    with proxied(one_edx) as (site, gateway):
        assert site.search(edx_search("biolgy")).rewritten
        earlier = weakref.ref(gateway.catalogue._live.latest)
        (rules := site.home / "rules.toml").write_text('hidden = ["zero"]')
        try:
            while not gateway.catalogue.withheld or gateway.catalogue._live.is_behind():
                call(site.proxy, "/_moocsearch/healthz", method="GET")
        finally:
            rules.unlink()
        for _ in range(100):
            gc.collect()
            if not earlier():
                break
            time.sleep(0.05)
        assert earlier() is None


def test_a_foreign_query_loads_the_model_that_it_needs(one_edx):
    with proxied(one_edx) as (site, _):
        reply = site.search(edx_search("la cría de abejas y la miel"))
    assert reply.ids[0] == "bees" and "degraded" not in reply.label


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
def test_a_caller_that_expects_continue_gets_it_and_replies_with_no_body_keep_the_connection(bare_engine):
    caller, accept = bare_engine
    caller.request("PUT", "/a", None, {"Expect": "100-continue", "Transfer-Encoding": "chunked"})
    assert read_until(caller.sock, b"\r\n\r\n").startswith(b"HTTP/1.1 100 ")
    caller.send(b"2\r\n{}\r\n0\r\n\r\n")
    engine = accept()
    assert b"expect" not in read_until(engine, b"{}").lower()
    engine.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
    assert ((reply := caller.getresponse()).status, reply.read()) == (204, b"")
    for framing in (b"Content-Length: 7", b"Transfer-Encoding: chunked"):
        caller.request("HEAD", "/a")
        read_until(engine, b"\r\n\r\n")
        engine.sendall(b"HTTP/1.1 200 OK\r\n%s\r\n\r\n" % framing)
        assert ((reply := caller.getresponse()).status, reply.read()) == (200, b"")


@pytest.mark.slow
def test_half_a_body_is_never_passed_on_as_a_whole_one(bare_engine):
    caller, accept = bare_engine
    caller.request("POST", "/_bulk", b"20000\r\n" + bytes(1 << 17) + b"\r\n", {"Transfer-Encoding": "chunked"})
    engine = accept()
    caller.close()
    assert not read_until(engine, None).endswith(b"0\r\n\r\n")
