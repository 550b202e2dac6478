"""The JSON routes."""

from contextlib import suppress

from flask import Blueprint, Request, Response, request

from feedback_loop.events.recorder import Recorder
from feedback_loop.game import Answer, Game, Player
from http_serving.flask_apps import json_body, json_response
from moocsearch.web.gate import Gate
from moocsearch.web.openapi import check_parameters, describe_api
from moocsearch.web.parameters import api_source, path_request, repeated, search_request, whole_number
from moocsearch.web.rate import EventRate
from moocsearch.web.searching import LearnerSearches
from moocsearch.web.senders import Senders
from moocsearch.web.shapes import Courses, Suggestions
from search_core.errors import NotFoundError
from search_service.concepts import explore
from search_service.paths import plan
from search_service.reply import Reply

_SEARCH = "/api/search"


def api_search(live: Gate, searches: LearnerSearches, asking: Request) -> Reply:
    """It needs none of Flask's contexts or hooks."""
    searcher = live.searcher_for(asking)
    check_parameters(_SEARCH, asking.args)
    return searches.answer(searcher, search_request(asking.args), asking, api_source(asking.args))


def api_routes(
    live: Gate, searches: LearnerSearches, recorder: Recorder, rate: EventRate, senders: Senders
) -> Blueprint:
    routes = Blueprint("api", __name__)
    table = Game(recorder.log)

    def game() -> Game:
        recorder.check_enabled()
        return table

    @routes.get(_SEARCH)
    def search() -> Response:
        return json_response(api_search(live, searches, request))

    @routes.get("/api/suggest")
    def suggest() -> Response:
        found = live.current().suggest(request.args.get("q", ""), whole_number(request.args, "size", 8), _filters())
        return json_response(Suggestions(found))

    @routes.get("/api/courses/<id:course_id>")
    def course(course_id: str) -> Response:
        return json_response(live.current().course(course_id, _filters()))

    @routes.get("/api/courses/<id:course_id>/concepts")
    def concepts(course_id: str) -> Response:
        searcher = live.current()
        with suppress(NotFoundError):  # an id may end so
            return json_response(searcher.course(f"{course_id}/concepts", _filters()))
        return json_response(explore(searcher, course_id, _filters()))

    @routes.post("/api/game/rounds")
    def deal() -> Response:
        return json_response(game().deal(live.current(), json_body(Player), _filters()))

    @routes.post("/api/game/answers")
    def play() -> Response:
        rate.check()
        result = game().play(live.current(), json_body(Answer), senders.of(request))
        rate.spend(1)
        return json_response(result)

    @routes.get("/api/similar/<id:course_id>")
    def similar(course_id: str) -> Response:
        found = live.current().similar(course_id, whole_number(request.args, "size", 6), _filters())
        return json_response(Courses(found))

    @routes.get("/api/path")
    def path() -> Response:
        return json_response(plan(live.current(), path_request(request.args)))

    @routes.get("/api/openapi.json")
    @routes.get("/openapi.json")
    def openapi() -> Response:
        return json_response(describe_api())

    return routes


def _filters() -> tuple[str, ...]:
    return repeated(request.args, "filter")
