import csv
import io
import math
import uuid
from datetime import UTC, datetime, timedelta
from itertools import combinations

import numpy as np
import pytest

from feedback_loop.analytics import keeping
from feedback_loop.analytics.keeping import Overviews
from feedback_loop.analytics.overview import overview_of
from feedback_loop.analytics.periods import PERIODS
from feedback_loop.analytics.tables import SHOWN_ROWS, Column, ReportTable, to_csv
from feedback_loop.analytics.topic_map import SHADES, topic_map
from feedback_loop.analytics.topics import Topic
from feedback_loop.events.log import EventLog
from search_core.errors import StoreError
from search_core.events import EventAttributes, EventObject, EventRecord, QueryAttributes, SearchRecord, query_key
from search_core.home import Home
from search_core.settings import Settings

NOW = datetime(2025, 3, 10, 12, 30, tzinfo=UTC)


class Traffic:
    def __init__(self):
        self.searches, self.events = [], []

    def add_many(self, text, count, **options):
        self.add(text, [f"{text} {len(self.searches) + number}" for number in range(count)], **options)

    def add(self, text, clients="a", *, days=0, seconds=0, total=30, click=None, action="click", **attributes):
        """One search by each of the clients. `click` is a position, from 1."""
        time, start = NOW - timedelta(days, -seconds), attributes.get("start", 0)
        for client in clients:
            search = SearchRecord(
                query_id=str(uuid.uuid4()),
                timestamp=time,
                user_query=text,
                query_response_hit_ids=tuple(f"c{n + 1}" for n in range(start, min(start + 10, total))),
                query_attributes=QueryAttributes(
                    key=query_key(attributes.get("corrected") or text), total=total, **attributes
                ),
                client_id=client,
            )
            self.searches.append(search)
            if click:
                named = {"event_id": search.id, "query_id": search.id, "client_id": client, "action_name": action}
                course = EventAttributes(EventObject(f"c{click}")) if action != "impression" else None
                self.events.append(EventRecord(timestamp=time, received=time, event_attributes=course, **named))

    def overview(self, period="7d"):
        return overview_of(self.searches, self.events, PERIODS[period], NOW)

    def rows(self, name):
        return self.overview().tables[name].rows


@pytest.fixture
def traffic():
    return Traffic()


def test_an_empty_log_has_empty_tables(traffic):
    assert not any(table.rows for table in traffic.overview().tables.values())
    assert traffic.overview().totals.clicked is None


def test_spellings_are_one_query_and_browsing_is_none(traffic):
    traffic.add("Python", "abe", click=1)
    traffic.add("  python ", "c")
    traffic.add("pyhton", "f", corrected="python")
    traffic.add(" ", "d")
    assert traffic.rows("top") == [("Python", 5, 5, 0.6)]
    assert traffic.rows("corrections") == [("pyhton", "python", 1, 1, 0.0)]
    assert traffic.overview().totals.searches == 5
    assert traffic.overview().demand == pytest.approx(dict.fromkeys(("c1", "c2", "c3"), 5 / 3))


def test_a_second_page_is_no_second_search_and_its_click_counts(traffic):
    traffic.add("java", "ab")
    traffic.add("java", "a", start=10, click=12)
    assert traffic.rows("top") == [("java", 2, 2, 0.5)]
    assert traffic.rows("unclicked") == []
    assert [traffic.rows("positions")[at] for at in (0, 11)] == [(1, 2, 0, 0.0), (12, 1, 1, 1.0)]


def test_an_empty_search_is_not_a_filter_s_doing_or_half_typed(traffic):
    traffic.add("welding", "ab", total=0)
    traffic.add("weldi", total=0, source="typing")
    traffic.add("java", total=0, filtered=True)
    traffic.add("cobol")
    assert traffic.rows("empty") == [("welding", 2, 2)]
    assert traffic.rows("unclicked") == [("cobol", 1, 1, 30)]


def test_searches_fall_into_whole_days_or_hours(traffic):
    traffic.add("a", "ab", days=6.5, click=1)
    traffic.add("a", total=0)
    traffic.add("from a fast clock", days=-1)
    days = traffic.rows("searches")
    assert days[0] == (datetime(2025, 3, 4, tzinfo=UTC), 2, 2, 2, 0)
    assert [day[1] for day in days] == [2, 0, 0, 0, 0, 0, 2]
    assert PERIODS["24h"].start(NOW) == datetime(2025, 3, 9, 13, tzinfo=UTC)


def test_a_rise_outgrows_all_traffic_and_takes_several_clients(traffic):
    traffic.add_many("steady", 200, days=5)
    traffic.add_many("steady", 400)
    traffic.add_many("new", 20)
    traffic.add("one client", "z" * 20)
    assert traffic.rows("rising") == [("new", 0, 20, 20)]


def test_gaps(traffic):
    traffic.add_many("served", 72, click=1)
    traffic.add("exact title", "abc", total=1, click=1)
    traffic.add("missing", "abcd", total=0)
    traffic.add("thin", "abc", total=2)
    traffic.add("disliked", "abc", click=1, action="not_relevant")
    traffic.add("ignored", "abcdefghij")
    traffic.add("one client", "z" * 9, total=0)
    traffic.add("since added", "abc", days=2, total=0)
    traffic.add("since added", "d", click=1)
    traffic.add("anonymous", [None] * 5, total=0)
    traffic.add("seldom anonymous", [None] * 3, total=0)
    assert dict(row[:2] for row in traffic.rows("gaps")) == {
        "ignored": "Rarely clicked",
        "missing": "No results",
        "anonymous": "No results",
        "thin": "Few results",
        "disliked": "Thumbs down",
    }


def test_a_gap_is_named_in_the_learners_own_words(traffic):
    traffic.add_many("python", 40, click=1)
    traffic.add("pyhton", "abcde", corrected="python")
    traffic.add("javascirpt", "abcde", corrected="javascript", click=1)
    traffic.add("capcut", "abcde", corrected="calcul")
    traffic.add("crochet", "abcd", total=0, days=1)
    traffic.add("CROCHET", "e")
    for client, text in zip("abc", ("learn archery", "archery", "Archery for beginners"), strict=True):
        traffic.add(text, client, nearness=0.0)
    traffic.add("dog grooming", "abcd", nearness=4.7)
    traffic.add("dog grooming", "e", nearness=4.7, click=1)
    traffic.add("wafer fabrication", "abcde", nearness=4.7, click=1)
    assert dict(row[:2] for row in traffic.rows("gaps")) == {
        "capcut": "Read as another word",
        "crochet": "No results",
        "archery": "Only loose matches",
        "dog grooming": "Only loose matches",
    }


@pytest.mark.parametrize(
    ("clients", "known"), [("aaaa", {}), ([None, None, None, "a"], {}), (["a", None, None, "a"], {"refines": True})]
)
def test_filters_and_sorts_of_one_search_are_one_search(traffic, clients, known):
    traffic.add("", [None])
    traffic.add("java", clients[:1], seconds=1, narrowing=0)
    traffic.add("java", clients[1:2], seconds=2, narrowing=1, filtered=True, total=0, **known)
    traffic.add("java", clients[2:3], seconds=3, narrowing=2, **known)
    traffic.add("java", clients[3:], seconds=4, narrowing=3, click=1, **known)
    totals = traffic.overview().totals
    assert (totals.searches, totals.clicked, totals.empty) == (1, 1, 0)
    traffic.add("java", "b", seconds=5, narrowing=4)
    traffic.add("java", "a", seconds=4000)
    assert traffic.overview().totals.searches == 3


def test_a_pause_in_typing_is_no_search_and_a_chosen_suggestion_is_one(traffic):
    rest = {"source": "typing", "click": 1, "action": "impression"}
    for seconds, text in enumerate(("machine", "machine leq", "machine learning", "violin")):
        traffic.add(text, seconds=5 * seconds, **rest)
    traffic.add("violin bows", "b", seconds=16)
    traffic.add("pott", "c", seconds=1, **rest)
    traffic.add("pott", "c", seconds=3, source="suggestion", total=1)
    assert {row[0]: (row[1], row[3]) for row in traffic.rows("top")} == {
        "machine learning": (1, 0),
        "violin": (1, 0),
        "violin bows": (1, 0),
        "pott": (1, 1),
    }


def test_a_site_that_sends_no_clicks_is_not_all_gaps(traffic):
    traffic.add("python", "abcdefgh" * 9)
    assert traffic.rows("gaps") == traffic.rows("positions") == []


def test_latency_and_degraded_answers(traffic):
    traffic.add("a", "abc", milliseconds={"total": 2.0})
    traffic.add("b", milliseconds={"total": 10.0, "match": 6.0}, degraded=("rerank",))
    assert [row[:3] for row in traffic.rows("latency")] == [("match", 1, 6.0), ("total", 4, 2.0)]
    assert traffic.rows("degraded") == [("rerank", 1, 0.25)]


def test_an_overview_is_kept_for_a_while(monkeypatch, tmp_path):
    clock = [0.0]

    class SlowLog:
        def read(self, *_):
            clock[0] += 1
            return []

    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    overviews = Overviews(SlowLog(), Home(tmp_path), Settings())
    first = overviews.of(PERIODS["7d"])
    clock[0] += 60
    assert overviews.of(PERIODS["7d"]) is first
    clock[0] += 300
    assert overviews.of(PERIODS["7d"]) is not first


@pytest.fixture
def large_log(tmp_path):
    traffic, log = Traffic(), EventLog(Home(tmp_path), Settings())
    yesterday = (NOW - datetime.now(UTC)).days + 2
    for number in range(SHOWN_ROWS + 200):
        traffic.add(f"text {number}", days=yesterday, click=number % 2)
    log.add(SearchRecord, traffic.searches)
    log.add(EventRecord, traffic.events)
    return log, traffic


@pytest.mark.slow
def test_a_large_log_is_worked_out_in_another_process_and_kept_small(large_log, tmp_path, monkeypatch):
    log, traffic = large_log
    monkeypatch.delattr(keeping, "overview_of")
    found = Overviews(log, Home(tmp_path), Settings()).of(PERIODS["7d"])
    assert found == overview_of(traffic.searches, traffic.events, PERIODS["7d"], found.time)
    top = found.tables["top"]
    assert (len(top.rows), top.row_count) == (SHOWN_ROWS, SHOWN_ROWS + 200)
    exported = [row[0] for row in csv.reader(io.StringIO(to_csv(top).decode()))]
    assert exported[1:] == sorted(search.user_query for search in traffic.searches)


@pytest.mark.slow
def test_the_worker_s_fault_reaches_the_operator_in_its_own_words(large_log, tmp_path):
    (damaged := tmp_path / "damaged").mkdir()
    (damaged / "events.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="is damaged"):
        Overviews(large_log[0], Home(damaged), Settings()).of(PERIODS["7d"])


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "  =1", "＝1")),
        ("a;=1", "a;'=1"),
        *((text, text) for text in ("c++", "e-learning", 'a, "b"\nc', "数学")),
    ],
)
def test_csv_keeps_text_as_text(text, cell):
    content = to_csv(ReportTable("", "", "", "", (Column("Query", "query"), Column("Change")), [(text, -2)]))
    assert content.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))) == [["Query", "Change"], [cell, "-2"]]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 70])
def test_discs_stay_on_the_map_and_apart(count):
    random = np.random.default_rng(0)
    centroids = (random.normal(size=(count, 32)) + 2 * (np.arange(count) % 2)[:, None]).astype(np.float32)
    drawn = topic_map([Topic(n, f"Subject number {n}", 10 + 7 * n, n) for n in range(count)], centroids)
    assert len(drawn.discs) == count
    assert all(0 < one.x < drawn.width and 0 < one.y < drawn.height for one in drawn.discs)
    apart = {(a, b): math.hypot(a.x - b.x, a.y - b.y) for a, b in combinations(drawn.discs, 2)}
    assert all(distance >= a.radius + b.radius for (a, b), distance in apart.items())
    if count > 3:
        alike = [distance for (a, b), distance in apart.items() if (a.topic.number - b.topic.number) % 2 == 0]
        assert np.mean(alike) < 0.8 * np.mean(list(apart.values()))
        assert (drawn.discs[0].shade, drawn.discs[-1].shade) == (0, SHADES)
