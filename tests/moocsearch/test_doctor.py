import json
import os
import shutil
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from es_plugin.site.copying import copy_courses
from es_plugin.site.index import open_site_index
from feedback_loop.events.sqlite import SqliteStore
from feedback_loop.reports import Report, write_report
from moocsearch.cli import app
from moocsearch.doctor import freshness, serving, storage
from moocsearch.doctor.examination import examine
from search_core.bundle import Bundle
from search_core.errors import EngineError, StoreError
from search_core.events import EventRecord
from search_core.home import Home
from search_core.manifest import Placement
from search_core.settings import Engine, Models, Rerank, Settings, Site, Source
from tests.site_proxy.harness import call

WEEK = timedelta(days=7)


@pytest.fixture
def bundle(sample_home):
    return Bundle.current(Home(sample_home))


def faults(home):
    return {one.check: (one.status, one.message) for one in examine(Home(home)) if one.status != "ok"}


def reading(bundle, source, **more):
    """Makes the bundle one that was read from `source`, and gives the settings that say so."""
    bundle.manifest = replace(bundle.manifest, sources=(str(source),), **more)
    return Settings(source=Source(paths=(str(source),)))


def test_a_sound_home_passes_and_is_left_as_it_was(copy_of_sample):
    sample_home = copy_of_sample()

    def files():
        return {path: path.stat().st_mtime_ns for path in sample_home.rglob("[!.]*") if path.is_file()}

    before = files()
    ended = CliRunner().invoke(app, ["doctor", "--json", "--home", str(sample_home)])
    reply = json.loads(ended.stdout)
    assert (ended.exit_code, reply["ok"]) == (0, True)
    assert [one["check"] for one in reply["checks"] if one["status"] != "ok"] == ["refresh"]
    assert files() == before


def test_a_missing_home_fails_with_the_remedy_and_is_not_made(tmp_path):
    ended = CliRunner().invoke(app, ["doctor", "--home", str(tmp_path / "none")])
    [failure] = [line for line in ended.stdout.splitlines() if line.startswith("fail")]
    assert ended.exit_code == 1
    assert "moocsearch index SOURCE" in failure
    assert not (tmp_path / "none").exists()


def test_each_fault_is_found_whatever_else_is_wrong(copy_of_sample, monkeypatch):
    home = copy_of_sample("[nonsense]")
    (home / "rules.toml").write_text("hidden = [")
    (Bundle.current(Home(home)).folder / "titles.npy").write_bytes(b"")
    monkeypatch.setenv("MOOCSEARCH_CONSOLE_TOKEN", "short")
    found = faults(home)
    failed = [check for check, (status, _) in found.items() if status == "fail"]
    assert failed == ["settings", "environment", "bundle", "rules"]
    assert found["models"] == ("warn", "Not checked. Mend the bundle first.")
    assert "disk" not in found


def test_an_unforeseen_error_fails_only_its_check(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "check_events", lambda *_: 1 / 0)
    found = faults(tmp_path)
    assert found["events"][0] == "fail"
    assert "refresh" in found


def test_models_that_the_settings_no_longer_name(bundle):
    bundle.manifest = replace(bundle.manifest, cross_encoder=None)
    status, message = serving.check_models(bundle, Models(stemmer="french"))
    assert status == "warn"
    assert "cross_encoder and stemmer" in message


def test_a_cluster_with_and_without_the_index(bundle, stand_in):
    statuses = iter([200, 200, 404])
    with stand_in(lambda request: (next(statuses) if "_count" in request.path else 200, {"count": 1})) as url:
        bundle.manifest = replace(bundle.manifest, cluster=Placement((url,), "OpenSearch", "3", True, "i", "a", 1))
        assert serving.check_engine(bundle, Engine(urls=(url,)))[0] == "ok"
        assert serving.check_engine(bundle, Engine())[0] == "warn"
        with pytest.raises(EngineError, match="has no index i"):
            serving.check_engine(bundle, Engine(urls=(url,)))


def test_a_rerank_server_must_score_and_take_our_token(stand_in):
    replies = iter([(200, [{"index": 0, "score": 1.0}]), (401, {})])
    with stand_in(lambda _: next(replies)) as url:
        assert serving.check_rerank(Rerank(url=url))[0] == "ok"
        status, message = serving.check_rerank(Rerank(url=url))
    assert status == "fail"
    assert "MOOCSEARCH_RERANK_TOKEN" in message


def test_old_records_are_a_backlog_only_with_a_cluster(tmp_path):
    now = datetime.now(UTC)
    records = [
        EventRecord(event_id=str(at), action_name="click", timestamp=at, received=at) for at in (now - WEEK, now)
    ]
    SqliteStore(tmp_path / "events.sqlite").add(EventRecord, records)
    assert storage.check_events(Home(tmp_path), Settings())[0] == "ok"
    status, message = storage.check_events(Home(tmp_path), Settings(engine=Engine(urls=("http://127.0.0.1:9200",))))
    assert status == "warn"
    assert "cluster: 1." in message


def test_an_event_store_that_is_damaged_or_read_only(tmp_path, monkeypatch):
    (tmp_path / "events.sqlite").write_text("no database" * 100)
    with pytest.raises(StoreError):
        storage.check_events(Home(tmp_path), Settings())
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anything
    assert storage.check_events(Home(tmp_path), Settings())[0] == "fail"


@pytest.mark.parametrize(("free", "status"), [(1e6, "fail"), (1e9, "warn"), (1e11, "ok")])
def test_the_disk_must_hold_another_bundle(sample_home, monkeypatch, free, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert storage.check_disk(Home(sample_home))[0] == status


def test_a_source_that_is_missing_or_newer_even_after_a_refresh(bundle, tmp_path):
    settings = reading(bundle, folder := tmp_path / "lessons", created=datetime.now(UTC) + WEEK)
    assert freshness.check_source(Home(tmp_path), bundle, Settings())[0] == "warn"
    assert freshness.check_source(Home(tmp_path), bundle, settings)[0] == "fail"
    folder.mkdir()
    (lesson := folder / "one.md").touch()
    for path in (folder, lesson):
        os.utime(path, (0, 0))
    assert freshness.check_source(Home(tmp_path), bundle, settings)[0] == "ok"
    os.utime(lesson, (0, time.time()))
    assert freshness.check_source(Home(tmp_path), bundle, settings)[1].startswith(f"{lesson} is newer")


def test_a_site_whose_courses_changed(bundle, url_of, tmp_path):
    cluster = url_of("opensearch-3")

    def write(title):
        call(cluster, "/doctored/_doc/1?refresh=true", {"title": title}, "PUT")

    write("Bees")
    copy = copy_courses(open_site_index(f"{cluster}/doctored", Site(), None), None, lambda *_: None)
    settings = reading(bundle, f"{cluster}/doctored", site=copy)
    write("Bees")
    assert freshness.check_source(Home(tmp_path), bundle, settings)[0] == "ok"
    write("Wasps")
    assert freshness.check_source(Home(tmp_path), bundle, settings)[0] == "warn"


def test_an_old_bundle(bundle, tmp_path):
    bundle.manifest = replace(bundle.manifest, created=datetime.now(UTC) - WEEK)
    assert freshness.check_age(Home(tmp_path), bundle)[0] == "warn"
    bundle.folder = tmp_path
    assert "without learning paths and concepts" in freshness.check_features(Home(tmp_path), bundle)[1]


def test_the_last_refresh_counts(tmp_path):
    counts = dict.fromkeys(("searches", "events", "used", "clients", "strays", "seconds"), 0)
    for age, status in ((WEEK, "warn"), (timedelta(), "ok")):
        report = Report(time=datetime.now(UTC) - age, outcome="rejected", reason="", incumbent="", **counts)
        write_report(Home(tmp_path), report)
        assert freshness.check_refresh(Home(tmp_path), Settings())[0] == status
