import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

import msgspec
import pytest

import moocsearch
from feedback_loop.erasure import Erased, erase
from feedback_loop.events.log import KEY_FILE, EventLog
from indexer.revision import revise
from promotion.switching import roll_back
from search_core import manifest
from search_core.bundle import Bundle
from search_core.errors import BusyError
from search_core.events import EventAttributes, EventObject, EventRecord, QueryAttributes, SearchRecord
from search_core.home import Home
from search_core.learned import Learned, Popular
from search_core.settings import Engine, Settings, load_settings
from site_proxy.comparison import SHADOW_FILE, Comparison, Side

NOW = datetime.now(UTC)
LONG_AGO = NOW - timedelta(91)


def search(name, text, client=None, time=NOW, hits=("cs-101",), **attributes):
    return SearchRecord(
        query_id=name,
        timestamp=time,
        user_query=text,
        query_response_hit_ids=hits,
        query_attributes=QueryAttributes(key=text, total=20, **attributes),
        client_id=client,
    )


def click(name, client, time=NOW, **fields):
    attributes = EventAttributes(EventObject("cs-101"))
    times = {"timestamp": time, "received": time}
    return EventRecord(
        event_id=name, action_name="click", client_id=client, event_attributes=attributes, **times, **fields
    )


def shadow(home, *lines):
    comparisons = [Comparison(time, text, None, Side(0, []), None, 1) for text, time in lines]
    (home.path / SHADOW_FILE).write_bytes(msgspec.json.Encoder().encode_lines(comparisons))


def files_with(home, text):
    """Read by another process, since closing a handle here would drop this one's locks on the database."""
    command = ["grep", "-rl", "--exclude-dir=models", text, home.path]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


@pytest.fixture
def home(copy_of_sample):
    return Home(copy_of_sample())


@pytest.fixture
def log(home):
    return EventLog(home, Settings())


def test_a_clients_records_go_though_most_bear_no_id_and_other_learners_keep_theirs(home, log):
    leaver, stayer, minute = log.hashed("leaver"), log.hashed("stayer"), timedelta(minutes=1)
    going = [
        search("expired", "zqold", leaver, LONG_AGO),
        search("named by its text", "zqtext", time=NOW - minute),
        search("its second page", "zqtext", time=NOW + minute, hits=("cs-201",), start=10),
        search("a keystroke", "zqte", time=NOW - 2 * minute, source="typing"),
        search("named by its id", "violin"),
        search("the second page of that", "violin", time=NOW + minute, start=10),
    ]
    staying = [
        search("another's", "violin", stayer),
        search("claimed by another's event", "violin"),
        search("another day's", "violin", time=NOW - timedelta(1)),
        search("another text", "viol"),
    ]
    log.add(SearchRecord, going + staying)
    others = click("another's", stayer, query_id="claimed by another's event")
    events = [
        click("by text", leaver, user_query="Zqtext!"),
        click("by id", leaver, query_id="named by its id"),
        click("no client", None, query_id="named by its text", user_query="zqtext"),
    ]
    log.add(EventRecord, [*events, others])
    shadow(home, ("zqtext", NOW), ("guitar", NOW))
    assert erase(home, Settings(), "leaver") == Erased(len(going), len(events), 0)
    searches, events = log.of_client(None)
    assert ({one.id for one in searches}, events) == ({one.id for one in staying}, [others])
    assert files_with(home, "[zZ]q\\(old\\|te\\)") == []
    assert b"guitar" in (home.path / SHADOW_FILE).read_bytes()


def test_erasing_all_reaches_past_the_retention_period(home, log):
    log.add(SearchRecord, [search("old", "zqold", time=LONG_AGO), search("new", "zqnew")])
    log.add(EventRecord, [click("old", "someone", LONG_AGO, user_query="zqold")])
    shadow(home, ("zqshadow", NOW))
    assert erase(home, Settings(), None) == Erased(2, 1, 0)
    assert files_with(home, "zq\\(old\\|new\\|shadow\\)") == []


def test_on_a_cluster_erasure_reaches_what_has_moved_there_and_what_has_not(home, cluster):
    (home.path / KEY_FILE).unlink()  # a new key sets these records apart from other tests'
    settings = Settings(engine=Engine(urls=(cluster,)))
    log = EventLog(home, settings)
    log.add(SearchRecord, [search("old", "zqold", time=LONG_AGO)])
    log.move()
    log.add(SearchRecord, [search("waiting", "zqnew")])
    assert erase(home, settings, None) == Erased(2, 0, 0)
    assert (log.of_client(None), files_with(home, "zq\\(old\\|new\\)")) == (([], []), [])


def test_rows_that_moved_between_pages_leave_no_trace(home, log):
    chance, leaver = Random(0), log.hashed("leaver")
    owners = chance.choices([("zqgone", leaver), ("kept", "stayer")], [3, 1], k=8000)
    records = [search(f"{chance.random()}", text + "-" * chance.randrange(200), who) for text, who in owners]
    log.add(SearchRecord, records)
    erase(home, Settings(), "leaver")
    assert files_with(home, "zqgone") == []


def test_shadow_modes_record_expires(home, log):
    shadow(home, ("zqold", LONG_AGO), ("zqnew", NOW))
    with (home.path / SHADOW_FILE).open("ab") as file:
        file.write(b'{"text": "zqtorn')
    log.expire()
    assert files_with(home, "zq\\(old\\|torn\\)") == []
    assert files_with(home, "zqnew") == [str(home.path / SHADOW_FILE)]


@pytest.fixture
def taught(home, log):
    """Every kept bundle has learned two texts, one typed by just enough clients and one by more."""
    counts = {"world history": 5, "music": 6}
    learned = Learned(
        boosts={text: {"cs-101": 1.0} for text in counts},
        popular=[Popular(text, count, "cs-101") for text, count in counts.items()],
        links={"music": {"guitar": True}},
        factors={"words": 2.0},
    )
    for _ in range(2):
        revise(home, load_settings(home), Bundle.current(home), learned, {})
    typed = [(text, number) for text, count in counts.items() for number in range(count)]
    log.add(SearchRecord, [search(f"{text}{number}", text, log.hashed(f"{number}")) for text, number in typed])
    return learned


def test_a_query_leaves_every_kept_bundle_once_too_few_clients_have_typed_it(home, taught):
    running, state = moocsearch.Search(home.path), home.state()

    def offered():
        return [one.text for one in running.suggest("world h") if one.kind == "query"]

    assert offered() == ["world history"]
    assert erase(home, Settings(), "0") == Erased(2, 0, 2)
    assert (offered(), home.state()) == ([], state)
    left = replace(taught, boosts={"music": taught.boosts["music"]}, popular=taught.popular[1:])
    assert Bundle.current(home).learned == left
    roll_back(home)
    assert Bundle.current(home).learned == left
    assert Bundle.current(home).manifest.checksums.keys() >= {"learned/lifts.json", "learned/popular.json"}

    erase(home, Settings(), None)
    for version in state.versions[:2]:
        assert Bundle(home.bundle_folder(version)).learned == Learned(factors=taught.factors)


@pytest.mark.parametrize("writes", [1, 2, 4])
def test_an_erasure_that_is_cut_short_leaves_a_bundle_that_opens_and_the_next_finishes(
    home, taught, monkeypatch, writes
):
    allowed, write = iter(range(writes)), manifest.write_atomically

    def failing(*arguments):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        write(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(manifest, "write_atomically", failing)
        erase(home, Settings(), None)
    Bundle.current(home)
    erase(home, Settings(), None)
    assert Bundle.current(home).learned == Learned(factors=taught.factors)


def test_a_damaged_earlier_bundle_loses_its_queries_too(home, taught):
    earlier = home.bundle_folder(home.state().versions[1])
    (earlier / "manifest.json").write_text("{")
    erase(home, Settings(), None)
    assert [path for path in (earlier / "learned").glob("*.json") if b"music" in path.read_bytes()] == []


def test_erasure_is_refused_while_a_refresh_may_hold_the_records(home, log):
    log.add(SearchRecord, [search("one", "violin")])
    with home.writing(), pytest.raises(BusyError):
        erase(home, Settings(), None)
    assert len(log.of_client(None)[0]) == 1
