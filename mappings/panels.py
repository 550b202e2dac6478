"""The source of dashboards.ndjson, which `python -m mappings.panels > mappings/dashboards.ndjson` writes.

The format is that of Kibana 7.10, the last that OpenSearch Dashboards shares.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mappings import template

Json = dict[str, Any]

_QUERIES, _EVENTS = "ubi_queries", "ubi_events"
_TIME_FIELDS = {_QUERIES: "timestamp", _EVENTS: "received"}
_STAMPS = {"index-pattern": "7.6.0", "visualization": "7.10.0", "dashboard": "7.9.3"}
_FIELD_TYPES = {"keyword": "string", "long": "number", "integer": "number", "float": "number"}
_INDEX_REFERENCE = "kibanaSavedObjectMeta.searchSourceJSON.index"
_GRID_WIDTH, _PANEL_HEIGHT = 48, 15

_OURS = "application:moocsearch-*"
#: A half-typed text is not yet a search, and a later page or another filter is not another one. Nor is browsing.
_SEARCH = (
    f"{_OURS} AND query_attributes.start:0 AND NOT query_attributes.source:typing"
    ' AND NOT query_attributes.refines:true AND NOT query_attributes.key:""'
)
_DEGRADED = "_exists_:query_attributes.degraded"
_KEY, _COURSE = "query_attributes.key", "event_attributes.object.object_id"


@dataclass(frozen=True)
class Panel:
    title: str
    chart: str
    index: str
    #: In Lucene's syntax, which both products hand to the cluster as it is.
    query: str
    aggregations: list[Json]
    width: int = 16

    @property
    def id(self) -> str:
        return "moocsearch-" + re.sub(r"\W+", "-", self.title.lower())


def _aggregation(kind: str, schema: str, label: str, **params: object) -> Json:
    return {"enabled": True, "type": kind, "schema": schema, "params": params | {"customLabel": label}}


def _count(label: str) -> Json:
    return _aggregation("count", "metric", label)


def _top(field: str, label: str, size: int = 50) -> Json:
    return _aggregation("terms", "bucket", label, field=field, size=size, orderBy="1", order="desc")


def _slices(queries: dict[str, str]) -> Json:
    filters = [{"label": label, "input": _lucene(query)} for label, query in queries.items()]
    return _aggregation("filters", "segment", "", filters=filters)


def _lucene(query: str) -> Json:
    return {"query": query, "language": "lucene"}


def _snapshots() -> list[Json]:
    """Each experiment's latest verdict. Its counts only grow, so their highest values are the latest too."""
    latest = {"received": "As of", "experiment.searches": "Searches"}
    latest |= {"experiment.wins": "Favoured the challenger", "experiment.losses": "Favoured the served ranking"}
    return [
        *(_aggregation("max", "metric", label, field=field) for field, label in latest.items()),
        *(_top("experiment.id", "Experiment"), _top("experiment.change", "Change", 1)),
        _top("experiment.verdict", "Verdict", 1),
    ]


def _panels() -> list[Panel]:
    searches, clicks = _count("Searches"), f"{_OURS} AND action_name:click"
    ordinal = "event_attributes.position.ordinal"
    over_time = _aggregation("date_histogram", "segment", "Time", field="timestamp", interval="auto", min_doc_count=1)
    positions = _aggregation("histogram", "segment", "Position", field=ordinal, interval=1, min_doc_count=False)
    latencies = [
        _aggregation("percentiles", "metric", stage, field=f"query_attributes.milliseconds.{stage}", percents=[50, 95])
        for stage in ("total", "rewrite", "match", "rerank", "present", "cluster")
    ]
    queries = [searches, _top(_KEY, "Query")]
    corrections = [searches, _top("user_query", "Typed"), _top("query_attributes.corrected", "Read as", 1)]
    degraded = _slices({"Whole": f"NOT {_DEGRADED}", "Degraded": _DEGRADED})
    thumbs = _slices({"Up": "action_name:relevant", "Down": "action_name:not_relevant"})
    course, enrolments = _top(_COURSE, "Course"), f"{_OURS} AND action_name:enroll"
    return [
        Panel("Searches over time", "histogram", _QUERIES, _SEARCH, [searches, over_time], 32),
        Panel("Searches by home", "table", _QUERIES, _SEARCH, [searches, _top("application", "Home")]),
        Panel("Top queries", "table", _QUERIES, _SEARCH, queries),
        Panel("Empty searches", "table", _QUERIES, f"{_SEARCH} AND query_attributes.total:0", queries),
        Panel("Corrections", "table", _QUERIES, f"{_SEARCH} AND _exists_:query_attributes.corrected", corrections),
        Panel(
            "Clicks by position",
            "histogram",
            _EVENTS,
            f"{clicks} AND {ordinal}:[1 TO 20]",
            [_count("Clicks"), positions],
        ),
        Panel("Most clicked courses", "table", _EVENTS, clicks, [_count("Clicks"), course]),
        Panel("Most enrolled courses", "table", _EVENTS, enrolments, [_count("Enrolments"), course]),
        Panel("Thumbs", "pie", _EVENTS, _OURS, [_count("Thumbs"), thumbs], 24),
        Panel("Degraded share", "pie", _QUERIES, _OURS, [searches, degraded], 24),
        Panel("Latency by stage in ms", "table", _QUERIES, _OURS, latencies, 48),
        Panel("Experiments", "table", _EVENTS, f"{_OURS} AND _exists_:experiment.id", _snapshots(), 48),
    ]


def _drawing(panel: Panel) -> Json:
    if panel.chart == "table":
        return {"perPage": 10, "showPartialRows": False, "showMetricsAtAllLevels": False, "showTotal": False}
    common = {"type": panel.chart, "addTooltip": True, "addLegend": panel.chart == "pie", "legendPosition": "right"}
    if panel.chart == "pie":
        return common | {"isDonut": True, "labels": {"show": True, "values": True, "last_level": True, "truncate": 100}}
    label = panel.aggregations[0]["params"]["customLabel"]
    axis = {"show": True, "style": {}, "scale": {"type": "linear"}, "labels": {"show": True, "truncate": 100}}
    values = {"id": "values", "name": "values", "type": "value", "position": "left", "title": {"text": label}}
    series = {"show": True, "type": "histogram", "mode": "stacked", "valueAxis": "values"}
    return common | {
        "grid": {"categoryLines": False},
        "categoryAxes": [axis | {"id": "categories", "type": "category", "position": "bottom", "title": {}}],
        "valueAxes": [axis | values | {"scale": {"type": "linear", "mode": "normal"}}],
        "seriesParams": [series | {"data": {"id": "1", "label": label}}],
    }


def _fields(properties: Json, prefix: str = "") -> Iterator[Json]:
    for name, field in properties.items():
        if "properties" in field:
            yield from _fields(field["properties"], f"{prefix}{name}.")
        else:
            kind = field["type"]
            abilities = dict.fromkeys(("searchable", "aggregatable", "readFromDocValues"), True)
            yield {"name": prefix + name, "type": _FIELD_TYPES.get(kind, kind), "esTypes": [kind], **abilities}


def _saved(kind: str, name: str, attributes: Json, references: list[Json]) -> Json:
    stamp = {kind: _STAMPS[kind]}
    return {"type": kind, "id": name, "attributes": attributes, "references": references, "migrationVersion": stamp}


def _searching(query: str, **source: str) -> Json:
    return {"searchSourceJSON": json.dumps({"query": _lucene(query), "filter": [], **source})}


def _index_pattern(index: str) -> Json:
    fields = json.dumps(list(_fields(template(index)["mappings"]["properties"])))
    attributes = {"title": index, "timeFieldName": _TIME_FIELDS[index], "fields": fields}
    return _saved("index-pattern", f"moocsearch-{index}", attributes, [])


def _visualization(panel: Panel) -> Json:
    aggregations = [{"id": str(number), **one} for number, one in enumerate(panel.aggregations, 1)]
    state = {"title": panel.title, "type": panel.chart, "aggs": aggregations, "params": _drawing(panel)}
    attributes = {
        "title": panel.title,
        "description": "",
        "version": 1,
        "visState": json.dumps(state),
        "uiStateJSON": "{}",
        "kibanaSavedObjectMeta": _searching(panel.query, indexRefName=_INDEX_REFERENCE),
    }
    reference = {"name": _INDEX_REFERENCE, "type": "index-pattern", "id": f"moocsearch-{panel.index}"}
    return _saved("visualization", panel.id, attributes, [reference])


def _dashboard(panels: list[Panel]) -> Json:
    places, references, filled = [], [], 0
    for number, panel in enumerate(panels):
        (row, x), name = divmod(filled, _GRID_WIDTH), f"panel_{number}"
        grid = {"x": x, "y": row * _PANEL_HEIGHT, "w": panel.width, "h": _PANEL_HEIGHT, "i": name}
        places.append(
            {"version": "7.10.0", "gridData": grid, "panelIndex": name, "panelRefName": name, "embeddableConfig": {}}
        )
        references.append({"name": name, "type": "visualization", "id": panel.id})
        filled += panel.width
    attributes = {
        "title": "moocsearch",
        "description": "What learners search for, and what they do with the results.",
        "version": 1,
        "panelsJSON": json.dumps(places),
        "optionsJSON": json.dumps({"useMargins": True, "hidePanelTitles": False}),
        "timeRestore": True,
        "timeFrom": "now-30d",
        "timeTo": "now",
        "kibanaSavedObjectMeta": _searching(""),
    }
    return _saved("dashboard", "moocsearch", attributes, references)


def saved_objects() -> list[Json]:
    panels = _panels()
    return [*map(_index_pattern, _TIME_FIELDS), *map(_visualization, panels), _dashboard(panels)]


if __name__ == "__main__":
    print(*map(json.dumps, saved_objects()), sep="\n")
