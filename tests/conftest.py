import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

import moocsearch
from search_core.sample import SAMPLE_FILE


@pytest.fixture(autouse=True)
def _no_ambient_home(monkeypatch):
    monkeypatch.delenv("MOOCSEARCH_HOME", raising=False)


@pytest.fixture(scope="session")
def unavailable():
    """Skips a test whose outside program cannot be had. In CI that is a failure."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def sample_home(tmp_path_factory):
    """The sample catalogue, indexed with the default models. Tests must not change it."""
    home = tmp_path_factory.mktemp("sample")
    moocsearch.index(SAMPLE_FILE, home=home)
    return home


@pytest.fixture(scope="session")
def sample_search(sample_home):
    return moocsearch.Search(sample_home)


@pytest.fixture(scope="session")
def index_rows(tmp_path_factory):
    """Indexes a list of dicts into `home`, or into a new home, and returns the home."""

    def index(rows, home=None, **options):
        home = home or tmp_path_factory.mktemp("home")
        home.mkdir(exist_ok=True)
        source = home / "courses.jsonl"
        source.write_text("\n".join(map(json.dumps, rows)), "utf-8")
        moocsearch.index(source, home=home, **options)
        return home

    return index


@pytest.fixture(scope="session")
def serving():
    """A context manager that runs `moocsearch serve` on a free port and gives its URL."""

    @contextmanager
    def serve(home, command="serve"):
        arguments = [sys.executable, "-m", "moocsearch", command, "--port", "0", "--home", str(home)]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
            try:
                url = next(
                    (found[1] for line in process.stdout if (found := re.match(r"Serving on (\S+)", line))),
                    None,
                )
                assert url, "the server ended before it was ready"
                yield url
            finally:
                process.terminate()

    return serve
