import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from indexer.knowledge.supplied import wikidata_api
from indexer.knowledge.supply import supplied_entities
from indexer.progress import Progress
from search_core.corpus import Corpus
from search_core.course import Course
from search_core.knowledge.entity import Entity
from search_core.settings import Knowledge, Settings

ITEMS = {
    "Q1": ("Java", "Q10"),
    "Q2": ("Java", "Q11"),
    "Q3": ("Java", "Q4167410"),
    "Q4": ("JavaScript", "Q10"),
    "Q10": ("programming language", "Q99"),
    **{f"Q{number}": (f"topic {number}", "Q10") for number in range(100, 160)},
}
JAVAS = [Entity("Q1", "Java", type="programming language"), Entity("Q2", "Java")]
LAGGED = (200, {"Retry-After": "3"}, '{"error": {"code": "maxlag"}}')
pytestmark = pytest.mark.slow


def item(id):
    if id not in ITEMS:
        return {"id": id, "missing": ""}
    label, kind = ITEMS[id]
    claim = {"mainsnak": {"datavalue": {"value": {"id": kind}}}}
    return {"id": id, "labels": {"mul": {"value": label}}, "claims": {"P31": [claim]}}


def answer(query):
    if query["action"] == "wbgetentities":
        return {"entities": {id: item(id) for id in query["ids"].split("|")}}
    found = {id: label for id, (label, _) in ITEMS.items() if label.lower().startswith(query["search"])}
    return {"search": [{"id": id, "match": {"text": label}} for id, label in found.items()]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.asked.append(query | {"agent": self.headers["User-Agent"]})
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "hang up":
            return
        status, headers, body = fault or (200, {}, json.dumps(answer(query)))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.faults, server.waits, server.said = [], [], [], []
        monkeypatch.setattr(wikidata_api, "time", SimpleNamespace(sleep=server.waits.append))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def supply(server, tmp_path):
    def run(*phrases, contact="ops@example.org", lookups=500):
        url = f"http://127.0.0.1:{server.server_port}/w/api.php"
        settings = Settings(knowledge=Knowledge(wikidata_contact=contact, wikidata_url=url, wikidata_lookups=lookups))
        progress = Progress()
        progress.say = server.said.append
        rising = {phrase: list(range(count)) for count, phrase in enumerate(phrases, 1)}
        return supplied_entities(settings, "en", Corpus([Course("1", "Java")]), rising, tmp_path, progress)

    return run


def test_off_without_a_contact(server, supply, tmp_path):
    assert supply("java", contact="") == []
    assert not server.asked and not (tmp_path / "cache").exists()


def test_each_exact_sense_of_the_commonest_keyphrases(server, supply):
    assert supply("javascript", "java", lookups=1) == JAVAS
    assert all(query["maxlag"] == "5" and "(ops@example.org)" in query["agent"] for query in server.asked)
    assert server.asked[1]["languages"] == "en|mul"


def test_any_contact_makes_a_valid_header(server, supply):
    assert supply("java", contact="Библиотека\n<ops@example.org>") == JAVAS
    assert " <ops@example.org>)" in server.asked[0]["agent"]


def test_a_second_run_asks_nothing(server, supply):
    assert supply("java", "unheard of") == JAVAS
    server.asked.clear()
    assert supply("java", "unheard of") == JAVAS
    assert not server.asked


def test_items_are_fetched_in_batches(server, supply):
    assert len(supply(*(f"topic {number}" for number in range(100, 160)))) == 60
    assert [len(query["ids"].split("|")) for query in server.asked if "ids" in query] == [50, 10, 1]


def test_waits_as_told(server, supply):
    server.faults += [LAGGED, (429, {"Retry-After": "7"}, "<html>Slow down</html>"), (429, {}, "")]
    assert supply("java") == JAVAS
    assert server.waits == [3, 7, 5]


@pytest.mark.parametrize(
    ("faults", "waits"),
    [
        ([LAGGED] * 4, [3, 3, 3]),
        ([(429, {"Retry-After": "3600"}, "")], []),
        ([(500, {}, "")], []),
        ([(200, {}, "<html>Sign in</html>")], []),
        ([(200, {}, "{}")], []),
        (["hang up"], []),
    ],
)
def test_an_outage_leaves_the_cached_entities_and_is_not_cached(server, supply, faults, waits):
    supply("java")
    server.faults += faults
    server.said.clear()
    assert supply("javascript", "java") == JAVAS
    assert server.waits == waits
    assert len(server.said) == 1 and "unavailable" in server.said[0]
    assert len(supply("javascript", "java")) == 3


def test_a_damaged_cache_line_is_asked_for_again(server, supply, tmp_path):
    supply("java")
    (path,) = (tmp_path / "cache").glob("*.jsonl")
    path.write_bytes(path.read_bytes()[:-5])
    server.asked.clear()
    assert supply("java") == supply("java") == JAVAS
    assert len(server.asked) == 1
