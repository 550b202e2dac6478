import pytest

from promotion.runs import read_runs, recording, unresolved_failures
from search_core.errors import BusyError, SourceError
from search_core.home import Home, State
from tests.homes import copy_home


@pytest.fixture
def home(tmp_path):
    (home := Home(tmp_path / "home")).path.mkdir()
    home.promote(State("20270101-000000-aaaa"))
    return home


def failures(home):
    return {run.command: run.reason for run in unresolved_failures(read_runs(home))}


def test_a_failure_stands_until_the_same_command_ends_well(home):
    with pytest.raises(SourceError), recording(home, "index"):
        raise SourceError("The file is gone.")
    with recording(home, "refresh"):
        pass
    with pytest.raises(BusyError), recording(home, "index"):
        raise BusyError("Another is at work.")
    with recording(home, "index"):
        assert failures(home) == {"index": "The file is gone."}
    assert failures(home) == {}


def test_a_killed_run_is_told_from_one_that_is_under_way(home, tmp_path):
    with recording(home, "refresh"):
        # What a kill leaves: the files as they are, and no lock held.
        killed = Home(copy_home(home.path, tmp_path / "killed"))
        assert [run.outcome for run in read_runs(home)] == ["running"]
    assert "killed" in failures(killed)["refresh"]


def test_a_mistyped_home_is_not_made(tmp_path):
    with pytest.raises(SourceError), recording(Home(tmp_path / "none"), "index"):
        raise SourceError("No.")
    assert not list(tmp_path.iterdir())
