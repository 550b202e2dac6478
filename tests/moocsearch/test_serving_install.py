"""An install for serving alone: an environment with links to the libraries that scripts/setup-serving would fetch."""

import json
import re
import subprocess
import sysconfig
import venv
from contextlib import contextmanager
from importlib.metadata import distribution
from pathlib import Path

import pytest
import urllib3
from packaging.requirements import Requirement

from indexer.revision import revise
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.learned import Learned
from search_core.sample import SAMPLE_FILE
from search_core.settings import load_settings

ROOT = Path(__file__).parents[2]
TOKEN = "sixteen-or-more-characters"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def libraries():
    """Those that the script lists, and all that they need."""
    listed = subprocess.check_output([ROOT / "scripts/setup-serving", "--list"], text=True).split()
    waiting, found = list(map(Requirement, listed)), {}
    while waiting:
        wanted = waiting.pop()
        if (key := (wanted.name, frozenset(wanted.extras))) not in found:
            found[key] = library = distribution(wanted.name)
            for needed in map(Requirement, library.requires or ()):
                if not needed.marker or any(needed.marker.evaluate({"extra": one}) for one in ("", *wanted.extras)):
                    waiting.append(needed)
    return {library.name: library for library in found.values()}.values()


@pytest.fixture(scope="module")
def command(libraries, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    entries = {file.parts[0]: one.locate_file(file.parts[0]) for one in libraries for file in one.files}
    own = distribution("moocsearch")
    for name in entries.keys() - {"..", "__pycache__"}:
        (site / name).symlink_to(entries[name])
    (site / "moocsearch.pth").write_text(str(ROOT))
    (metadata := site / f"moocsearch-{own.version}.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Name: moocsearch\nVersion: {own.version}\n")
    return [folder / "bin/python", "-I", "-m", "moocsearch"]


@pytest.fixture(scope="module")
def home(copy_of_sample):
    return copy_of_sample()


@pytest.fixture
def run(command, home):
    return lambda *arguments: subprocess.run([*command, *arguments, "--home", home], capture_output=True, text=True)


@pytest.fixture
def start(command, home):
    @contextmanager
    def start(*arguments):
        with subprocess.Popen(
            [*command, *arguments, "--port", "0", "--home", home], stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                yield re.match(r"Serving on (\S+)", process.stdout.readline())[1]
            finally:
                process.terminate()

    return start


def test_it_takes_under_600_mb(libraries):
    files = [one.locate_file(file) for one in libraries for file in one.files]
    pip_and_ourselves = 40e6
    assert 100e6 < sum(file.stat().st_size for file in files if file.exists()) + pip_and_ourselves < 600e6


def test_it_serves_every_page_with_the_same_results(start, sample_search, monkeypatch):
    monkeypatch.setenv("MOOCSEARCH_CONSOLE_TOKEN", TOKEN)
    hits = sample_search.search("pyhton").hits
    course = hits[0].id
    pages = [
        *(
            "/?q=violin",
            "/?q=violin&lang=fr",
            f"/courses/{course}",
            f"/path?target={course}",
            f"/game?course={course}",
            "/metrics",
            "/openapi.json",
        ),
        *(f"/api/path?target={course}", f"/api/courses/{course}/concepts", "/api/suggest?q=vio"),
        *("/console", "/console/catalogue", "/console/refreshes", "/console/playground?q=violin"),
    ]
    with start("serve") as url:
        reply = urllib3.request("GET", f"{url}/api/search?q=pyhton").json()
        assert ([hit["id"] for hit in reply["hits"]], reply["degraded"]) == ([hit.id for hit in hits], [])
        for page in pages:
            assert urllib3.request("GET", url + page, headers={"Authorization": f"Bearer {TOKEN}"}).status == 200, page


def test_it_runs_the_proxy(start, stand_in):
    with (
        stand_in(lambda _: (200, {"name": "site"})) as site,
        start("proxy", "--upstream", site, "--site", "openedx") as url,
    ):
        assert urllib3.request("GET", url).json() == {"name": "site"}


def test_it_has_the_clients_of_both_clusters_and_signs_for_aws(command):
    modules = "es_plugin.cluster.clients.elasticsearch, es_plugin.cluster.clients.opensearch, botocore.session"
    subprocess.run([*command[:2], "-c", f"import {modules}"], check=True)


def test_it_looks_after_a_home(run):
    assert json.loads(run("doctor", "--json").stdout)["ok"]
    assert json.loads(run("status", "--json").stdout)["courses"] > 0
    assert "is now on" in run("switch", "on").stdout
    assert "serving alone" not in (complaint := run("rollback", "none").stderr)
    assert complaint.startswith("error: ")


def test_it_erases_events_and_the_queries_learned_from_them(command, copy_of_sample, app_of):
    home = Home(copy_of_sample())
    app, recorder = app_of(home.path)
    course = app.test_client().get("/api/search?q=violin").json["hits"][0]["id"]
    recorder.flush()
    with home.changing():
        revise(home, load_settings(home), Bundle.current(home), Learned(boosts={"violin": {course: 1.0}}), {})

    ended = subprocess.run([*command, "events", "erase", "--all", "--home", home.path], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert "Searches erased: 1." in ended.stdout
    assert Bundle.current(home).learned.boosts == {}


@pytest.mark.parametrize(
    "arguments",
    [("index", SAMPLE_FILE), ("refresh",), ("schedule",), ("evaluate", "--queries", "a", "--qrels", "b")],
    ids=lambda arguments: arguments[0],
)
def test_what_it_cannot_do_is_refused_in_one_line(run, arguments):
    ended = run(*arguments)
    [line] = ended.stderr.splitlines()
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "serving alone" in line
    assert "pip install" in line
