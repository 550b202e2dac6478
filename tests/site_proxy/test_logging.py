"""The proxy logs each learner's search with what the cluster showed for it."""

import re
import threading
import time
from types import SimpleNamespace

import msgspec
import pytest

from course_ranking.pipeline import Pipeline
from feedback_loop.events.log import EventLog
from search_core.events import SearchRecord
from search_core.home import Home
from search_core.settings import load_settings
from site_proxy.mode import write_mode
from tests.homes import copy_home
from tests.site_proxy.harness import Site, call, proxying
from tests.site_proxy.platforms import edx_search, edx_text


@pytest.fixture(scope="module")
def _logging(site_of, cluster):
    edx, logged = site_of(cluster, "openedx"), []
    with proxying(edx.home, cluster, record=logged.append) as (proxy, _):
        yield SimpleNamespace(site=Site(cluster, edx.index, edx.home, proxy), logged=logged)


@pytest.fixture
def site(_logging):
    return _logging.site


@pytest.fixture
def logged(_logging):
    _logging.logged.clear()
    return _logging.logged


def query_id(reply):
    return re.match(r"query_id=([^;]+)", reply.label)[1]


def test_a_search_is_logged_as_the_cluster_answered_it(site, logged):
    reply = site.search(edx_search("Biolgy", {"term": {"id": "marine"}}))
    (search,) = logged
    attributes = search.query_attributes
    assert (search.query_id, search.user_query) == (query_id(reply), "Biolgy")
    assert search.query_response_hit_ids == ("marine",)
    assert (attributes.key, attributes.corrected.lower(), attributes.total) == ("biology", "biology", 1)
    assert (attributes.source, attributes.degraded) == ("proxy", ())
    assert attributes.bundle == Home(site.home).state().current
    assert 0 < attributes.milliseconds["cluster"] < attributes.milliseconds["total"]


@pytest.mark.parametrize(
    ("paging", "parameters"),
    [
        ({"from": 3, "size": 2}, ""),
        ({"from": "3", "size": "2"}, "?rest_total_hits_as_int=true"),
        ({"from": 0, "size": 0}, "?from=3&size=2"),
    ],
)
def test_a_later_page_says_where_it_starts(site, logged, paging, parameters):
    whole = site.search(edx_search("astronmy"))
    site.search(edx_search("astronmy", **paging), parameters)
    assert list(logged[1].query_response_hit_ids) == whole.ids[3:5]
    assert (logged[1].query_attributes.start, logged[1].query_attributes.total) == (3, whole.total)


def test_a_compressed_reply_with_no_total_is_read(site, logged):
    body = edx_search("biolgy", track_total_hits=False)
    call(site.proxy, f"/{site.index}/_search", body, headers={"Accept-Encoding": "gzip"})
    assert (len(logged[0].query_response_hit_ids), logged[0].query_attributes.total) == (2, 2)


def test_the_first_search_of_several_that_asks_for_hits_has_the_headers_id(site, logged):
    bodies = [{}, edx_search("biolgy", size=0), edx_search("biolgy"), edx_search("qzxv wkjq"), edx_search("astronmy")]
    reply = call(site.proxy, f"/{site.index}/_msearch", [line for body in bodies for line in ({}, body)])
    assert [one.user_query for one in logged] == ["biolgy", "qzxv wkjq", "astronmy"]
    assert [list(one.query_response_hit_ids) for one in logged] == [
        [hit["_id"] for hit in one["hits"]["hits"]] for one in reply.json["responses"][2:]
    ]
    assert logged[0].query_id == query_id(reply)
    assert len({one.query_id for one in logged}) == 3


def test_what_shows_a_learner_no_hits_is_not_logged(site, logged, caplog):
    call(site.proxy, f"/{site.index}/_count", {"query": edx_text("biolgy")})
    site.search(edx_search("biolgy", size=0))
    site.search(edx_search("biolgy"), "?size=0")
    site.search(edx_search("biolgy"), "?filter_path=hits.total")
    site.search({"query": {"match_all": {}}})
    site.search({"query": {"bool": {"must_not": edx_text("biolgy")}}})
    assert site.search(edx_search("qzxv wkjq", sort=["absent"])).status == 400
    assert logged == []
    assert "not logged" not in caplog.text


def test_a_search_that_finds_nothing_is_logged(site, logged):
    body = edx_search("qzxv wkjq")
    reply = site.search(body)
    assert (reply.timeless, reply.label) == (site.direct(body).timeless, "")
    (search,) = logged
    assert (search.user_query, search.query_response_hit_ids) == ("qzxv wkjq", ())
    assert (search.query_attributes.total, search.query_attributes.degraded) == (0, ())


def test_a_late_search_is_logged_with_the_sites_own_hits(one_edx, monkeypatch):
    released, logged = threading.Event(), []
    with proxying(one_edx.home, one_edx.cluster, deadline=0.01, record=logged.append) as (proxy, _):
        monkeypatch.setattr(Pipeline, "rank", lambda *_, **__: released.wait())
        try:
            reply = call(proxy, f"/{one_edx.index}/_search", edx_search("biology"))
        finally:
            released.set()
    (search,) = logged
    assert list(search.query_response_hit_ids) == reply.ids != []
    assert search.query_attributes.degraded == ("proxy_late",)


def test_a_broken_log_changes_no_reply(one_edx):
    with proxying(one_edx.home, one_edx.cluster, record=lambda search: 1 / 0) as (proxy, _):
        reply = call(proxy, f"/{one_edx.index}/_search", edx_search("biolgy"))
    assert reply.rewritten and reply.total == 2


def test_the_command_stores_searches_only_when_on_and_nothing_of_the_caller(one_edx, serving, tmp_path):
    home = Home(copy_home(one_edx.home, tmp_path / "home", "events.*"))
    log = EventLog(home, load_settings(home))
    headers = {"Authorization": "Bearer sesame", "X-Forwarded-For": "203.0.113.9"}
    with serving(home.path, "proxy") as proxy:
        for mode in ("off", "shadow", "on"):
            write_mode(home, mode)
            call(proxy, f"/{one_edx.index}/_search", edx_search(f"biology {mode}"), headers=headers)
        deadline = time.monotonic() + 20
        while not (stored := list(log.read(SearchRecord))) and time.monotonic() < deadline:
            time.sleep(0.1)
    assert [one.user_query for one in stored] == ["biology on"]
    assert not re.search(rb"sesame|203\.0\.113|127\.0\.0", msgspec.json.encode(stored))
