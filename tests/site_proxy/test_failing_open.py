"""Whatever goes wrong on our side, the site gets the answer to its own request."""

import json
import shutil
import socket
import threading

import pytest

from course_ranking.pipeline import Pipeline
from tests.site_proxy.harness import call, proxying
from tests.site_proxy.platforms import edx_search


def test_on_a_fault(one_edx, monkeypatch):
    monkeypatch.setattr(Pipeline, "rank", lambda *_: 1 / 0)
    body = edx_search("honey from hives")
    reply = one_edx.search(body)
    assert (reply.timeless, reply.label) == (one_edx.direct(body).timeless, "applied=none; reason=fault")
    monkeypatch.undo()
    assert one_edx.search(body).rewritten


def test_on_a_missed_deadline(one_edx, monkeypatch):
    released, body = threading.Event(), edx_search("biology")
    with proxying(one_edx.home, one_edx.cluster, deadline=0.01) as (proxy, _):
        monkeypatch.setattr(Pipeline, "rank", lambda *_, **__: released.wait())
        try:
            reply = call(proxy, f"/{one_edx.index}/_search", body)
        finally:
            released.set()
    assert (reply.timeless, reply.label) == (one_edx.direct(body).timeless, "applied=none; reason=late")


@pytest.mark.parametrize(
    "rejection",
    [
        (400, {"error": "too_many_clauses"}),
        (500, b"oops"),
        (200, {"_shards": {"failed": 1}}),
        (200, {"timed_out": True}),
    ],
)
def test_when_the_cluster_rejects_the_rewrite(relay, rejection):
    original = json.dumps(edx_search("biology"), indent=1).encode()
    relay.intercept = lambda request: rejection if request.body != original else None
    reply = relay.site.search(original)
    assert (reply.timeless, reply.label) == (relay.site.direct(original).timeless, "applied=none; reason=rejected")


def test_when_the_connection_is_dropped_on_the_rewrite(relay):
    def drop(request):
        request.connection.shutdown(socket.SHUT_RDWR)
        return 200, {}

    relay.intercept = lambda request: drop(request) if b'"ids"' in request.body else None
    reply, direct = relay.site.search(edx_search("biology")), relay.site.direct(edx_search("biology"))
    assert (reply.timeless, reply.label) == (direct.timeless, "applied=none; reason=rejected")


def test_when_the_cluster_rejects_one_rewritten_search_of_several(relay):
    rejection = 200, {"responses": [{}, {"error": {"type": "too_many_clauses"}}]}
    relay.intercept = lambda request: rejection if b'"ids"' in request.body else None
    reply = call(relay.site.proxy, f"/{relay.site.index}/_msearch", [{}, {}, {}, edx_search("biology")])
    assert reply.label == "applied=none; reason=rejected"
    assert [one["status"] for one in reply.json["responses"]] == [200, 200]


def test_with_no_bundle_until_there_is_one(one_edx, tmp_path):
    target, body = f"/{one_edx.index}/_search", edx_search("biolgy")
    with proxying(tmp_path, one_edx.cluster) as (proxy, gateway):
        assert call(proxy, target, body).timeless == one_edx.direct(body).timeless
        assert call(proxy, "/_moocsearch/healthz", method="GET").json["status"] == "passing"
        shutil.copytree(one_edx.home, tmp_path, dirs_exist_ok=True)
        gateway.catalogue.load()
        assert call(proxy, target, body).total == 2
        assert call(proxy, "/_moocsearch/healthz", method="GET").json["status"] == "ok"
        assert b'seconds_count{outcome="rewritten"} 1.0' in call(proxy, "/_moocsearch/metrics", method="GET").content
