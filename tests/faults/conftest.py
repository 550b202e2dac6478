import resource
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
import urllib3

from search_core.home import Home
from tests.homes import copy_home


@pytest.fixture(scope="module")
def tiny_home(index_rows, new_folder):
    home = new_folder()
    (home / "moocsearch.toml").write_text("[models]\ncross_encoder = ''\nmultilingual = ''\n")
    return index_rows([{"id": "bees", "title": "Beekeeping"}, {"id": "clay", "title": "Pottery"}], home)


@pytest.fixture
def home(tiny_home, tmp_path):
    return Home(copy_home(tiny_home, tmp_path / "home"))


@pytest.fixture(scope="session")
def full_disk():
    """Within it, this process can write no byte to any file."""

    @contextmanager
    def full():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return full


@pytest.fixture
def start():
    """Starts a server, and gives its process and URL."""
    with ExitStack() as running:

        def started(*arguments, stderr=None):
            command = [sys.executable, "-m", "moocsearch", *map(str, arguments)]
            process = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True))
            running.callback(process.kill)
            return process, next(line.split()[2] for line in process.stdout if line.startswith("Serving on"))

        yield started


@pytest.fixture(scope="session")
def get():
    pool = urllib3.PoolManager(maxsize=8, retries=False, timeout=120)
    return lambda url, **fields: pool.request("GET", url, fields=fields)


@pytest.fixture(scope="session")
def click():
    attributes = {"object": {"object_id": "bees"}}
    return {"action_name": "click", "timestamp": "2026-01-05T10:00:00Z", "event_attributes": attributes}
