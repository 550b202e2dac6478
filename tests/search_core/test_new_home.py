import pytest

from search_core.errors import SourceError
from search_core.home import Home

pytestmark = pytest.mark.fast


def fail_in(home, work=lambda: None):
    with pytest.raises(SourceError), home.writing():
        work()
        raise SourceError("simulated")


def test_a_failure_removes_only_the_folders_that_it_made(tmp_path):
    home = Home(tmp_path / "sites" / "home")
    fail_in(home, (home.path / "bundles").mkdir)
    assert list(tmp_path.iterdir()) == []
    fail_in(Home(tmp_path))
    assert tmp_path.exists()


def test_a_failure_keeps_a_new_home_that_holds_something(tmp_path):
    home = Home(tmp_path / "home")
    fail_in(home, home.rules_file.touch)
    assert home.rules_file.exists()
