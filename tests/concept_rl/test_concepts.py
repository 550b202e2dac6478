"""The players here are simulated."""

import json
import subprocess
import sys

import pytest

import moocsearch
from feedback_loop.events.ballots import ballots_of
from indexer.revision import forget
from search_core.events import EventRecord
from search_core.home import Home
from search_core.sample import sample_rows
from search_core.settings import load_settings

COURSE = "ds-240"


def labels(concepts):
    return [one.label for one in concepts]


def play(client, player, dislikes, course=COURSE):
    who = {"course": course, "client_id": player}
    dealt = client.post("/api/game/rounds", json=who).json
    answer = who | dealt | {"flagged": [card for card in dealt["cards"] if dislikes(card)]}
    return dealt, answer, client.post("/api/game/answers", json=answer).json if dealt["cards"] else None


@pytest.fixture(scope="module")
def table(copy_of_sample, app_of):
    """A client, its recorder, its home, and a player's judgement that gets every planted card right."""
    app, recorder = app_of(home := copy_of_sample())
    searcher = moocsearch.Search(home)._live.current()
    concepts, row = searcher.concepts, searcher.view.row(COURSE)
    fitting = {concepts.labels[one] for one in (*concepts.own(row), *concepts.expanded(row))}
    return app.test_client(), recorder, home, lambda card: card not in fitting


def test_without_votes_most_courses_lead_somewhere_new(sample_search):
    found = [sample_search.concepts(row["id"]) for row in sample_rows()]
    assert sum(len(one.expanded) >= 3 for one in found) > 0.7 * len(found)
    for one in found:
        assert set(labels(one.expanded)).isdisjoint(labels(one.concepts))
        assert [each.score for each in one.expanded] == sorted((each.score for each in one.expanded), reverse=True)
    assert all(each.courses for each in sample_search.concepts(COURSE).expanded)


def test_the_command_and_the_api_agree(table):
    client, _, home, _ = table
    printed = subprocess.check_output(
        [sys.executable, "-m", "moocsearch", "concepts", COURSE, "--json", "--home", home]
    )
    assert json.loads(printed) == client.get(f"/api/courses/{COURSE}/concepts").json
    assert client.get("/api/courses/none/concepts").status_code == 404


def test_a_knowledge_base_supplies_neighbours_and_captions_supply_concepts(index_rows, tmp_path):
    base = [
        {"id": "v", "label": "violin", "description": "a bowed string instrument", "related": ["c"]},
        {"id": "c", "label": "cello", "description": "a large bowed string instrument"},
        {"id": "b", "label": "vibrato", "description": "a pulsing change of pitch on a string instrument"},
    ]
    (tmp_path / "base.jsonl").write_text("\n".join(map(json.dumps, base)))
    rows = [
        {"id": "1", "title": "Violin", "transcript": "Now vibrato. Vibrato starts in the wrist."},
        {"id": "2", "title": "Tax"},
    ]
    found = moocsearch.Search(index_rows(rows, kb=[tmp_path / "base.jsonl"])).concepts("1")
    assert {("violin", "v"), ("vibrato", "b")} <= {(one.label.lower(), one.entity) for one in found.concepts}
    assert "cello" in labels(found.expanded)


def test_a_hidden_courses_concepts_and_title_are_offered_nowhere(copy_of_sample):
    search = moocsearch.Search(home := copy_of_sample())
    secret = next(one for one in search.concepts(COURSE).expanded if not (one.entity or "").startswith("builtin"))
    naming = [hit.id for hit in search.search(f'"{secret.label}"', size=100, spell=False).hits]
    (home / "rules.toml").write_text(f"hidden = {json.dumps(naming)}")
    found = search.concepts(COURSE).expanded
    assert secret.label not in labels(found)
    assert {teacher.id for one in found for teacher in one.courses}.isdisjoint(naming)


def test_a_round_tells_no_answer_and_cannot_be_replayed_forged_or_lent(table):
    client, recorder, _, is_far = table
    dealt, answer, result = play(client, "ann", is_far)
    assert (sorted(dealt), sorted(result)) == (
        ["cards", "seal"],
        ["counted", "others", "passed_checks", "points", "possible"],
    )
    assert result["possible"] >= result["points"] > 0
    assert client.post("/api/game/answers", json=answer).json == result  # as after a lost reply
    assert client.post("/api/game/answers", json=answer | {"flagged": answer["cards"]}).json["points"] == 0
    for change in ({"client_id": "bob"}, {"cards": answer["cards"][1:], "flagged": []}, {"flagged": ["other"]}):
        assert client.post("/api/game/answers", json=answer | change).status_code == 400
    forged = {"action_name": "concept_round", "timestamp": "2027-01-01T00:00:00Z", "client_id": "bob"}
    forged["event_attributes"] = {
        "object": {"object_id": COURSE},
        "votes": {"flagged": ["x"], "left": [], "passed": 9, "failed": 0},
    }
    client.post("/api/events", json=[forged])
    (ballot,) = ballots_of(recorder.log.read(EventRecord))
    assert (ballot.passed, ballot.failed, list(ballot.flags.values())) == (4, 0, [False] * 6)
    who = {"course": COURSE, "client_id": "ann"}
    assert client.post("/api/game/rounds", json=who).json == client.post("/api/game/rounds", json=who).json != dealt


def test_votes_move_a_concept_only_through_a_winning_refresh_and_last(table):
    client, _, home, is_far = table
    search = moocsearch.Search(home)
    disliked = labels(search.concepts(COURSE).expanded)[:2]
    for number in range(100):
        while play(client, f"player-{number}", lambda card: is_far(card) or card in disliked)[2]:
            pass
    agreeing = play(client, "agrees", lambda card: is_far(card) or card in disliked)[2]
    assert agreeing["points"] > 2 * play(client, "flags-all", lambda card: True)[2]["points"]
    assert labels(search.concepts(COURSE).expanded)[:2] == disliked

    assert moocsearch.refresh(home).outcome == "promoted"
    after = labels(search.concepts(COURSE).expanded)
    assert after
    assert set(disliked).isdisjoint(after)
    moocsearch.index(home=home, force=True)
    assert labels(search.concepts(COURSE).expanded) == after
    forget(Home(home), load_settings(Home(home)))
    assert labels(search.concepts(COURSE).expanded)[:2] == disliked
