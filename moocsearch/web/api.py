"""The JSON routes."""

from flask import Blueprint, Response, request

from moocsearch.web.load import is_hurried
from moocsearch.web.openapi import describe_api
from moocsearch.web.parameters import search_request, whole_number
from moocsearch.web.shapes import Courses, Health, Suggestions
from query_rewriter.live import LiveSearcher
from search_core.settings import Server
from search_core.web import json_response


def api_routes(live: LiveSearcher, settings: Server) -> Blueprint:
    routes = Blueprint("api", __name__)

    @routes.get("/api/search")
    def search() -> Response:
        return json_response(live.current().search(search_request(request.args), hurried=is_hurried(settings)))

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

    @routes.get("/api/openapi.json")
    @routes.get("/openapi.json")
    def openapi() -> Response:
        return json_response(describe_api())

    @routes.get("/healthz")
    def health() -> Response:
        searcher = live.current()
        return json_response(Health("ok", searcher.bundle.manifest.version, searcher.size))

    return routes
