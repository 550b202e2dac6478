"""Experiments on the sample catalogue, through a running application and the command."""

import dataclasses
import json
import re
import shutil
import time
import tomllib

import pytest
import urllib3
from typer.testing import CliRunner

import moocsearch
from benchmarks.learners import simulate
from course_ranking.pipeline import Pipeline
from course_ranking.request import Request
from feedback_loop.experiments import control
from indexer.revision import forget, revise
from moocsearch.cli import app as command
from promotion.switching import roll_back
from search_core.bundle import Bundle
from search_core.errors import BadRequestError, BundleError, BusyError, NotFoundError
from search_core.events import SearchRecord
from search_core.experiment import Change, read_experiments
from search_core.home import Home
from search_core.inference.embedder import Embedder
from search_core.rules import Rule
from search_core.sample import sample_rows
from search_core.settings import load_settings
from search_service.live import LiveSearcher

TEXTS = ["programming", "music", "history", "business", "health", "mathematics", "writing", "science"]
ADVANCED_FIRST = Change(added=(Rule("boost", where=("level:Advanced",), by=15),))
NO_MEANING = Change({"ranking.meaning": 0, "ranking.neighbours": 0, "ranking.rating": 30})


class Site:
    def __init__(self, path, app, recorder):
        self.home, self.client, self.recorder = Home(path), app.test_client(), recorder

    def search(self, text, **parameters):
        return self.client.get("/api/search", query_string={"q": text, **parameters}).json

    def ids(self, text, **parameters):
        return [hit["id"] for hit in self.search(text, **parameters)["hits"]]

    def run(self, *arguments):
        self.recorder.flush()
        arguments = ["experiment", *map(str, arguments), "--home", str(self.home.path)]
        return CliRunner().invoke(command, arguments, catch_exceptions=False).output

    def status(self):
        return json.loads(self.run("status", "--json"))

    def visit(self, grades, count):
        assert self.client.post("/api/events", json=list(simulate(self.search, grades, count))).status_code == 200


@pytest.fixture(scope="module")
def _site(copy_of_sample, app_of):
    path = copy_of_sample("# A remark of the operator's")
    return Site(path, *app_of(path))


@pytest.fixture
def site(_site):
    yield _site
    _site.home.experiments_file.unlink(missing_ok=True)
    _site.home.rules_file.unlink(missing_ok=True)


def liking(ids):
    return dict(zip(ids, (3, 3, 2, 2, 1), strict=False))


@pytest.mark.parametrize("learner", [{}, {"client_id": "me"}], ids=["anonymous", "known"])
def test_pages_join_up_and_counts_stay_true(site, learner):
    served = site.ids("music", size=100)
    control.start(site.home, Change({"ranking.strictness": -1.5, "ranking.rating": 30}))
    whole = site.search("music", size=100, explain="true", **learner)
    found, scores = [hit["id"] for hit in whole["hits"]], [hit["score"] for hit in whole["hits"]]
    assert set(found) > set(served) and whole["total"] == len(found) and scores == sorted(scores, reverse=True)
    assert all(sum(hit["explanation"].values()) == pytest.approx(hit["score"], abs=0.01) for hit in whole["hits"])
    for size in (1, 2, 3, 7):
        pages = (site.ids("music", size=size, **{"from": start}, **learner) for start in range(0, len(found), size))
        walked = [one for page in pages for one in page]
        assert walked == found if learner else sorted(walked) == sorted(found)
    for facet in whole["facets"]["level"]:
        assert site.search("music", filter=f"level:{facet['value']}", **learner)["total"] == facet["count"]
    assert sorted(site.ids("music", size=100, sort="title")) == sorted(found)


def test_learners_get_different_orders_and_the_log_says_whose_each_course_is(site):
    advanced = {row["id"] for row in sample_rows() if row.get("level") == "Advanced"}
    experiment = control.start(site.home, ADVANCED_FIRST)
    replies = [site.search("programming", client_id=str(number)) for number in range(20)]
    assert len({reply["hits"][0]["id"] for reply in replies}) == 2
    site.recorder.flush()
    for search in site.recorder.log.read(SearchRecord, experiment.started):
        first, credit = search.query_response_hit_ids[0], search.query_attributes.experiment.credits[0]
        assert (first in advanced) == (credit > 0)
    pages = {site.client.get("/?q=programming", environ_base={"REMOTE_ADDR": "192.0.2.1"}).text for _ in range(8)}
    assert len({tuple(re.findall('data-course="(.*?)"', page)) for page in pages}) == 1


def test_a_clear_loser_stops_itself_in_a_running_server(site, serving):
    served = {text: site.ids(text) for text in TEXTS}
    with serving(site.home.path) as url:
        site.run("start", *(f"--set={name}={value}" for name, value in NO_MEANING.settings.items()))

        def search(text):
            return urllib3.request("GET", f"{url}/api/search", fields={"q": text}).json()

        events = simulate(search, {text: liking(ids) for text, ids in served.items()}, 600)
        urllib3.request("POST", f"{url}/api/events", json=list(events))
        deadline = time.monotonic() + 60
        while read_experiments(site.home)[-1].state == "live" and time.monotonic() < deadline:
            time.sleep(0.1)
        assert read_experiments(site.home)[-1].state == "stopped"
        assert all([hit["id"] for hit in search(text)["hits"]] == served[text] for text in TEXTS)
    assert site.status()["verdict"] == "worse"
    with pytest.raises(BusyError, match="has not won"):
        site.run("adopt")


def test_a_winner_is_adopted_with_one_action_and_no_restart(copy_of_sample, app_of, tmp_path):
    path = copy_of_sample("# A remark of the operator's")
    site = Site(path, *app_of(path))
    site.home.rules_file.write_text('# Why\nsynonyms = [["axe", "guitar"]]\n')
    (other := tmp_path / "other.toml").write_text('[[rule]]\naction = "boost"\nwhere = ["level:Advanced"]\nby = 15\n')
    site.run("start", "--set", "ranking.rating=30", "--rules", other)
    challenger = LiveSearcher(site.home, load_settings(site.home)).current().challenger.pipeline
    ids = challenger.bundle.columns.ids
    wanted = {text: [ids[row] for row in challenger.rank(Request(text)).results.rows[:10]] for text in TEXTS}
    assert site.status()["verdict"] == "running"
    site.visit({text: liking(own) for text, own in wanted.items()}, 400)
    assert (site.status()["verdict"], site.status()["state"]) == ("better", "live")

    assert "adopted" in site.run("adopt")
    assert {text: site.ids(text) for text in TEXTS} == wanted
    settings, rules = site.home.settings_file.read_text(), site.home.rules_file.read_text()
    assert "# A remark" in settings and tomllib.loads(settings)["ranking"] == {"rating": 30}
    assert "# Why" in rules and "axe" not in rules and "level:Advanced" in rules


def test_a_candidate_bundle_is_tried_and_then_served(copy_of_sample, app_of):
    home = Home(copy_of_sample())
    site, bundle = Site(home.path, *app_of(home.path)), Bundle.current(home)
    first, *_, last = site.ids("programming")
    learned = dataclasses.replace(bundle.learned, boosts={"programming": {last: 20.0}})
    with home.changing():
        candidate = revise(home, load_settings(home), bundle, learned, {}, serve=False)
    assert site.ids("programming")[0] == first
    site.run("start", "--bundle", candidate)
    assert set(site.ids("programming")[:2]) == {first, last}
    site.run("adopt", "--force")
    assert (home.state().current, site.ids("programming")[0]) == (candidate, last)


def test_a_candidate_ranks_with_its_own_query_encoder_and_has_the_edits(copy_of_sample, app_of, monkeypatch):
    home = Home(copy_of_sample())
    site, bundle = Site(home.path, *app_of(home.path)), Bundle.current(home)
    with home.changing():
        candidate = revise(home, load_settings(home), bundle, bundle.learned, {"query-encoder": None}, serve=False)
    site.run("start", "--bundle", candidate)
    moocsearch.Search(home.path, warm=False).put("wasps", {"title": "Wasps"})
    site.search("harmony")
    cards, query = set(), Embedder.query
    monkeypatch.setattr(Embedder, "query", lambda self, text: cards.add(self.card.identity) or query(self, text))
    assert {site.ids(text)[0] for text in ("wasps", "Wasps", "wasp")} == {"wasps"}
    assert cards == {bundle.manifest.embedder.identity, bundle.manifest.query_encoder.identity}


def test_a_candidate_is_no_target_for_a_rollback_and_a_promotion_ends_its_experiment(copy_of_sample, app_of):
    home = Home(copy_of_sample())
    site, bundle, settings = Site(home.path, *app_of(home.path)), Bundle.current(home), load_settings(home)
    with home.changing():
        site.run("start", "--bundle", revise(home, settings, bundle, bundle.learned, {}, serve=False))
    with pytest.raises(BundleError, match="no earlier bundle"):
        roll_back(home)
    forget(home, settings)
    assert site.status()["state"] == "superseded"


def test_a_synonym_that_rescues_an_empty_search_wins_and_rankings_that_agree_do_not_differ(site):
    control.start(site.home, Change(added=(Rule("synonyms", words=("xqzt", "guitar")),)))
    site.visit({"xqzt": liking(site.ids("guitar"))}, 100)
    assert site.status()["verdict"] == "better"
    site.run("stop")
    site.run("start", "--set", "ranking.words=1")
    site.visit({"guitar": {}}, 1000)
    assert (site.status()["verdict"], site.status()["state"]) == ("no difference", "live")


def test_a_bundle_of_other_courses_shows_only_those_that_are_served(site, index_rows):
    rows = [row for row in sample_rows()[::-1] if row.get("level") == "Advanced"]
    other = Home(index_rows([{"id": "new", "title": "Programming"}, *rows]))
    version, state = other.state().current, site.home.state()
    shutil.copytree(other.bundle_folder(version), site.home.bundle_folder(version))
    site.home.promote(type(state).of([*state.versions, version]))
    wanted = site.ids("programming", filter="level:Advanced")
    control.start(site.home, Change(bundle=version))
    drafted = site.ids("programming", size=100)
    assert "new" not in drafted and not set(wanted).isdisjoint(drafted[:2])
    site.home.rules_file.write_text(f"hidden = {json.dumps(wanted)}")
    assert set(wanted).isdisjoint(site.ids("programming", size=100))


def test_the_two_sides_embed_a_query_once_and_a_failed_challenger_costs_no_search(site, monkeypatch):
    served, embedded, query, rank = site.ids("violin"), [], Embedder.query, Pipeline.rank
    control.start(site.home, Change({"ranking.title_words": 2, "ranking.graph_expansion": 1}, ADVANCED_FIRST.added))
    site.search("harmony")
    monkeypatch.setattr(Embedder, "query", lambda self, text: embedded.append(text) or query(self, text))
    site.search("astronomy")
    assert embedded == ["astronomy"]
    monkeypatch.setattr(
        Pipeline, "rank", lambda self, *a, **k: 1 / (self.ranking.title_words != 2) and rank(self, *a, **k)
    )
    assert (site.ids("violin"), site.search("violin")["degraded"]) == (served, ["experiment"])


def test_what_cannot_be_tried_is_refused_and_stopping_can_be_repeated(site, tmp_path):
    assert site.status() == {"verdict": None}
    for setting in ("meaning=1", "ranking.meening=1", "ranking.meaning=-1", "ranking.meaning", "search.fields.org=2"):
        with pytest.raises(BadRequestError):
            site.run("start", "--set", setting)
    with pytest.raises(NotFoundError, match="No bundle"):
        site.run("start", "--bundle", "../..")
    site.home.rules_file.write_text('hidden = ["cs-101"]')
    (empty := tmp_path / "empty.toml").touch()
    with pytest.raises(BadRequestError, match="never shows a hidden course"):
        site.run("start", "--rules", empty)
    site.run("start", "--set", "ranking.spelling=False")
    with pytest.raises(BusyError, match="is live"):
        site.run("start", "--set", "ranking.meaning=1")
    assert site.run("stop") == site.run("stop")
    assert (site.status()["verdict"], site.status()["state"]) == ("no difference", "stopped")


def test_a_damaged_file_of_experiments_stops_no_search(site):
    site.home.experiments_file.write_text("{")
    assert site.ids("violin") and LiveSearcher(site.home, load_settings(site.home)).current().challenger is None
