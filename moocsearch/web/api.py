"""The JSON routes."""

from flask import Blueprint, Response, request

from feedback_loop.events.recorder import Recorder
from moocsearch.web.openapi import describe_api
from moocsearch.web.parameters import path_request, search_request, whole_number
from moocsearch.web.searching import answer
from moocsearch.web.shapes import Courses, Suggestions
from query_rewriter.live import LiveSearcher
from query_rewriter.paths import plan
from search_core.settings import Server
from search_core.web import json_response


def api_routes(live: LiveSearcher, settings: Server, recorder: Recorder) -> Blueprint:
    routes = Blueprint("api", __name__)

    @routes.get("/api/search")
    def search() -> Response:
        return json_response(answer(live.current(), search_request(request.args), "api", settings, recorder))

    @routes.get("/api/suggest")
    def suggest() -> Response:
        found = live.current().suggest(request.args.get("q", ""), whole_number(request.args, "size", 8))
        return json_response(Suggestions(found))

    @routes.get("/api/courses/<id:course_id>")
    def course(course_id: str) -> Response:
        return json_response(live.current().course(course_id))

    @routes.get("/api/similar/<id:course_id>")
    def similar(course_id: str) -> Response:
        return json_response(Courses(live.current().similar(course_id, whole_number(request.args, "size", 6))))

    @routes.get("/api/path")
    def path() -> Response:
        return json_response(plan(live.current(), path_request(request.args)))

    @routes.get("/api/openapi.json")
    @routes.get("/openapi.json")
    def openapi() -> Response:
        return json_response(describe_api())

    return routes
