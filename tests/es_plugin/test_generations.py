"""The life of indices on every real cluster."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

import moocsearch
from promotion.switching import roll_back
from search_core.errors import EngineError
from search_core.home import Home
from search_core.manifest import read_manifest
from tests.homes import copy_home

BEES = {"id": "bees", "title": "Beekeeping", "description": "Hives, swarms and honey."}
CLAY = {"id": "clay", "title": "Pottery", "description": "Throwing and glazing bowls."}


def placement(home):
    home = Home(home)
    return read_manifest(home.bundle_folder(home.state().current)).cluster


def get(url):
    return urllib3.request("GET", url).json()


@pytest.fixture(scope="module")
def indexed(index_rows):
    return index_rows([BEES, CLAY])


@pytest.fixture
def home(indexed, tmp_path):
    return copy_home(indexed, tmp_path / "home")


def test_the_cluster_is_recognised_and_gets_the_template(cluster, home, request):
    build = request.node.callspec.params["cluster"]
    (home / "moocsearch.toml").write_text("[engine]\nshards = 2\nreplicas = 3")
    moocsearch.index(home / "courses.jsonl", home=home, engine=cluster + "/")
    found = placement(home)
    assert build.startswith(f"{found.product.lower()}-{found.version[0]}")
    assert found.searches_vectors == (build not in ("elasticsearch-7", "opensearch-2-minimal"))
    index = get(f"{cluster}/{found.alias}")[found.index]
    fields = index["mappings"]["properties"]
    assert fields.keys() >= {"topic_id", "cluster_label", "keyphrases", "entities"}
    assert ("vector" in fields) == found.searches_vectors
    assert index["settings"]["index"].items() >= {"number_of_shards": "2", "number_of_replicas": "3"}.items()
    (hit,) = moocsearch.Search(home).search('"honey"').hits
    stored = get(f"{cluster}/{found.alias}/_doc/0")["_source"]
    assert (stored["course_id"], stored["keyphrases"]) == ("bees", list(hit.keyphrases))
    assert hit.keyphrases


def test_reindexing_under_search_gives_no_error_and_prunes_only_its_own(cluster, home, index_rows):
    (home / "moocsearch.toml").write_text("[search]\ncache_hits = 0\n[history]\nlatest = 2\nhourly = 0\ndaily = 0")
    search = moocsearch.Search(home)
    moocsearch.index(home / "courses.jsonl", home=home, engine=cluster)
    alias = placement(home).alias
    lookalike = f"{alias}-20200101-000000-aaaa"
    assert urllib3.request("PUT", f"{cluster}/{lookalike}").status == 200

    def reindex():
        indices = []
        for rows in ([BEES], [BEES, CLAY], [BEES]):
            index_rows(rows, home)
            indices.append(placement(home).index)
        return indices

    with ThreadPoolExecutor(1) as pool:
        indexing, bundles = pool.submit(reindex), set()
        while not indexing.done():
            reply = search.search("honey", size=1)
            assert (reply.hits[0].id, reply.degraded) == ("bees", ())
            assert len(get(f"{cluster}/_alias/{alias}")) == 1
            bundles.add(reply.bundle)
    _, previous, current = indexing.result()
    assert len(bundles) >= 3
    assert get(f"{cluster}/{alias}-*").keys() == {lookalike, previous, current}
    assert get(f"{cluster}/_alias/{alias}").keys() == {current}

    roll_back(Home(home))
    assert get(f"{cluster}/_alias/{alias}").keys() == {previous}
    assert search.search("glazing").hits[0].id == "clay"

    for _ in range(2):
        moocsearch.index(home=home, engine="embedded", force=True)
    assert get(f"{cluster}/{alias}-*").keys() == {lookalike}


def test_a_name_in_use_is_refused(cluster, home):
    urllib3.request("PUT", f"{cluster}/site-courses", json={"aliases": {"courses": {}}})
    for name in ("courses", "site-courses"):
        (home / "moocsearch.toml").write_text(f"[engine]\nalias = '{name}'")
        with pytest.raises(EngineError, match="did not make"):
            moocsearch.index(home / "courses.jsonl", home=home, engine=cluster)
    assert get(f"{cluster}/_alias/courses").keys() == {"site-courses"}


@pytest.fixture
def gateway(url_of, stand_in):
    """A real cluster behind a gateway, whose `meddle(request, forward)` can change any exchange."""
    cluster = url_of("opensearch-3")

    class Gateway:
        meddle = staticmethod(lambda request, forward: forward(request.body))

    def answer(request):
        def forward(body):
            headers = {"Content-Type": request.headers["Content-Type"] or "application/json"}
            response = urllib3.request(request.command, cluster + request.path, body=body, headers=headers, timeout=60)
            return response.status, response.json()

        return Gateway.meddle(request, forward)

    with stand_in(answer) as Gateway.url:
        yield Gateway


def failed_item(status, kind):
    return {"index": {"status": status, "error": {"type": kind, "reason": "simulated"}}}


def test_a_busy_cluster_is_waited_for_and_only_rejected_items_are_sent_again(gateway, home):
    sent = []

    def meddle(request, forward):
        if not request.path.endswith("_bulk"):
            return forward(request.body)
        lines = request.body.splitlines(keepends=True)
        sent.append(len(lines) // 2)
        if len(sent) == 1:
            return 429, {"error": "busy"}
        if len(sent) == 2:
            return 200, {"items": [*forward(b"".join(lines[:2]))[1]["items"], failed_item(429, "rejected")]}
        return forward(request.body)

    gateway.meddle = meddle
    moocsearch.index(home / "courses.jsonl", home=home, engine=gateway.url)
    assert sent == [2, 2, 1]
    assert moocsearch.Search(home).search('"glazing"').total == 1


@pytest.mark.parametrize(
    ("item", "message"),
    [(failed_item(400, "mapper_parsing_exception"), "mapper_parsing"), ({"index": {"status": 201}}, "holds 1 of 2")],
)
def test_a_lost_item_stops_the_run_and_leaves_the_served_index(gateway, home, item, message):
    moocsearch.index(home / "courses.jsonl", home=home, engine=gateway.url)
    served = placement(home)

    def meddle(request, forward):
        if not request.path.endswith("_bulk"):
            return forward(request.body)
        return 200, {"items": [*forward(b"".join(request.body.splitlines(keepends=True)[:2]))[1]["items"], item]}

    gateway.meddle = meddle
    with pytest.raises(EngineError, match=message):
        moocsearch.index(home=home, force=True)
    assert placement(home) == served
    assert get(f"{gateway.url}/{served.alias}*").keys() == {served.index}


def test_a_search_is_one_round_trip_and_outlives_the_cluster(gateway, home):
    moocsearch.index(home / "courses.jsonl", home=home, engine=gateway.url)
    search, seen = moocsearch.Search(home), []
    gateway.meddle = lambda request, forward: seen.append(request.body) or forward(request.body)
    search.search("honey", filters=["price:1.."], sort="title")
    (body,) = seen
    assert "knn" in json.loads(body.splitlines()[3])["query"]

    gateway.meddle = lambda request, forward: (503, {"error": "down"})
    reply = search.search("beekeeping")
    assert (reply.hits[0].id, reply.degraded) == ("bees", ("words",))
    with pytest.raises(EngineError):
        search.search('"beekeeping"')
    gateway.meddle = lambda request, forward: forward(request.body)
    assert search.search("beekeeping").degraded == ()


def test_a_copied_home_never_deletes_the_originals_index(url_of, home, tmp_path):
    cluster = url_of("opensearch-3")
    moocsearch.index(home / "courses.jsonl", home=home, engine=cluster)
    copy = copy_home(home, tmp_path / "copy")
    for _ in range(2):
        moocsearch.index(home=copy, force=True)
    assert moocsearch.Search(home).search("honey").degraded == ()

    urllib3.request("DELETE", f"{cluster}/{placement(home).index}")
    with pytest.raises(EngineError, match="has no index"):
        moocsearch.Search(home)
