"""The OpenAPI description, with its schemas drawn from the types that the routes return."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from course_ranking.request import LANGUAGE_TAG, MAX_FACET_SIZE, MAX_FILTERS, MAX_SIZE, MAX_TEXT
from feedback_loop.events.intake import Events
from feedback_loop.game import Answer, Player, Result, Round
from http_serving.flask_apps import Failure
from learning_paths.planner import Path
from moocsearch.web.shapes import Accepted, Courses, Health, Suggestions
from search_core.course import Course
from search_core.edits.outcome import Batch, Outcome, Outcomes
from search_core.errors import BadRequestError
from search_service.concepts import CourseConcepts
from search_service.path_request import MAX_KNOWN
from search_service.reply import Reply


def _query(name: str, description: str, **schema: object) -> dict[str, Any]:
    return {"name": name, "in": "query", "description": description, "schema": schema}


_TEXTS = {"type": "array", "items": {"type": "string"}, "maxItems": MAX_FILTERS}
_SIZE = {"type": "integer", "minimum": 0, "maximum": MAX_SIZE}
_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
_FILTER = _query("filter", "FIELD:VALUE, or FIELD:LOW..HIGH for a number.", **_TEXTS)
_SEARCH = [
    _query("q", "What the learner typed. Empty lists every course.", type="string", maxLength=MAX_TEXT),
    _query("size", "Hits in the page.", default=10, **_SIZE),
    _query("from", "Hits to skip.", type="integer", minimum=0, default=0),
    _FILTER,
    _query(
        "sort",
        "relevance, title or a field, with an optional :asc or :desc.",
        type="string",
        default="relevance",
    ),
    _query("facet", "Fields to count, in place of the usual ones. Empty counts none.", **_TEXTS),
    _query("require", "A filter, or several joined by OR, that must hold whatever else names its field.", **_TEXTS),
    _query("facet_size", "The most values that a facet lists.", type="integer", minimum=1, maximum=MAX_FACET_SIZE),
    _query("facet_query", "Facets list only values with words that start so.", type="string", maxLength=MAX_TEXT),
    _query("stats", "FIELD or FIELD:UNIT, whose lowest and highest values are wanted.", **_TEXTS),
    _query("typing", "The text may be unfinished, so it counts only if an event names it.", type="boolean"),
    _query("group", "Show the runs and lessons of a course as one hit.", type="boolean", default=True),
    _query("explain", "Add the parts of each score and how the query was interpreted.", type="boolean", default=False),
    _query("client_id", "Who is searching, as in their events. It is stored hashed.", type="string"),
    _query("spell", "Correct the spelling of the text.", type="boolean", default=True),
    _query(
        "lang",
        "The learner's language, such as fr or pt-BR. It settles a text that could be in several languages.",
        type="string",
        pattern=f"^({LANGUAGE_TAG.pattern})?$",
    ),
]
_ROUTES: dict[str, tuple[str, type | None, list[dict[str, Any]]]] = {
    "/api/search": ("Search the catalogue", Reply, _SEARCH),
    "/api/suggest": (
        "Finish what a learner is typing",
        Suggestions,
        [
            _query("q", "The text so far.", type="string", maxLength=MAX_TEXT),
            _query("size", "Suggestions.", default=8, **_SIZE),
            _FILTER,
        ],
    ),
    "/api/courses/{id}": ("One course", Course, [_ID, _FILTER]),
    "/api/courses/{id}/concepts": (
        "A course's concepts, and those worth knowing beyond it",
        CourseConcepts,
        [_ID, _FILTER],
    ),
    "/api/game/rounds": ("Deal a round of the concept game", Round, [_FILTER]),
    "/api/game/answers": ("Play a round that was dealt", Result, []),
    "/api/similar/{id}": (
        "The courses most like one",
        Courses,
        [_ID, _query("size", "Courses.", default=6, **_SIZE), _FILTER],
    ),
    "/api/path": (
        "The shortest self-contained way to a course or a goal",
        Path,
        [
            _query("target", "The id of the course to reach.", type="string"),
            _query("goal", "In place of a target: what the learner wants to learn.", type="string", maxLength=MAX_TEXT),
            _query("known", "Terms that the learner knows.", **_TEXTS | {"maxItems": MAX_KNOWN}),
            _query("completed", "Ids of courses that the learner has taken.", **_TEXTS | {"maxItems": MAX_KNOWN}),
            _query("filter", "As for a search. It holds for every step but a named target.", **_TEXTS),
        ],
    ),
    "/api/events": ("Record what learners did", Accepted, []),
    "/healthz": ("Whether the server is up, and its bundle", Health, []),
    "/metrics": ("Prometheus metrics", None, []),
}
#: The routes that are posted to, and what each takes.
_BODIES: dict[str, Any] = {"/api/events": Events, "/api/game/rounds": Player, "/api/game/answers": Answer}
#: The path, method, summary, body and reply of each route that needs the write token.
_EDITS: list[tuple[str, str, str, Any, type]] = [
    ("/api/courses/{id}", "put", "Add or replace a course", dict[str, Any], Outcome),
    ("/api/courses/{id}", "delete", "Delete a course", None, Outcome),
    ("/api/courses", "post", "Add, replace and delete courses, all or none", Batch, Outcomes),
]


def check_parameters(rule: str, given: Iterable[str]) -> None:
    """A misspelt `filter` would otherwise give every course. `rule` is the route as Flask spells it."""
    known = _parameter_names(rule)
    for name in given:
        if name not in known:
            remedy = f"Use one of: {', '.join(known)}" if known else "This route takes none"
            raise BadRequestError(f"There is no parameter {name[:100]!r}. {remedy}.")


@cache
def _parameter_names(rule: str) -> list[str]:
    described = _ROUTES.get(re.sub("<.*?>", "{id}", rule))
    return [one["name"] for one in described[2] if one["in"] == "query"] if described else []


@cache
def describe_api() -> dict[str, Any]:
    edits = [kind for _, _, _, body, reply in _EDITS for kind in (body, reply) if kind]
    types = [Failure, *_BODIES.values(), *(reply for _, reply, _ in _ROUTES.values() if reply), *edits]
    references, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    content: dict[type | None, object] = {
        kind: {"application/json": {"schema": reference}} for kind, reference in zip(types, references, strict=True)
    }
    content[None] = {"text/plain": {"schema": {"type": "string"}}}

    def operation(summary: str, parameters: list[dict[str, Any]], body: Any, reply: type | None) -> dict[str, Any]:
        return {
            **({"requestBody": {"required": True, "content": content[body]}} if body else {}),
            "summary": summary,
            "parameters": parameters,
            "responses": {
                "200": {"description": summary, "content": content[reply]},
                "default": {"description": "What went wrong, and its remedy", "content": content[Failure]},
            },
        }

    paths = {
        path: {"post" if path in _BODIES else "get": operation(summary, parameters, _BODIES.get(path), reply)}
        for path, (summary, reply, parameters) in _ROUTES.items()
    }
    for path, method, summary, body, reply in _EDITS:
        described = operation(summary, [_ID] if "{id}" in path else [], body, reply)
        paths.setdefault(path, {})[method] = described | {"security": [{"writeToken": []}]}
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "moocsearch", "version": version("moocsearch")},
        "paths": paths,
        "security": [{}, {"searchKey": []}],
        "components": {"schemas": schemas, "securitySchemes": {"searchKey": bearer, "writeToken": bearer}},
    }
