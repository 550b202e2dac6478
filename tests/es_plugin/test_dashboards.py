"""Neither Kibana nor OpenSearch Dashboards runs here. The import meets a stand-in, and the panels real clusters."""

import base64
import json
import re
from datetime import UTC, datetime, timedelta
from email import message_from_bytes

import pytest
import typer
from typer.testing import CliRunner

from es_plugin.cluster.connection import Connection
from es_plugin.cluster.ubi import ClusterStore
from es_plugin.local.node import free_port
from feedback_loop.events.log import EventLog
from mappings import SAVED_OBJECTS, template
from mappings.panels import saved_objects
from moocsearch.commands.dashboards import dashboards
from search_core.errors import MoocsearchError
from search_core.events import (
    EventAttributes,
    EventObject,
    EventRecord,
    ExperimentSnapshot,
    Position,
    QueryAttributes,
    SearchRecord,
)
from search_core.home import Home
from search_core.settings import Engine, Settings

OBJECTS = [json.loads(line) for line in SAVED_OBJECTS.read_text().splitlines()]
BY_ID = {(one["type"], one["id"]): one["attributes"] for one in OBJECTS}
PANELS = [one for one in OBJECTS if one["type"] == "visualization"]
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
YESTERDAY = TODAY - timedelta(1)
SECRET = "c0rrect-horse"


def parts(panel):
    """Its index pattern, its query and its aggregations."""
    source = json.loads(panel["attributes"]["kibanaSavedObjectMeta"]["searchSourceJSON"])
    (reference,) = [one for one in panel["references"] if one["name"] == source["indexRefName"]]
    return BY_ID["index-pattern", reference["id"]], source["query"], json.loads(panel["attributes"]["visState"])["aggs"]


def test_the_shipped_file_is_what_its_source_writes():
    assert saved_objects() == OBJECTS


def test_every_reference_leads_to_an_object():
    assert len(BY_ID) == len(OBJECTS)
    stamps = {"index-pattern": "7.6.0", "visualization": "7.10.0", "dashboard": "7.9.3"}
    for one in OBJECTS:
        assert one["migrationVersion"] == {one["type"]: stamps[one["type"]]}
        assert {(to["type"], to["id"]) for to in one["references"]} <= BY_ID.keys()
    (dashboard,) = [one for one in OBJECTS if one["type"] == "dashboard"]
    places, named = json.loads(dashboard["attributes"]["panelsJSON"]), dashboard["references"]
    assert [place["panelRefName"] for place in places] == [one["name"] for one in named]
    assert [one["id"] for one in named] == [panel["id"] for panel in PANELS]
    grids = [place["gridData"] for place in places]
    cells = [(at["x"] + x, at["y"] + y) for at in grids for x in range(at["w"]) for y in range(at["h"])]
    assert len(cells) == len(set(cells))
    assert max(cells)[0] < 48


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["id"])
def test_a_panel_names_only_fields_of_its_index(panel):
    pattern, query, aggregations = parts(panel)
    types = {field["name"]: field["type"] for field in json.loads(pattern["fields"])}
    assert types[pattern["timeFieldName"]] == "date"
    needs = {"terms": "string", "date_histogram": "date", "histogram": "number", "percentiles": "number"}
    queries = [query["query"]]
    for one in aggregations:
        queries += [part["input"]["query"] for part in one["params"].get("filters", ())]
        if one["type"] in needs:
            assert types[one["params"]["field"]] == needs[one["type"]]
    assert set(re.findall(r"([\w.]+):", re.sub(r"_exists_:(\S+)", r"\1:", " ".join(queries)))) <= types.keys()


def searches():
    def search(text, time=TODAY, **changes):
        usual = {"key": changes.get("corrected", text.lower()), "total": 3, "milliseconds": {"total": 8}}
        return SearchRecord(
            query_id=str(next(numbers)),
            timestamp=time,
            user_query=text,
            query_response_hit_ids=("a", "b", "c"),
            query_attributes=QueryAttributes(**usual | changes),
        )

    numbers = iter(range(100))
    stages = {"total": 8, "rewrite": 1, "match": 2, "rerank": 3, "present": 4, "cluster": 5}
    return [
        search("Python", YESTERDAY, milliseconds=stages),
        search("python", source="proxy", degraded=("rerank", "words")),
        search("pyhton", corrected="python", source="page"),
        search("python", start=10),
        search("python", refines=True, filtered=True),
        search("python", TODAY - timedelta(40)),
        search("pyht", corrected="path", total=0, source="typing"),
        search("xylophone", total=0),
        search("", total=0, filtered=True),
    ]


def events():
    actions = [("click", "a", 1), ("click", "a", 1), ("click", "b", 2), ("click", "c", 900), ("enroll", "b", 2)]
    actions += [("relevant", "a", 1), ("relevant", None, None), ("not_relevant", "c", 3)]
    return [
        EventRecord(
            event_id=str(number),
            action_name=action,
            timestamp=TODAY - timedelta(900),
            received=TODAY,
            event_attributes=course and EventAttributes(EventObject(course), Position(ordinal)),
        )
        for number, (action, course, ordinal) in enumerate(actions)
    ]


def as_query(query):
    assert query["language"] == "lucene"
    return {"query_string": {"query": query["query"], "analyze_wildcard": True}}


def as_aggregations(aggregations):
    """As Kibana does it: each bucket holds the next, and the innermost holds the metrics."""
    inner = metrics = {
        one["id"]: {one["type"]: {name: one["params"][name] for name in ("field", "percents") if name in one["params"]}}
        for one in aggregations
        if one["schema"] == "metric" and one["type"] != "count"
    }
    for one in reversed([one for one in aggregations if one["schema"] != "metric"]):
        params = one["params"]
        match one["type"]:
            case "terms":
                by = params["orderBy"] if params["orderBy"] in metrics else "_count"
                body = {"field": params["field"], "size": params["size"], "order": {by: params["order"]}}
                inner = inner | {name: metric for name, metric in metrics.items() if name == by}
            case "histogram":
                body = {"field": params["field"], "interval": params["interval"], "min_doc_count": 1}
            case "date_histogram":
                body = {"field": params["field"], "calendar_interval": "1d", "min_doc_count": 1}
            case "filters":
                body = {"filters": {part["label"]: as_query(part["input"]) for part in params["filters"]}}
        inner = {one["id"]: {one["type"]: body, "aggs": inner}}
    return inner


def numbers_in(result):
    found = [result[name] for name in sorted(result) if name.isdigit()]
    if not found:
        return result["doc_count"]
    if "buckets" not in found[-1]:
        return [list(one["values"].values()) if "values" in one else one["value"] for one in found]
    buckets = found[-1]["buckets"]
    named = buckets if isinstance(buckets, dict) else {bucket["key"]: bucket for bucket in buckets}
    return {name: numbers_in(bucket) for name, bucket in named.items()}


def test_every_panel_gives_the_right_numbers(cluster, tmp_path):
    engine = Engine(urls=(cluster,))
    call, log = Connection([cluster], engine).call, EventLog(Home(tmp_path), Settings(engine=engine))
    for kind, records in ((SearchRecord, searches()), (EventRecord, events())):
        call("indices.delete", index=kind.TABLE, tolerate=(404,))
        earlier = template(kind.TABLE)  # as a release that had no experiments made it
        earlier["mappings"]["properties"].pop("experiment", None)
        earlier["mappings"]["properties"].get("query_attributes", {}).get("properties", {}).pop("refines", None)
        call("indices.create", index=kind.TABLE, body=earlier)
        ClusterStore(engine, "another-shop").add(kind, records)
        log.add(kind, records)
        assert len(list(log.read(kind))) == len(records)
    for verdict, count in (("running", 10), ("running", 20), ("worse", 20)):
        log.publish(ExperimentSnapshot("e", "ranking.words = 2", verdict, count, 3, count - 5))
    decided = max(one.received for one in log.read(EventRecord) if one.experiment).timestamp() * 1000 // 1
    dashboard, shown = BY_ID["dashboard", "moocsearch"], {}
    for panel in PANELS:
        pattern, query, aggregations = parts(panel)
        period = {"range": {pattern["timeFieldName"]: {"gte": dashboard["timeFrom"], "lte": dashboard["timeTo"]}}}
        body = {"size": 0, "query": {"bool": {"filter": [as_query(query), period]}}}
        reply = call("search", index=pattern["title"], body=body | {"aggs": as_aggregations(aggregations)})
        shown[panel["attributes"]["title"]] = numbers_in(reply["aggregations"])
    assert shown == {
        "Searches over time": {YESTERDAY.timestamp() * 1000: 1, TODAY.timestamp() * 1000: 3},
        "Searches by home": {log.application: 4},
        "Top queries": {"python": 3, "xylophone": 1},
        "Empty searches": {"xylophone": 1},
        "Corrections": {"pyhton": {"python": 1}},
        "Clicks by position": {1: 2, 2: 1},
        "Most clicked courses": {"a": 2, "b": 1, "c": 1},
        "Most enrolled courses": {"b": 1},
        "Thumbs": {"Up": 2, "Down": 1},
        "Degraded share": {"Whole": 7, "Degraded": 1},
        "Latency by stage in ms": [[value, value] for value in (8, 1, 2, 3, 4, 5)],
        "Experiments": {"e": {"ranking.words = 2": {"worse": [decided, 20, 3, 15]}}},
    }


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("MOOCSEARCH_ENGINE_USERNAME", "me")
    monkeypatch.setenv("MOOCSEARCH_ENGINE_PASSWORD", SECRET)
    app = typer.Typer()
    app.command()(dashboards)
    return lambda *options: CliRunner().invoke(app, [*options, "--home", str(tmp_path)], catch_exceptions=False).output


def test_the_file_is_imported_with_the_engines_login(run, stand_in, tmp_path):
    seen = []
    with stand_in(lambda request: seen.append(request) or (200, {"success": True})) as url:
        (tmp_path / "moocsearch.toml").write_text(f'[engine]\nurls = ["{url}/engine"]\n')
        output = run("--url", f"{url}/s/learning/")
    assert output == f"Imported the dashboard: {url}/s/learning/app/dashboards#/view/moocsearch\n"
    (request,) = seen
    assert (request.command, request.path) == ("POST", "/s/learning/api/saved_objects/_import?overwrite=true")
    assert request.headers["kbn-xsrf"] == request.headers["osd-xsrf"] == "true"
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    form = message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body)
    (file,) = form.get_payload()
    assert (file.get_param("name", header="Content-Disposition"), file.get_filename()) == ("file", "dashboards.ndjson")
    assert file.get_payload(decode=True) == SAVED_OBJECTS.read_bytes()


@pytest.mark.parametrize(
    ("status", "reply", "message"),
    [
        (
            200,
            {"success": False, "errors": [{"error": {"type": "missing_references"}}]},
            "missing_references.*--output",
        ),
        (200, b"<html>Sign in</html>", "Give the URL of Kibana"),
        (400, {"error": "no handler found for uri"}, "Give the URL of Kibana"),
        (404, {"statusCode": 404, "message": "Not Found"}, "Give the URL of Kibana"),
        (401, {}, "MOOCSEARCH_ENGINE_PASSWORD"),
        (403, {}, "may write saved objects"),
        (422, {"statusCode": 422, "message": f"Too new\nfor {SECRET}."}, r"422, Too new for \*\*\*\)"),
        (503, b"Kibana server is not ready yet", "not ready"),
    ],
)
def test_a_refusal_is_one_line_with_a_remedy(run, stand_in, status, reply, message):
    with stand_in(lambda _: (status, reply)) as url, pytest.raises(MoocsearchError, match=message) as caught:
        run("--url", url)
    assert "\n" not in str(caught.value)


def test_a_redirect_is_not_followed(run, stand_in):
    seen = []
    with (
        stand_in(lambda request: seen.append(request) or (200, {"success": True})) as elsewhere,
        stand_in(lambda _: (307, {}, ("Location", elsewhere))) as url,
        pytest.raises(MoocsearchError, match="no redirect is followed"),
    ):
        run("--url", url)
    assert not seen


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("http://127.0.0.1:{}", "Cannot reach"),
        ("127.0.0.1:{}", "Write http"),
        (f"http://me:{SECRET}@127.0.0.1:{{}}", "login"),
    ],
)
@pytest.mark.slow
def test_a_bad_url_is_explained(run, url, message):
    with pytest.raises(MoocsearchError, match=message) as caught:
        run("--url", url.format(free_port()))
    assert SECRET not in str(caught.value)


def test_without_a_url_it_says_where_the_file_is(run, tmp_path):
    output = run()
    assert all(words in output for words in (str(SAVED_OBJECTS), "--url URL", "is on the embedded engine"))
    assert str(tmp_path / "copy.ndjson") in run("--output", str(tmp_path / "copy.ndjson"))
    assert (tmp_path / "copy.ndjson").read_bytes() == SAVED_OBJECTS.read_bytes()
