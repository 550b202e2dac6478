"""The web application: routes, the one error shape, and the headers of every response."""

import logging

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException
from werkzeug.routing import BaseConverter

from moocsearch.web.api import api_routes, json_response
from moocsearch.web.metrics import add_metrics
from moocsearch.web.pages import error_page, page_routes
from moocsearch.web.shapes import Failure, Fault
from query_rewriter.live import LiveSearcher
from search_core.errors import EngineError, MoocsearchError
from search_core.settings import Server

log = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class _CourseId(BaseConverter):
    """A source's own ids may hold anything, even a leading or doubled slash."""

    regex = r"[\s\S]+"
    part_isolating = False


def create_app(live: LiveSearcher, settings: Server) -> Flask:
    app = Flask(__name__)
    app.url_map.merge_slashes = False
    app.url_map.converters["id"] = _CourseId
    add_metrics(app)
    app.register_blueprint(api_routes(live))
    app.register_blueprint(page_routes(live, settings))

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.extend(_HEADERS)
        if settings.allow_origins and request.path.startswith("/api/"):
            response.vary.add("Origin")
            if "*" in settings.allow_origins or request.origin in settings.allow_origins:
                response.access_control_allow_origin = request.origin or "*"
        return response

    @app.errorhandler(Exception)
    def failure(error: Exception) -> Response:
        status, fault = _fault(error)
        wants_page = request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html"
        if wants_page and not request.path.startswith("/api/"):
            return error_page(status, fault.message)
        response = json_response(Failure(fault), status)
        if allowed := getattr(error, "valid_methods", None):
            response.allow.update(allowed)
        return response

    return app


def _fault(error: Exception) -> tuple[int, Fault]:
    if isinstance(error, EngineError):  # its message has the cluster's addresses
        log.error("%s", error)
        return error.status, Fault(error.code, "The search engine is not answering. Try again shortly.")
    if isinstance(error, MoocsearchError):
        return error.status, Fault(error.code, str(error))
    if isinstance(error, HTTPException):
        return error.code or 500, Fault(error.name.lower().replace(" ", "_"), error.description or error.name)
    log.exception("Unexpected fault on %r", request.path)
    return 500, Fault("internal", "Something went wrong on our side. The server's log has the cause.")
