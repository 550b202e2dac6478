"""`index` and `refresh`, stopped at each stage by a kill or a full disk."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

import moocsearch
from feedback_loop.events.log import EventLog
from feedback_loop.reports import read_reports
from indexer import build
from indexer.revision import forget
from moocsearch import cli
from search_core.bundle import Bundle
from search_core.errors import BusyError, MoocsearchError
from search_core.events import EventRecord
from search_core.home import Home
from search_core.settings import Settings

STAGES = ["embed_courses", "enrich", "write_embedded", "write_records", "write_columns", "seal", "promote"]
#: Stops the command at its first rename onto a file, and waits there to be killed.
HALTING = """
import sys, time
from moocsearch.cli import main
target = sys.argv.pop(1)
def halt(event, arguments):
    if event == "os.rename" and target in str(arguments[1]):
        print("halted", flush=True)
        time.sleep(600)
sys.addaudithook(halt)
main()
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "new.csv").write_text("id,title\nsail,Sailing\nbees,Beekeeping\n")
    return tmp_path / "new.csv"


def served(home):
    return set(Bundle.current(home).columns.ids)


def litter(home):
    drafts = [path.name for path in (*home.path.rglob(".*.draft"), *home.path.glob(".scratch"))]
    return drafts + sorted(set(home.versions()) - set(home.state().versions))


@pytest.mark.parametrize(
    ("command", "target"),
    [(["index", "--force"], "state.json"), (["refresh", "--forget"], "state.json"), (["refresh"], "refreshes")],
)
def test_a_killed_run_loses_nothing_and_the_next_clears_its_litter(home, app_of, click, command, target):
    client, state = app_of(home.path)[0].test_client(), home.state()
    arguments = [sys.executable, "-c", HALTING, target, *command, "--quiet", "--home", home.path]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "halted\n"
            assert client.post("/api/events", json=[click]).status_code == 200
            for second in (moocsearch.index, moocsearch.refresh):
                with pytest.raises(BusyError, match="Try again when it ends"):
                    second(home=home.path)
        finally:
            process.send_signal(signal.SIGKILL)
    assert (home.state(), served(home)) == (state, {"bees", "clay"})
    assert client.get("/api/search?q=pottery").json["hits"][0]["id"] == "clay"
    assert litter(home)
    assert moocsearch.refresh(home.path).events == 1
    forget(home, Settings())
    assert not litter(home)


def test_the_home_is_whole_at_every_step_of_a_run(home, source, monkeypatch, tmp_path):
    """A kill leaves the files as they are at that moment, so a copy taken then stands for one."""
    copies = []

    def copying(step):
        def copy_then_step(*arguments):
            copy = tmp_path / f"killed-{len(copies)}"
            copies.append(Home(shutil.copytree(home.path, copy, copy_function=os.link)))
            return step(*arguments)

        return copy_then_step

    with monkeypatch.context() as patch:
        for stage in STAGES:
            patch.setattr(build, stage, copying(getattr(build, stage)))
        patch.setattr(Home, "_keep_only", copying(Home._keep_only))
        moocsearch.index(source, home=home.path)
    assert [served(copy) for copy in copies] == [{"bees", "clay"}] * (len(STAGES) + 1) + [{"bees", "sail"}]
    for copy in copies:
        with copy.writing():
            assert not litter(copy)
        shutil.rmtree(copy.path)


@pytest.mark.parametrize("stage", ["drafting", *STAGES])
def test_a_full_disk_ends_index_with_one_line_and_no_change(home, full_disk, monkeypatch, capsys, stage):
    before = home.state(), home.settings_file.read_text()
    step, restore = getattr(build, stage), ExitStack()

    def filled(*arguments):
        restore.enter_context(full_disk())
        return step(*arguments)

    monkeypatch.setattr(build, stage, filled)
    monkeypatch.setattr(sys, "argv", ["moocsearch", "index", "--force", "--quiet", "--home", str(home.path)])
    with restore, pytest.raises(SystemExit, match="1"):
        cli.main()
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith(f"'{home.path}'. Free some disk space there, and run the command again.")
    assert (home.state(), served(home), litter(home)) == (before[0], {"bees", "clay"}, [])
    # Settings are written just before the promotion, and a disk that stays full cannot take them back.
    assert stage == "promote" or home.settings_file.read_text() == before[1]


def test_a_full_disk_ends_refresh_with_no_change(home, full_disk):
    state = home.state()
    with full_disk(), pytest.raises(MoocsearchError, match="free disk space"):
        moocsearch.refresh(home.path)
    with full_disk(), pytest.raises(OSError, match="File too large"):
        forget(home, Settings())
    assert (home.state(), read_reports(home, 9), litter(home)) == (state, [], [])


@pytest.mark.parametrize("is_new", [True, False])
def test_a_server_on_a_full_disk_searches_refuses_events_and_logs_later(home, app_of, full_disk, click, is_new):
    app, recorder = app_of(home.path)
    client = app.test_client()
    if not is_new:
        assert client.post("/api/events", json=[click]).status_code == 200
    with full_disk():
        found = client.get("/api/search?q=pottery&client_id=a")
        refused = client.post("/api/events", json=[click | {"client_id": "a"}])
        recorder.flush()
    assert (found.status_code, refused.status_code) == (200, 503)
    assert refused.json["error"]["message"].endswith("free disk space.")
    assert client.post("/api/events", json=[click | {"client_id": "a"}]).status_code == 200
    recorder.flush()
    searches, events = recorder.log.of_client("a")
    assert ([one.query_id for one in searches], len(events)) == ([found.json["query_id"]], 1)
    assert len(list(EventLog(home, Settings()).read(EventRecord))) == 2 - is_new


def test_a_bundle_is_on_the_disk_before_the_state_names_it(home, monkeypatch):
    synced, before = {}, home.state()
    monkeypatch.setattr(os, "fsync", lambda handle: synced.update({os.fstat(handle).st_ino: home.state() == before}))
    folder = home.bundle_folder(forget(home, Settings()))
    assert all(synced[path.stat().st_ino] for path in (*folder.rglob("*"), folder, folder.parent, home.state_file))
    assert not synced[home.path.stat().st_ino]
