import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
import urllib3
from msgspec.structs import replace

from feedback_loop.events.log import EventLog
from feedback_loop.events.visits import Visit, join
from feedback_loop.learning.observations import sessions_of
from search_core.errors import StoreError
from search_core.events import EventRecord, SearchRecord
from search_core.home import Home
from search_core.settings import Settings

UNPLACED = {"object": {"object_id": "7"}, "position": {"ordinal": 0}}


def event(action="click", course=None, ordinal=None, **fields):
    attributes = {"object": {"object_id": course}, "position": {"ordinal": ordinal}}
    return {"action_name": action, "timestamp": "2026-01-05T10:00:00Z", "event_attributes": attributes, **fields}


def run(*arguments):
    return subprocess.run([sys.executable, "-m", "moocsearch", *map(str, arguments)], capture_output=True, text=True)


def on_disk(home):
    """Read by another process, since closing a handle here would drop this one's locks on the database."""
    return subprocess.check_output(["cat", *home.glob("events.sqlite*")])


@pytest.fixture(scope="module")
def site(copy_of_sample, app_of):
    home = copy_of_sample()
    app, recorder = app_of(home)
    return app.test_client(), recorder, home


@pytest.fixture
def client(site):
    site[1].flush()
    site[1].log.erase(None)
    return site[0]


@pytest.fixture
def stored(site):
    def read():
        site[1].flush()
        return list(site[1].log.read(SearchRecord)), list(site[1].log.read(EventRecord))

    return read


def test_a_search_is_logged_with_what_it_showed(client, stored):
    reply = client.get("/api/search?q=Programing&from=2&size=3").json
    (search,), _ = stored()
    assert (search.query_id, search.user_query) == (reply["query_id"], "Programing")
    assert list(search.query_response_hit_ids) == [hit["id"] for hit in reply["hits"]]
    attributes = search.query_attributes
    assert (attributes.key, attributes.start, attributes.total) == ("programming", 2, reply["total"])
    assert attributes.milliseconds.keys() == {"rewrite", "match", "present", "total"}


def test_a_retry_is_stored_once_and_another_click_is_not_a_retry(client, stored):
    click = event(course="cs-101", ordinal=1, query_id="q", client_id="me")
    for batch in ([click], [click, click], [click | {"timestamp": "2026-01-05T10:00:01Z"}]):
        assert client.post("/api/events", json=batch).json == {"accepted": len(batch)}
    assert len(stored()[1]) == 2


@pytest.mark.parametrize(
    "bad",
    [
        {"timestamp": "2026-01-05T10:00:00Z"},
        event(timestamp="noon"),
        event(ordinal="first"),
        event(client_id="x" * 101),
        7,
    ],
    ids=str,
)
def test_a_bad_event_refuses_its_batch_and_is_named(client, stored, bad):
    response = client.post("/api/events", json=[event(), bad])
    assert response.status_code == 400
    assert "$[1]" in response.json["error"]["message"]
    assert stored()[1] == []


def test_any_ubi_position_is_taken_and_what_is_stored_has_one(client, stored, site):
    cases = {
        "third": ({"position": {"ordinal": 3}}, {"position": {"ordinal": 3}}),
        "zero": ({"object": {"object_id": 7}, "position": {"ordinal": 0}}, UNPLACED),
        "negative": ({"object": {"object_id": 7}, "position": {"ordinal": -1}}, UNPLACED),
        "point": ({"object": {"object_id": 7}, "position": {"xy": {"x": 1, "y": 2}}}, UNPLACED),
        "unplaced": ({"object": {"object_id": 7}}, UNPLACED),
        "nothing": ({"position": {"ordinal": 0}}, "absent"),
    }
    sent = [event(query_id=name, event_attributes=attributes) for name, (attributes, _) in cases.items()]
    assert client.post("/api/events", json=sent).status_code == 200
    with closing(sqlite3.connect(site[2] / "events.sqlite")) as database:
        records = [json.loads(record) for (record,) in database.execute("SELECT record FROM ubi_events")]
    found = {one["query_id"]: one.get("event_attributes", "absent") for one in records}
    assert found == {name: kept for name, (_, kept) in cases.items()}
    assert {one.ordinal for one in stored()[1]} == {3, None}


def test_an_event_stored_with_no_position_opens_and_is_exported_with_one():
    earlier = event(event_id="e", received="2026-01-05T10:00:00Z", event_attributes={"object": {"object_id": "7"}})
    record = msgspec.convert(earlier, EventRecord)
    assert (record.course, record.ordinal, msgspec.to_builtins(record)["event_attributes"]) == ("7", None, UNPLACED)


def test_bodies_past_the_limits_are_refused(client):
    assert client.post("/api/events", json=[event()] * 5001).status_code == 400
    assert client.post("/api/events", data=b" " * (5 << 20)).status_code == 413
    assert client.post("/api/events", data=b'[{"a":' * 100_000).status_code == 400


def test_events_find_their_search_with_or_without_its_id(client, stored):
    first, second = (client.get(f"/api/search?q=programming&size=3&from={start}").json for start in (0, 3))
    sent = [
        event(course=first["hits"][1]["id"], user_query=" Programming", client_id="a"),
        event("enroll", ordinal=5, user_query="programming", client_id="b"),
        event("not_relevant", query_id=first["query_id"], client_id="c"),
        event(course=second["hits"][0]["id"], query_id=first["query_id"], client_id="forger"),
        event(course="cs-101", user_query="never searched"),
    ]
    client.post("/api/events", json=sent)
    visits, strays = join(*stored())
    assert [(visit.search.query_id, visit.actions) for visit in visits] == [
        (first["query_id"], {("not_relevant", None)}),
        (first["query_id"], {("click", 1)}),
        (second["query_id"], {("enroll", 1)}),
    ]
    assert strays == 2


def test_a_later_event_stays_with_its_clients_search_though_the_site_strips_punctuation(client, stored):
    own = client.get("/api/search?q=programming").json
    sent = {"course": own["hits"][0]["id"], "ordinal": 1, "user_query": "programming!", "client_id": "a"}
    client.post("/api/events", json=[event(**sent)])
    client.get("/api/search?q=programming")
    client.post("/api/events", json=[event("enroll", **sent)])
    assert [visit.actions for visit in join(*stored())[0]] == [{("click", 0), ("enroll", 0)}, set()]


def test_a_click_that_is_joined_by_text_takes_no_other_learners_search(client, stored):
    own, anonymous, named, other = (
        client.get("/api/search", query_string={"q": "violin", "client_id": name}).json for name in ("a", "", "", "b")
    )
    sent = {"course": own["hits"][0]["id"], "user_query": "violin"}
    events = [event(**sent, client_id="a"), event(**sent, client_id="c")]
    client.post("/api/events", json=[*events, event("impression", query_id=named["query_id"], client_id="d")])
    assert [(visit.search.id, len(visit.actions)) for visit in join(*stored())[0]] == [
        (reply["query_id"], count) for reply, count in ((own, 1), (anonymous, 1), (named, 1), (other, 0))
    ]


@pytest.mark.parametrize(
    ("address", "forwarded", "learners"),
    [
        ("203.0.113.8", "", 1),
        ("203.0.113.8", "198.51.100.{}", 1),
        ("127.0.0.1", "198.51.100.{}, 203.0.113.8", 1),
        ("127.0.0.1", "203.0.113.8:{}", 1),
        ("172.17.0.1", "198.51.100.{}, 10.0.0.7", 1),
        ("172.17.0.1", "[2001:db8:{}::1]:443", 8),
        ("::1", "2001:db8::{}", 1),
        ("127.0.0.1", "not an address {}", 1),
        ("::ffff:127.0.0.1", "198.51.100.{}", 8),
        ("203.0.113.{}", "", 8),
        ("127.0.0.1", "", 8),
    ],
)
def test_a_sender_who_invents_clients_counts_as_one(client, stored, address, forwarded, learners):
    for number in range(1, 9):
        reply = client.get("/api/search?q=violin").json
        client.post(
            "/api/events",
            json=[event(ordinal=1, query_id=reply["query_id"], client_id=f"invented-{number}")],
            headers={"X-Forwarded-For": forwarded.format(number)},
            environ_base={"REMOTE_ADDR": address.format(number)},
        )
    assert len(sessions_of(join(*stored())[0])) == learners


def test_so_does_one_who_only_searches(client, stored):
    for number in range(8):
        client.get(f"/api/search?q=violin&client_id={number}", environ_base={"REMOTE_ADDR": "203.0.113.8"})
    client.get("/api/search?q=violin", environ_base={"REMOTE_ADDR": "203.0.113.8"})
    assert len(sessions_of(join(*stored())[0])) == 1
    assert [one.sender for one in stored()[0] if not one.client_id] == [None]


def test_one_sender_teaches_for_a_hundred_texts_at_most():
    searches = [SearchRecord.of_now(str(number), f"text {number}", ["a"], total=1) for number in range(300)]
    sessions = sessions_of(Visit(one, one.id, {("click", 0)}, "tag") for one in searches)
    assert (len(sessions), {one.client for one in sessions}) == (100, {"tag"})


def test_no_address_and_no_client_id_reaches_the_disk(client, stored, site):
    sender = {"headers": {"X-Forwarded-For": "203.0.113.9"}, "environ_base": {"REMOTE_ADDR": "203.0.113.8"}}
    client.get("/api/search?q=violin+pupil@example.org&client_id=secret-name", **sender)
    sent = event(client_id="secret-name", user_id="secret-user", user_query="203.0.113.7", message="secret-note")
    client.post("/api/events", json=[sent], **sender)
    (search,), (kept,) = stored()
    assert search.client_id == kept.client_id
    disk = on_disk(site[2])
    assert b"violin" in disk
    assert [trace for trace in (b"secret", b"203.0.113", b"example.org") if trace in disk] == []


def test_one_client_can_be_exported_and_erased(client, stored, site):
    home = site[2]
    unclaimed = client.get("/api/search?q=telescopes").json["query_id"]
    client.get("/api/search?q=violin&client_id=leaver")
    client.get("/api/search?q=guitar&client_id=stayer")
    client.post("/api/events", json=[event(query_id=unclaimed, client_id="leaver"), event(client_id="stayer")])
    stored()
    lines = run("events", "export", "--client", "leaver", "--home", home).stdout.splitlines()
    assert sorted(json.loads(line).get("user_query", "") for line in lines) == ["", "telescopes", "violin"]
    assert run("events", "erase", "--home", home).returncode == 1
    assert (
        "Searches erased: 2. Events erased: 1." in run("events", "erase", "--client", "leaver", "--home", home).stdout
    )
    searches, events = stored()
    assert ([one.user_query for one in searches], len(events)) == (["guitar"], 1)
    assert b"telescopes" not in on_disk(home)


def test_records_past_the_retention_period_go(client, stored, site):
    client.get("/api/search?q=violin")
    (search,), log = stored()[0], site[1].log
    log.add(SearchRecord, [replace(search, query_id="old", timestamp=datetime.now(UTC) - timedelta(91))])
    assert stored()[0] == [search]
    log.expire()
    with sqlite3.connect(site[2] / "events.sqlite") as database:
        assert database.execute("SELECT id FROM ubi_queries").fetchall() == [(search.query_id,)]


def test_a_broken_store_fails_no_search_and_acknowledges_no_event(copy_of_sample, app_of):
    home = copy_of_sample()
    (home / "events.sqlite").mkdir()
    app, recorder = app_of(home)
    assert app.test_client().get("/api/search?q=violin").json["total"]
    recorder.flush()
    assert app.test_client().post("/api/events", json=[event()]).status_code == 503


def test_switched_off_nothing_is_stored(copy_of_sample, app_of):
    home = copy_of_sample("[events]\nenabled = false")
    (home / "events.key").unlink()
    app, recorder = app_of(home)
    app.test_client().get("/api/search?q=violin")
    recorder.flush()
    assert app.test_client().post("/api/events", json=[event()]).status_code == 404
    assert not list(home.glob("events.*"))


def test_a_store_of_a_newer_format_is_refused(tmp_path):
    sqlite3.connect(tmp_path / "events.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="Upgrade moocsearch"):
        list(EventLog(Home(tmp_path), Settings()).read(EventRecord))


def test_an_acknowledged_event_survives_a_kill_and_a_private_home_shows_no_course(copy_of_sample):
    home = copy_of_sample()
    command = [sys.executable, "-m", "moocsearch", "serve", "--no-search", "--port", "0", "--home", home]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().split()[2]
        hidden = [urllib3.request("GET", url + path).status for path in ("/", "/api/search", "/api/courses/cs-101")]
        acknowledged = urllib3.request("POST", f"{url}/api/events", json=[event()]).status
        process.send_signal(signal.SIGKILL)
    assert (hidden, acknowledged) == ([404, 404, 405], 200)  # that address takes only edits
    assert len(list(EventLog(Home(home), Settings()).read(EventRecord))) == 1
