"""What clients rely on, on real clusters."""

import gzip
import json

import pytest

from tests.site_proxy.harness import call, proxying
from tests.site_proxy.platforms import edx_search, edx_text, richie_search

MISSPELT = edx_search("machne lerning")


def major_version(cluster):
    """None for OpenSearch."""
    reply = call(cluster, "/_nodes/_local", method="GET")
    (node,) = reply.json["nodes"].values()
    return node["version"].partition(".")[0] if "X-Elastic-Product" in reply.headers else None


def test_each_search_of_an_msearch_is_treated_on_its_own(edx):
    lines = [{}, MISSPELT, {"index": "absent"}, MISSPELT, {"index": [edx.index]}, edx_search("biolgy"), {}, {"size": 1}]
    reply = call(edx.proxy, f"/{edx.index}/_msearch", lines)
    found, failed, other, plain = reply.json["responses"]
    assert found["hits"]["hits"][0]["_id"] == "ml"
    assert failed["status"] == 404
    assert other["hits"]["total"]["value"] == 2
    assert len(plain["hits"]["hits"]) == 1


@pytest.mark.parametrize("profile", ["openedx", "richie"])
def test_gzip_both_ways(site_of, cluster, profile):
    site, body = site_of(cluster, profile), MISSPELT if profile == "openedx" else richie_search("machne lerning")
    headers = {"Content-Encoding": "gzip", "Accept-Encoding": "gzip"}
    reply = call(site.proxy, f"/{site.index}/_search", gzip.compress(json.dumps(body).encode()), "GET", headers)
    content = gzip.decompress(reply.content) if reply.headers["Content-Encoding"] == "gzip" else reply.content
    assert json.loads(content)["hits"]["hits"][0]["_id"] == "ml"


def test_vendor_media_types_and_the_product_header_are_kept(edx):
    version = major_version(edx.cluster)
    kind = f"application/vnd.{'elasticsearch' if version else 'opensearch'}+json; compatible-with={version or 7}"
    ours, theirs = (
        call(url, f"/{edx.index}/_search", MISSPELT, headers={"Content-Type": kind, "Accept": kind})
        for url in (edx.proxy, edx.cluster)
    )
    assert ours.ids[0] == "ml"
    for name in ("Content-Type", "X-Elastic-Product"):
        assert ours.headers[name] == theirs.headers[name]


@pytest.mark.parametrize(
    ("method", "target", "body"),
    [
        ("GET", "/", None),
        ("HEAD", "/", None),
        ("HEAD", "/site-openedx", None),
        ("HEAD", "/absent", None),
        ("GET", "/site-openedx/_mapping", None),
        ("POST", "/site-openedx/_search", b'{"query": '),
        ("POST", "/site-openedx/_search", b"[]"),
        ("POST", "/site-openedx/_search", {"query": {"match_all": {}}}),
        ("POST", "/site-openedx/_search?q=bees", MISSPELT),
        ("POST", "/site-openedx/_search", edx_search("content.display_name:biolgy")),
        ("POST", "/site-openedx/_search", MISSPELT | {"sort": ["id"], "search_after": ["a"]}),
        ("POST", "/site-openedx/_validate/query", {"query": edx_text("biolgy")}),
    ],
)
def test_all_else_is_answered_as_the_cluster_answers_it(edx, method, target, body):
    ours, theirs = (call(url, target, body, method) for url in (edx.proxy, edx.cluster))
    assert ours.timeless == theirs.timeless
    assert ours.label == ""
    for name in ("Content-Type", "X-Elastic-Product", *(["Content-Length"] if method == "HEAD" else [])):
        assert ours.headers[name] == theirs.headers[name]


def test_one_connection_to_the_cluster_serves_request_after_request(cluster, tmp_path):
    def opened():
        (node,) = call(proxy, "/_nodes/stats/http", method="GET").json["nodes"].values()
        return node["http"]["total_opened"]

    with proxying(tmp_path, cluster) as (proxy, _):
        before = opened()
        for method in ("GET", "HEAD") * 10:
            call(proxy, "/absent", method=method)
        # A request may start before the last one's connection is back in the pool of four.
        assert opened() - before < 4


def test_an_id_with_reserved_characters_survives(edx):
    target = "/scratch/_doc/a%2Fb%2Bc%20%25%3F%C3%A9"
    call(edx.proxy, target, {"n": 1}, "PUT")
    assert call(edx.cluster, target, method="GET").json["_id"] == "a/b+c %?é"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_bulk_write_arrives_whole(edx, chunked):
    index = f"/bulk-{chunked}".lower()
    call(edx.cluster, index, method="DELETE")
    call(edx.cluster, index, {"mappings": {"enabled": False}}, "PUT")
    lines = [b'{"index":{}}\n{"text":"%b"}\n' % (b"x" * 20_000)] * 300
    reply = call(edx.proxy, f"{index}/_bulk?refresh=true", iter(lines) if chunked else b"".join(lines))
    assert not reply.json["errors"]
    hits = call(edx.proxy, f"{index}/_search?size=400").json["hits"]["hits"]
    assert [len(hit["_source"]["text"]) for hit in hits] == [20_000] * 300


def test_a_scroll_is_the_sites_own(edx):
    body = {"query": edx_text("biology astronmy"), "size": 2}
    first = edx.search(body, "?scroll=1m")
    second = call(edx.proxy, "/_search/scroll", {"scroll_id": first.json["_scroll_id"]})
    assert sorted(first.ids + second.ids) == ["cells", "marine", "secret"]


def test_a_point_in_time_is_the_sites_own(edx):
    action, key = ("_pit", "id") if major_version(edx.cluster) else ("_search/point_in_time", "pit_id")
    pit = call(edx.proxy, f"/{edx.index}/{action}?keep_alive=1m").json[key]
    body = {"query": edx_text("biology astronmy"), "size": 2, "sort": ["id"], "pit": {"id": pit}}
    first = call(edx.proxy, "/_search", body)
    second = call(edx.proxy, "/_search", body | {"search_after": first.json["hits"]["hits"][-1]["sort"]})
    assert first.ids + second.ids == ["cells", "marine", "secret"]
