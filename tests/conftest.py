import gc
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import urllib3

import moocsearch
from es_plugin.local.builds import BUILDS, java_home, meilisearch_program, server_home
from es_plugin.local.node import Meilisearch, Node
from feedback_loop.events.log import KEY_FILE
from feedback_loop.events.recorder import Recorder
from moocsearch.web.app import create_app
from search_core.errors import EngineError
from search_core.home import Home
from search_core.inference.card import read_card
from search_core.inference.network import Network
from search_core.inference.store import exported, exported_for
from search_core.sample import SAMPLE_FILE
from search_core.settings import Models, load_settings
from search_service.live import LiveSearcher
from tests.engines import CLUSTERS
from tests.homes import copy_home

#: A short-lived server gains nothing from the optimising compiler.
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:-AlwaysPreTouch")


def pytest_configure():
    """With every library loaded, a full collection of garbage takes half a second, so make them rarer."""
    gc.set_threshold(100_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays on one worker, and so do all the files that use the shared servers, which then start once."""
    sharing = {item.path for item in items if {"url_of", "meilisearch"} & set(item.fixturenames)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("servers" if item.path in sharing else item.path.stem))


def pytest_generate_tests(metafunc):
    if "cluster" in metafunc.fixturenames:
        metafunc.parametrize("cluster", CLUSTERS, indirect=True, scope="module")
    if "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", ["embedded", *CLUSTERS], indirect=True, scope="module")


@pytest.fixture(autouse=True)
def _no_ambient_home(monkeypatch):
    monkeypatch.delenv("MOOCSEARCH_HOME", raising=False)


@pytest.fixture(scope="session", autouse=True)
def _compiling_once():
    """Hundreds of bundles hold the default models, which take a second each to compile.

    In this process they share the compilations and tokenizers of the cache's copy, whose files no test damages.
    """
    load = Network.load

    @cache
    def stock(kind, bulk):
        return load(exported_for(kind, Models()), bulk=bulk)

    @cache
    def stock_multilingual(bulk):
        return load(exported(Models().multilingual, "embedder"), bulk=bulk)

    def sharing(folder, *, bulk=False, usual=(), tokenizer=None):
        if folder.name == "multilingual" and read_card(folder) == stock_multilingual(bulk).card:
            return stock_multilingual(bulk)  # whose tokenizer alone takes half a second
        card = read_card(folder)
        if tokenizer or (same := stock(card.kind, bulk)).card != card:
            return load(folder, bulk=bulk, usual=usual, tokenizer=tokenizer)
        network = Network(same._graph, same.batcher._tokenizer, card, bulk=bulk, usual=usual)
        network.batcher, network._compiled = same.batcher, same._compiled
        return network

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Network, "load", sharing)
        yield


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


@pytest.fixture(scope="module")
def reranking_home(copy_of_sample):
    return copy_of_sample("[rerank]\nin_process = true")


@pytest.fixture(scope="module")
def new_folder(tmp_path_factory):
    """Makes folders that go when the module ends. Each bundle holds its models, so a whole run's would fill a disk."""
    folders = []

    def new():
        folders.append(tmp_path_factory.mktemp("home"))
        return folders[-1]

    yield new
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="module")
def index_rows(new_folder):
    """Indexes a list of dicts into `home`, or into a new home, and returns the home."""

    def index(rows, home=None, **options):
        home = home or new_folder()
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


@pytest.fixture(autouse=True)
def _no_ambient_login(monkeypatch):
    for name in os.environ:
        if name.startswith(
            (
                "MOOCSEARCH_ENGINE_",
                "MOOCSEARCH_SITE_",
                "MOOCSEARCH_PROXY_",
                "MOOCSEARCH_RERANK_",
                "MOOCSEARCH_CONSOLE_",
                "MOOCSEARCH_KEY_",
                "AWS_",
            )
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def new_node(unavailable):
    """Makes a node with a folder of its own, outside pytest's, which only its owner may enter."""
    with ExitStack() as folders:

        def node(build, **options):
            try:
                server_home(build), java_home(BUILDS[build])
            except EngineError as error:
                unavailable(f"{build} cannot be had: {error}")
            folder = Path(folders.enter_context(tempfile.TemporaryDirectory()))
            return Node(build, folder, heap="512m", java_options=QUICK_START, **options)

        yield node


@pytest.fixture(scope="session")
def url_of(new_node):
    """Each server starts when first needed, and stays up for the rest of the tests."""
    urls = {"embedded": "embedded"}
    with ExitStack() as running:

        def url(build):
            if build not in urls:
                node = new_node(build)
                running.enter_context(node.running())
                urllib3.request("GET", f"{node.url}/_cluster/health?wait_for_status=yellow", timeout=60)
                urls[build] = node.url
            return urls[build]

        yield url


@pytest.fixture(scope="session")
def meilisearch(unavailable):
    """A running Meilisearch, with its `url` and its master `key`."""
    try:
        meilisearch_program()
    except EngineError as error:
        unavailable(f"meilisearch cannot be had: {error}")
    with tempfile.TemporaryDirectory() as folder, (server := Meilisearch(Path(folder))).running():
        yield server


@pytest.fixture(scope="module")
def cluster(request, url_of):
    return url_of(request.param)


@pytest.fixture(scope="module")
def engine(request, url_of):
    return url_of(request.param)


@pytest.fixture(scope="session")
def stand_in():
    """A loopback HTTP server. `answer(request)` gives a status and a JSON value, and `request.body` is set."""

    @contextmanager
    def serve(answer):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply, *headers = answer(self)
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                with suppress(ConnectionError):  # a test may break the connection, or not wait for the reply
                    self.end_headers()
                    self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

            do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.02]).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()

    return serve


@pytest.fixture(scope="module")
def copy_of_sample(sample_home, new_folder):
    """Makes a home with the sample's bundle and no events, which a test may change."""

    def copy(settings=""):
        home = new_folder() / "home"
        copy_home(sample_home, home, "events.*")
        (home / KEY_FILE).write_text("seed")  # it decides which clients are held out, and which cards are dealt
        with (home / "moocsearch.toml").open("a") as file:
            file.write(f"\n{settings}\n")
        return home

    return copy


@pytest.fixture(scope="session")
def app_of():
    """The web application of a home, in process, and its recorder, whose searches are stored by `flush`."""

    def app(path, **options):
        settings = load_settings(home := Home(path))
        recorder = Recorder(home, settings)
        return create_app(LiveSearcher(home, settings), recorder, **options), recorder

    return app
