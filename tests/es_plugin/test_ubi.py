"""Searches and events on real clusters, and the contract that they share with the home's own store."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import msgspec
import pytest
import urllib3
from msgspec.structs import replace

from es_plugin.cluster import ubi
from es_plugin.cluster.connection import Connection
from es_plugin.cluster.dialects import identify
from es_plugin.cluster.ubi import ClusterStore
from feedback_loop.events.log import EventLog
from feedback_loop.events.sqlite import SqliteStore
from mappings import template
from search_core.errors import EngineError
from search_core.events import EventAttributes, EventObject, EventRecord, Position, QueryAttributes, SearchRecord
from search_core.home import Home
from search_core.settings import Engine, Settings

NOW = datetime.now(UTC).replace(microsecond=0)
ALWAYS = datetime(1970, 1, 1, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)
TICK = timedelta(microseconds=1)


def search(name, time=NOW, **changes):
    attributes = QueryAttributes(key="bees", total=2, milliseconds={"total": 1.5})
    record = SearchRecord(
        query_id=name, timestamp=time, user_query="Bees", query_response_hit_ids=("a", "b"), query_attributes=attributes
    )
    return replace(record, **changes)


def event(name, time=NOW, **changes):
    attributes = EventAttributes(EventObject("a"), Position(1))
    record = EventRecord(event_id=name, action_name="click", timestamp=NOW, received=time, event_attributes=attributes)
    return replace(record, **changes)


BOTH_KINDS = pytest.mark.parametrize(("kind", "make"), [(SearchRecord, search), (EventRecord, event)])


def stored(store, kind, span=ALWAYS):
    return sorted(store.read(kind, *span), key=lambda one: one.id)


def store_at(url, application="moocsearch-test"):
    return ClusterStore(Engine(urls=(url,)), application)


def log_at(url, path):
    path.mkdir(exist_ok=True)
    return EventLog(Home(path), Settings(engine=Engine(urls=(url,))))


def without_indices(url):
    def call(method, path, body=None, tolerate=()):
        content = None if body is None else msgspec.json.encode(body)
        reply = urllib3.request(
            method, url + path, body=content, headers={"Content-Type": "application/json"}, timeout=60
        )
        assert reply.status < 300 or reply.status in tolerate, reply.data
        return reply.json()

    for kind in (SearchRecord, EventRecord):
        call("DELETE", f"/{kind.TABLE}", tolerate=(404,))
    return call


@pytest.fixture
def call(cluster):
    yield without_indices(cluster)
    without_indices(cluster)


@pytest.fixture
def store(engine, tmp_path):
    if engine == "embedded":
        return SqliteStore(tmp_path / "events.sqlite")
    without_indices(engine)
    return store_at(engine)


@BOTH_KINDS
def test_the_contract_of_a_store(store, kind, make, monkeypatch):
    monkeypatch.setattr(ubi, "_PAGE", 2)
    store.add(kind, [])
    store.delete(kind, ["never stored"])
    assert stored(store, kind) == []

    records = [make(f"{number}/é ?", NOW + number * TICK, client_id="c", user_query="蜂\n🐝") for number in range(5)]
    store.add(kind, records[:3])
    store.add(kind, [replace(records[0], user_query="a retry"), *records[3:], records[4]])
    assert stored(store, kind) == records
    assert stored(store, kind, (NOW + TICK, NOW + 3 * TICK)) == records[1:3]
    assert stored(store, EventRecord if kind is SearchRecord else SearchRecord) == []

    store.delete(kind, iter([records[0].id, records[2].id, "never stored"]))
    assert stored(store, kind) == [records[1], *records[3:]]

    long = make("9" * 600, user_query="🐝" * 20_000, client_id="c" * 40_000)
    store.add(kind, [long])
    assert stored(store, kind)[-1] == long


@BOTH_KINDS
def test_applications_keep_apart(cluster, call, kind, make):
    one, other = store_at(cluster, "a"), store_at(cluster, "a:b")
    one.add(kind, [make("b:c"), make("same", user_query="one's")])
    other.add(kind, [make("c"), make("same")])
    call("PUT", f"/{kind.TABLE}/_doc/same", {"timestamp": NOW, "received": NOW, "user_query": "a plugin's", "new": 1})
    assert stored(one, kind) == [make("b:c"), make("same", user_query="one's")]
    one.delete(kind, ["b:c", "c", "same"])
    assert (stored(one, kind), stored(other, kind)) == ([], [make("c"), make("same")])
    assert call("GET", f"/{kind.TABLE}/_count")["count"] == 3


def test_a_missing_index_is_made_by_whoever_comes_first(cluster, call):
    stores = [store_at(cluster) for _ in range(4)]
    for _ in range(2):
        call("DELETE", "/ubi_events", tolerate=(404,))
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda store, name: store.add(EventRecord, [event(name)]), stores, "abcd"))
        assert stored(stores[0], EventRecord) == list(map(event, "abcd"))
        fields = call("GET", "/ubi_events/_mapping")["ubi_events"]["mappings"]["properties"]
        assert fields == template("ubi_events")["mappings"]["properties"]


@pytest.mark.parametrize("date", [None, {"type": "date_nanos"}, {"type": "date", "format": "strict_date_time"}])
def test_no_clock_of_a_sender_holds_up_the_rest(cluster, call, date):
    if date:
        call(
            "PUT", "/ubi_events", {"mappings": {"properties": {"timestamp": date, "received": {"type": date["type"]}}}}
        )
    far_east = timezone(timedelta(hours=23, minutes=59))
    impossible = [datetime.min.replace(tzinfo=far_east), datetime.max.replace(tzinfo=UTC)]
    times = [*impossible, (NOW - TICK).astimezone(far_east)]
    store_at(cluster).add(EventRecord, [event(str(number), timestamp=time) for number, time in enumerate(times)])
    assert [one.timestamp for one in stored(store_at(cluster), EventRecord)] == [NOW, NOW, NOW - TICK]


def test_an_index_like_the_ubi_plugins_gains_one_field(cluster, call):
    is_opensearch = identify(Connection([cluster], Engine())).product.lower() == "opensearch"
    attributes = {"type": "flat_object"} if is_opensearch else {"type": "object", "enabled": False}
    theirs = {"timestamp": {"type": "date"}, "user_query": {"type": "text"}, "query_attributes": attributes}
    call("PUT", "/ubi_queries", {"mappings": {"dynamic": False, "properties": theirs}})
    browsing = QueryAttributes(key="", total=0, degraded=("words",))
    records = [search("a"), search("b", user_query="", query_attributes=browsing)]
    store_at(cluster).add(SearchRecord, records)
    assert stored(store_at(cluster), SearchRecord) == records
    fields = call("GET", "/ubi_queries/_mapping")["ubi_queries"]["mappings"]["properties"]
    assert fields.keys() == {*theirs, "application"}


def test_an_index_with_a_guessed_mapping_serves(cluster, call):
    call("POST", "/ubi_events/_doc", {"application": "Moocsearch test two", "received": NOW})
    store_at(cluster).add(EventRecord, [event("a")])
    assert stored(store_at(cluster), EventRecord) == [event("a")]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"properties": {"received": {"type": "keyword"}}}, "cannot be searched by received"),
        ({"properties": {"application": {"type": "keyword", "index": False}}}, "cannot be searched by application"),
        ({"dynamic": "strict"}, "did not store every record in ubi_events .*strict"),
    ],
)
def test_records_wait_in_the_home_while_the_index_is_unfit(cluster, call, tmp_path, mapping, message):
    call("PUT", "/ubi_events", {"mappings": mapping})
    log = log_at(cluster, tmp_path)
    log.add(EventRecord, [event("a")])
    with pytest.raises(EngineError, match=message):
        log.move()
    call("DELETE", "/ubi_events")
    assert list(log.read(EventRecord)) == [event("a")]


def test_a_scroll_is_cleared_even_if_abandoned(cluster, call, monkeypatch):
    def scrolls():
        return call("GET", "/ubi_events/_stats/search")["_all"]["total"]["search"]["scroll_current"]

    monkeypatch.setattr(ubi, "_PAGE", 1)
    store = store_at(cluster)
    store.add(EventRecord, list(map(event, "abc")))
    assert (len(stored(store, EventRecord)), scrolls()) == (3, 0)
    reader = store.read(EventRecord, *ALWAYS)
    next(reader)
    assert scrolls() == 1
    reader.close()
    assert scrolls() == 0


@pytest.mark.parametrize("failed_shards", [0, 1])
def test_a_part_is_never_taken_for_the_whole(stand_in, failed_shards):
    hits = {"total": {"value": 1 - failed_shards}, "hits": []}
    reply = {"_shards": {"failed": failed_shards}, "_scroll_id": "s", "hits": hits}
    with stand_in(lambda _: (200, reply)) as url, pytest.raises(EngineError, match="only a part"):
        stored(store_at(url), EventRecord)


def test_making_a_store_sends_nothing(stand_in):
    seen = []
    with stand_in(lambda request: seen.append(request) or (200, {})) as url:
        store_at(url)
    assert not seen


def test_a_log_moves_erases_and_expires_only_its_own(cluster, call, tmp_path):
    log, neighbour = log_at(cluster, tmp_path / "one"), log_at(cluster, tmp_path / "other")
    ann, bob, old = log.hashed("ann"), log.hashed("bob"), NOW - timedelta(91)
    for one in (log, neighbour):
        one.add(SearchRecord, [search("ann's", client_id=ann), search("bob's", client_id=bob), search("old", old)])
        one.add(EventRecord, [event("ann's", client_id=ann), event("bob's", client_id=bob), event("old", old)])
        one.move()

    def ids(store):
        return [[one.id for one in stored(store, kind)] for kind in (SearchRecord, EventRecord)]

    assert ids(SqliteStore(tmp_path / "one/events.sqlite")) == [[], []]
    log.expire()
    assert ids(store_at(cluster, log.application)) == [["ann's", "bob's"]] * 2
    assert log.erase("ann") == (1, 1)
    assert ids(store_at(cluster, log.application)) == [["bob's"]] * 2
    assert ids(store_at(cluster, neighbour.application)) == [["ann's", "bob's", "old"]] * 2


def test_an_outage_loses_nothing_and_doubles_nothing(cluster, call, stand_in, tmp_path):
    def gateway(request):
        if state == "down":
            return 500, b"down"
        headers = {"Content-Type": request.headers.get("Content-Type", "application/json")}
        reply = urllib3.request(request.command, cluster + request.path, body=request.body or None, headers=headers)
        if state == "losing replies" and request.path.endswith("_bulk"):
            assert not json.loads(reply.data)["errors"]
            return 500, b"down"
        return reply.status, reply.data

    outbox = SqliteStore(tmp_path / "events.sqlite")
    with stand_in(gateway) as url:
        log = log_at(url, tmp_path)
        for state in ("down", "losing replies"):
            log.add(EventRecord, [event(state)])
            with pytest.raises(EngineError):
                log.move()
        records = [event("down"), event("losing replies")]
        assert stored(outbox, EventRecord) == records
        state = "up"
        log.move()
    assert (stored(outbox, EventRecord), stored(store_at(cluster, log.application), EventRecord)) == ([], records)


def test_deleting_reaches_every_index_behind_an_alias(cluster, call):
    store, definition = store_at(cluster), template(EventRecord.TABLE)
    call("PUT", "/rolled-000001", definition | {"aliases": {EventRecord.TABLE: {"is_write_index": True}}})
    try:
        store.add(EventRecord, [event("old")])
        call("POST", f"/{EventRecord.TABLE}/_rollover", definition)
        store.add(EventRecord, [event("new"), event("kept")])
        store.delete(EventRecord, ["old", "new"])
        assert stored(store, EventRecord) == [event("kept")]
    finally:
        call("DELETE", "/rolled-000001,rolled-000002?ignore_unavailable=true")
