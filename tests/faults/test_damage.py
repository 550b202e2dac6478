"""Files that are damaged or from a newer version, and sources that are cut short."""

from dataclasses import replace

import pytest

import moocsearch
from feedback_loop.reports import read_reports
from indexer import build
from indexer.revision import forget, revise
from promotion.switching import roll_back
from search_core.bundle import Bundle
from search_core.errors import BundleError, SourceError, StoreError
from search_core.home import State
from search_core.sample import sample_rows
from search_core.settings import Settings
from search_service.live import LiveSearcher


def test_damage_to_any_file_of_a_bundle_is_named_with_the_remedy(home):
    folder = Bundle.current(home).folder
    for path in [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]:
        whole = path.read_bytes()
        path.unlink()  # other homes may share it
        path.write_bytes(whole[: len(whole) // 2] + b"\xff")
        with pytest.raises(BundleError, match=r"^.*Run `moocsearch index` again, or `moocsearch rollback`\.$"):
            Bundle(folder)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [("titles.npy", b"", "moocsearch rollback"), ("manifest.json", b'{"format": 999}', "Upgrade moocsearch")],
)
def test_a_server_keeps_its_bundle_and_a_rollback_mends_the_home(home, caplog, name, content, remedy):
    live, old = LiveSearcher(home, Settings()), home.state().current
    (home.bundle_folder(forget(home, Settings())) / name).write_bytes(content)
    assert live.current().bundle.manifest.version == old
    assert remedy in caplog.messages[-1]
    with pytest.raises(BundleError, match=remedy):
        moocsearch.refresh(home.path)
    roll_back(home)
    assert Bundle.current(home).manifest.version == old
    with pytest.raises(BundleError, match=remedy):
        roll_back(home)


@pytest.mark.parametrize("content", [b"", b'{"current": "\xff"}', b'{"current": "20200101-000000-0000"}'])
def test_indexing_mends_a_damaged_state_and_keeps_what_was_learned(home, content):
    bundle, boosts = Bundle.current(home), {"honey": {"bees": 1.0}}
    version = revise(home, Settings(), bundle, replace(bundle.learned, boosts=boosts), {})
    # Two bundles of one second have no order.
    home.promote(State(version))
    search = moocsearch.Search(home.path)
    home.state_file.write_bytes(content)
    assert search.search("pottery").hits[0].id == "clay"
    with pytest.raises(BundleError, match="Run `moocsearch index` again"):
        moocsearch.refresh(home.path)
    moocsearch.index(home=home.path)
    assert (home.state().previous, Bundle.current(home).learned.boosts) == (version, boosts)


def test_a_failed_run_deletes_no_index_that_a_damaged_home_may_need(cluster, home, monkeypatch):
    moocsearch.index(home=home.path, engine=cluster)
    search, folder = moocsearch.Search(home.path), Bundle.current(home).folder
    monkeypatch.setattr(build, "embed_courses", lambda *_: 1 / 0)
    for text, path in (("pottery", home.state_file), ("beekeeping", folder / "manifest.json")):
        path.write_bytes(b"")
        with pytest.raises(ZeroDivisionError):
            moocsearch.index(home=home.path)
        assert search.search(text).degraded == ()


def test_a_damaged_report_is_left_out(home):
    reports = [moocsearch.refresh(home.path) for _ in range(2)]
    max((home.path / "refreshes").iterdir()).write_bytes(b'{"time": ')
    assert read_reports(home, 9) == reports[:1]


def test_a_damaged_event_store_is_named_and_left_alone(home):
    (home.path / "events.sqlite").write_bytes(b"no database" * 100)
    with pytest.raises(StoreError, match="restore it from a backup"):
        moocsearch.refresh(home.path)
    assert (home.path / "events.sqlite").read_bytes() == b"no database" * 100


def test_a_source_that_lost_most_of_its_courses_needs_force(home, index_rows, monkeypatch, tmp_path):
    rows = [{"title": row["title"]} for row in sample_rows()[:20]]
    index_rows(rows, home.path)
    state = home.state()
    with monkeypatch.context() as patch:
        patch.delattr(build, "Wording")
        with pytest.raises(SourceError, match=r"from 20 courses to 9.*--force"):
            index_rows(rows[:9], home.path)
    assert home.state() == state
    assert moocsearch.index(home=home.path, force=True).courses == 9
    roll_back(home)
    (tmp_path / "other.csv").write_text("title\nSailing\n")
    assert moocsearch.index(tmp_path / "other.csv", home=home.path).courses == 1
