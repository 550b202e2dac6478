"""A home that commit 62b93f7 wrote keeps serving, reindexes with nothing lost, and rolls back.

The models are this processor's own exports, so nothing here depends on an exact score of theirs.
"""

import json
from dataclasses import replace

import numpy as np
import pytest

import moocsearch
from course_ranking.scorer import TRAINED_FACTORS
from feedback_loop.events.log import EventLog
from feedback_loop.reports import read_reports
from promotion.switching import roll_back
from search_core.bundle import Bundle
from search_core.inference.store import exported
from search_core.manifest import FORMAT
from search_core.settings import Models, load_settings

pytestmark = pytest.mark.slow

CURRENT, PREVIOUS = "20270102-103828-0053", "20270102-103817-ec92"
ANNS_SEARCH = "fa925208-7062-4629-a2c0-bb8ff261469b"
NEW_COURSE = {"id": "bee-101", "title": "Beekeeping", "description": "Keep a hive of bees and harvest their honey."}


@pytest.fixture
def home(released_home):
    names = {"embedder": Models().embedder, "cross-encoder": Models().cross_encoder}
    return released_home({kind: exported(name, kind) for kind, name in names.items()})


@pytest.fixture
def client(home, app_of):
    return app_of(home.path)[0].test_client()


def search(client, text):
    reply = client.get("/api/search", query_string={"q": text, "size": 100, "explain": "true"}).json
    assert reply["degraded"] == []
    return reply


def hits(client, text):
    return {hit["id"]: hit for hit in search(client, text)["hits"]}


def check_settings(home, client):
    assert "Our courses" in client.get("/").text
    settings = load_settings(home)
    assert (settings.ranking.title_meaning, settings.events.retention_days) == (0.2, 36500)


def check_rules(home, client):
    courses = [json.loads(line) for line in (home.path / "courses.jsonl").read_text().splitlines()]
    hidden = {"cs-220", *(course["id"] for course in courses if course.get("visibility") == "unlisted")}
    assert len(hidden) == 2
    assert hits(client, "").keys() == {course["id"] for course in courses} - hidden
    assert {client.get(f"/api/courses/{course}").status_code for course in hidden} == {404}
    assert next(iter(hits(client, "algorithms"))) == "math-180"
    assert hits(client, "coding")["cs-101"]["explanation"]["words"] > 0  # it says only "programming"
    assert search(client, "Pythn")["rewrite"]["corrected"] is None


def check_events(home):
    searches, events = EventLog(home, load_settings(home)).of_client("ann")
    assert [(one.query_id, one.user_query) for one in searches] == [(ANNS_SEARCH, "python")]
    assert [(one.query_id, one.action_name) for one in events] == [(ANNS_SEARCH, "click")]
    assert [report.outcome for report in read_reports(home, 10)] == ["too little data"]


def check_learning(home, client):
    found = hits(client, "python")
    assert [found[course]["explanation"]["feedback"] for course in ("cs-201", "cs-101")] == [0.75, -0.25]
    # The best match by words has the whole weight of 1, times the trained factor and the learned one.
    assert max(hit["explanation"]["words"] for hit in found.values()) == pytest.approx(
        1.2 * TRAINED_FACTORS["bm25"], abs=1e-4
    )
    suggestions = client.get("/api/suggest?q=python pro").json["suggestions"]
    assert {"text": "python programming", "kind": "query"} in suggestions

    bundle = Bundle.current(home)
    assert bundle.learned.votes == {"cs-101": {"branding": 1.0}}
    keywords = bundle.keywords
    assert keywords.neighbours[keywords.numbers["python"]][0] == keywords.numbers["biology"]


def check_everything(home, client):
    check_settings(home, client)
    check_rules(home, client)
    check_events(home)
    check_learning(home, client)


def test_it_serves_with_its_settings_rules_events_and_learning(home, client):
    assert Bundle.current(home).manifest.format == 1
    reply = search(client, "machine learning")
    assert reply["bundle"] == CURRENT
    assert "meaning" in reply["hits"][0]["explanation"]
    assert client.get("/api/courses/cs-101/concepts").json["concepts"]
    assert client.get("/api/path?target=ds-340").json["steps"][-1]["id"] == "ds-340"
    check_everything(home, client)


def test_it_reindexes_with_nothing_lost_and_rolls_back(home, app_of):
    def client():
        return app_of(home.path)[0].test_client()

    old, old_hits = Bundle.current(home), hits(client(), "python")
    written = {file: file.read_bytes() for file in (home.settings_file, home.rules_file, home.path / "events.key")}
    source = home.path / "courses.jsonl"
    source.write_text(f"{source.read_text().rstrip()}\n{json.dumps(NEW_COURSE)}\n")

    summary = moocsearch.index(home=home.path)
    new = Bundle.current(home)
    assert (summary.courses, summary.embedded, new.manifest.format) == (61, 1, FORMAT)
    assert {file: file.read_bytes() for file in written} == written
    reindexed = client()
    assert next(iter(hits(reindexed, "beekeeping"))) == "bee-101"
    check_everything(home, reindexed)
    assert replace(new.learned, matcher=None) == replace(old.learned, matcher=None)
    np.testing.assert_array_equal(new.learned.matcher, old.learned.matcher)
    # The learned layer is applied once, as before, and not again on top of a matcher that already includes it.
    np.testing.assert_array_equal(new.keywords.matcher, old.keywords.matcher)

    assert roll_back(home).current == CURRENT
    assert hits(client(), "python") == old_hits
    check_events(home)


def test_it_rolls_back_to_its_own_earlier_bundle(home, app_of):
    assert roll_back(home).versions == (PREVIOUS, CURRENT)
    reply = search(app_of(home.path)[0].test_client(), "python")
    assert (reply["bundle"], reply["hits"][0]["id"]) == (PREVIOUS, "cs-101")
    assert "feedback" not in reply["hits"][0]["explanation"]
