"""The early bundle of a first index run."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from typer.testing import CliRunner

import moocsearch
from indexer import build, early
from indexer.analysing import AnalysisJob
from indexer.progress import Progress
from indexer.revision import forget
from moocsearch.cli import app
from moocsearch.doctor.examination import examine
from promotion.switching import roll_back
from search_core.bundle import Bundle
from search_core.course import Course
from search_core.errors import BundleError, ModelError, PendingError, SourceError
from search_core.home import Home
from search_core.manifest import PENDING
from search_core.settings import Settings
from tests.site_proxy.harness import call, fill, proxying
from tests.site_proxy.platforms import edx_search

ROWS = [
    {"id": "bees", "title": "Beekeeping", "description": "Hives, swarms and honey.", "level": "Beginner"},
    {"id": "queens", "title": "Raising Queens", "description": "Grafting larvae in hives.", "level": "Advanced"},
    {"id": "clay", "title": "Pottery", "description": "Throwing and glazing bowls.", "level": "Beginner"},
]


class Lines(Progress):
    def __init__(self, when_searchable=lambda: None):
        self.lines, self._when_searchable = [], when_searchable

    def say(self, line):
        self.lines.append(line)

    def searchable(self, version):
        super().searchable(version)
        self._when_searchable()


def no_model(*_):
    raise ModelError("simulated")


@pytest.fixture(scope="module", autouse=True)
def _for_any_size():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(early, "_MIN_TEXT", 0)
        yield


@pytest.fixture(scope="module")
def stopped(index_rows, new_folder):
    """A home whose first run could fetch no model."""
    home, progress = new_folder() / "home", Lines()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ModelError):
        patch.setattr(build, "exported_identities", no_model)
        index_rows(ROWS, home, progress=progress)
    assert "Still to come: search by meaning" in progress.lines[-2]
    assert "Run `moocsearch index` to go on" in progress.lines[-1]
    return Home(home)


def ids(reply):
    return [hit.id for hit in reply.hits]


def test_a_search_starts_on_words_and_moves_to_the_full_bundle(engine, index_rows, new_folder):
    home, searches = Home(new_folder()), []

    def search_early():
        searches.append(search := moocsearch.Search(home.path))
        reply = search.search("hivs", filters=["level:Beginner"])
        assert (ids(reply), reply.rewrite.corrected) == (["bees"], "hives")
        assert {one.value: one.count for one in reply.facets["level"]} == {"Beginner": 1, "Advanced": 1}
        assert (reply.degraded, reply.pending) == (("meaning",), tuple(PENDING))
        assert (ids(search.search("ceramics")), search.suggest("pott")[0].text) == ([], "Pottery")

    index_rows(ROWS, home.path, engine=engine, progress=Lines(search_early))
    reply = searches[0].search("ceramics")
    assert (ids(reply)[0], reply.degraded, reply.pending) == ("clay", (), ())
    assert home.versions() == [*home.state().versions] == [reply.bundle]
    if placement := Bundle.current(home).manifest.cluster:
        assert urllib3.request("GET", f"{engine}/{placement.alias}*").json().keys() == {placement.index}
    with pytest.raises(BundleError, match="no earlier bundle"):
        roll_back(home)


def test_every_route_answers_or_says_what_is_still_to_come(stopped, app_of):
    client = app_of(stopped.path)[0].test_client()
    health = client.get("/healthz").json
    assert (health["status"], health["pending"]) == ("ok", [*PENDING])
    assert "moocsearch_bundle_early 1.0" in client.get("/metrics").text
    for url in ("/?q=honey", "/?q=xqzvw", "/api/courses/bees", '/api/search?q="hives" -honey OR clay&explain=true'):
        assert client.get(url).status_code == 200
    for url in ("/api/similar/bees", "/api/courses/bees/concepts", "/api/path?target=bees"):
        reply = client.get(url)
        assert (reply.status_code, reply.json["error"]["code"]) == (503, "still_indexing")
    for url in ("/courses/bees", "/path"):
        assert "still being indexed" in client.get(url).text


def test_commands_say_what_is_still_to_come_and_whether_it_is_coming(stopped, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--home", str(stopped.path)])

    assert "Still to come: search by meaning" in run("search", "honey").output
    assert "stopped: run `moocsearch index`" in run("status").output
    with stopped.writing():
        assert "under way" in run("status").output
    findings = {one.check: one for one in examine(stopped) if one.status != "ok"}
    assert findings.keys() == {"features", "refresh", "runs"}
    assert "`index` failed" in findings["runs"].message
    assert "Indexing stopped" in findings["features"].message

    (tmp_path / "queries.jsonl").write_text('{"_id": "q", "text": "honey"}')
    (tmp_path / "qrels.tsv").write_text("q\tbees\t3\n")
    evaluate = ("evaluate", "--queries", tmp_path / "queries.jsonl", "--qrels", tmp_path / "qrels.tsv")
    assert all(isinstance(run(*command).exception, PendingError) for command in (evaluate, ["refresh"]))
    with pytest.raises(PendingError):
        forget(stopped, Settings())


def test_the_next_run_goes_on_without_another_early_bundle_and_none_ever_follows(stopped, tmp_path, index_rows):
    home = Home(shutil.copytree(stopped.path, tmp_path / "home"))
    refusing = Lines(lambda: pytest.fail("an early bundle"))
    assert not moocsearch.index(home=home.path, progress=refusing).unchanged
    assert not Bundle.current(home).manifest.pending
    (Bundle.current(home).folder / "columns.json").write_text("damaged")
    index_rows(ROWS[:2], home.path, progress=refusing)


def test_an_early_bundle_follows_its_source_and_guards_what_it_hides(stopped, tmp_path, index_rows, monkeypatch):
    home = shutil.copytree(stopped.path, tmp_path / "home")
    monkeypatch.setattr(build, "exported_identities", no_model)
    (home / "rules.toml").write_text('hidden_where = ["draft:yes"]')
    with pytest.raises(ModelError):
        index_rows([ROWS[0] | {"draft": "yes"}, ROWS[2] | {"draft": "no"}], home)
    assert ids(moocsearch.Search(home).search("")) == ["clay"]
    assert len(Home(home).versions()) == 1
    with pytest.raises(SourceError, match="would stop hiding"):
        index_rows(ROWS, home)


def test_an_edit_of_an_early_bundle_is_found_by_words_and_then_by_meaning(stopped, tmp_path):
    search = moocsearch.Search(home := shutil.copytree(stopped.path, tmp_path / "home"))
    search.put("sail", {"title": "Sailing", "description": "Knots, tides and tacking."})
    assert ids(search.search("tides")) == ["sail"]
    moocsearch.index(home=home)
    assert ids(search.search("yacht"))[0] == "sail"
    assert moocsearch.index(home=home).unchanged
    search.delete("sail")
    assert moocsearch.index(home=home).courses == len(ROWS)


def test_only_a_catalogue_that_takes_a_while_gets_one(monkeypatch):
    monkeypatch.setattr(early, "_MIN_TEXT", 100)
    course = Course("bees", "Beekeeping", "Hives, swarms and honey.")
    assert [early.is_worth_an_early_bundle([course] * count) for count in (2, 3)] == [False, True]


def test_the_proxy_leaves_a_site_its_own_results_until_the_full_bundle(url_of, tmp_path):
    cluster, home = url_of("opensearch-3"), tmp_path / "home"
    fill(cluster, "early", "openedx")

    with proxying(home, cluster) as (proxy, gateway):

        def is_passed_on():
            gateway.catalogue.load()
            body = edx_search("machne lerning")
            is_passing = call(proxy, "/_moocsearch/healthz", method="GET").json["status"] == "passing"
            assert is_passing == (call(proxy, "/early/_search", body).ids == call(cluster, "/early/_search", body).ids)
            return is_passing

        seen = [is_passed_on()]
        progress = Lines(lambda: seen.append(is_passed_on()))
        moocsearch.index(f"{cluster}/early", home=home, site="openedx", progress=progress)
        assert [*seen, is_passed_on()] == [True, True, False]


def test_a_server_waits_for_the_first_bundle_while_a_run_holds_the_home(tmp_path):
    home, waiting = Home(tmp_path), threading.Event()
    with ThreadPoolExecutor(1) as pool, home.writing():
        awaited = pool.submit(home.await_first_bundle, lambda _: waiting.set())
        assert waiting.wait(60)
        assert not awaited.done()
        home.state_file.touch()
        awaited.result(60)


@pytest.mark.slow
def test_another_process_gives_the_same_terms(monkeypatch):
    courses = [Course("a", "Softwareprojektmanagement", "機器學習", extra={"room": ["B 12"]})]
    job = AnalysisJob(courses, ["german"], ("room",), "english")
    expected = job.run()
    monkeypatch.delattr(AnalysisJob, "run")
    assert job.run_elsewhere() == expected
