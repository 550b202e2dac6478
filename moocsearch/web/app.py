"""The web application: its routes, its errors, and the headers of every response."""

from functools import partial

from flask import Flask, Request, Response, request
from werkzeug.routing import BaseConverter

from feedback_loop.events.recorder import Recorder
from http_serving.flask_apps import add_metrics, add_shortcut, failure_response, json_response, wants_page
from moocsearch.web.api import api_routes, api_search
from moocsearch.web.console.routes import console_routes
from moocsearch.web.editing import edit_routes
from moocsearch.web.events import event_routes
from moocsearch.web.game_page import game_routes
from moocsearch.web.gate import Gate, cache_headers
from moocsearch.web.openapi import check_parameters
from moocsearch.web.pages import error_page, page_routes
from moocsearch.web.path_page import path_routes
from moocsearch.web.rate import EventRate
from moocsearch.web.rendering import add_editions
from moocsearch.web.searching import LearnerSearches
from moocsearch.web.senders import Senders
from moocsearch.web.shapes import Health
from search_core.settings import Server
from search_service.live import LiveSearcher
from search_service.public import PublicSearcher
from search_service.status import StatusMetrics

#: Room for the largest batch of events.
MAX_BODY = 4 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class _CourseId(BaseConverter):
    """A source's own ids may hold anything, even a leading or doubled slash."""

    regex = r"[\s\S]+"
    part_isolating = False


def create_app(live: LiveSearcher, recorder: Recorder, *, public: bool = True) -> Flask:
    """An app that is not `public` shows no course to anyone without the console's token."""
    app, settings = Flask(__name__), live.settings.server
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY
    app.url_map.merge_slashes = False
    app.url_map.converters["id"] = _CourseId
    rate, senders = EventRate(live.settings.events), Senders(recorder.log, live.settings.events)
    shown = Gate(PublicSearcher(live) if public else live)
    shown.guard(app)
    app.register_blueprint(event_routes(shown, recorder, rate, senders))
    app.register_blueprint(console_routes(live, recorder))
    app.register_blueprint(edit_routes(live))
    if public:
        searches = LearnerSearches(settings, recorder, senders)
        app.register_blueprint(api_routes(shown, searches, recorder, rate, senders))
        app.register_blueprint(page_routes(shown, searches, recorder))
        app.register_blueprint(path_routes(shown))
        app.register_blueprint(game_routes(shown, recorder))
        add_editions(app, live.home, settings)
        search = partial(api_search, shown, searches)
        add_shortcut(app, "api.search", search, lambda asking: _HEADERS | _varying_headers(asking, settings))
    add_metrics(app).register(StatusMetrics(live.status))  # last, so that it times the shortcut too

    @app.get("/healthz")
    def health() -> Response:
        status = live.status()
        courses = shown.count(status.courses)
        return json_response(Health(status.word, status.bundle, courses, status.warnings, [*status.pending]))

    @app.before_request
    def refuse_unknown_parameters() -> None:
        if request.blueprint == "edits":
            check_parameters("", request.args)
        elif request.blueprint in ("api", "events") and request.url_rule:
            check_parameters(request.url_rule.rule, request.args)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.extend(_HEADERS)
        varying = _varying_headers(request, settings)
        if vary := varying.pop("Vary", ""):
            response.vary.update(vary.split(", "))
        for name, value in varying.items():
            response.headers.setdefault(name, value)
        return response

    @app.errorhandler(Exception)
    def failure(error: Exception) -> Response:
        return failure_response(
            error, error_page if public and wants_page() and not request.path.startswith("/api/") else None
        )

    return app


def _varying_headers(asking: Request, settings: Server) -> dict[str, str]:
    caching, cross_origin = cache_headers(asking), _cross_origin_headers(asking, settings)
    both = {"Vary": f"Origin, {caching['Vary']}"} if caching and cross_origin else {}
    return caching | cross_origin | both


def _cross_origin_headers(asking: Request, settings: Server) -> dict[str, str]:
    if asking.path == "/static/instantsearch.js":  # a browser loads a module from another origin only with this
        return {"Access-Control-Allow-Origin": "*"}
    if not settings.allow_origins or not asking.path.startswith("/api/"):
        return {}
    if "*" not in settings.allow_origins and asking.origin not in settings.allow_origins:
        return {"Vary": "Origin"}
    return {
        "Vary": "Origin",
        "Access-Control-Allow-Origin": asking.origin or "*",
        "Access-Control-Allow-Headers": "Authorization, Content-Type",
    }
