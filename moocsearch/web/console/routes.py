"""The console's pages, put together. One guard stands before all of them."""

from flask import Blueprint, Response, redirect, request, url_for
from werkzeug.wrappers import Response as AnyResponse

from feedback_loop.events.recorder import Recorder
from http_serving.flask_apps import Fault, check_uncompressed, failure_response, wants_page
from moocsearch.web.console import bundles, experiments, playground, proxy, reports, rules
from moocsearch.web.console.access import root
from moocsearch.web.console.context import Console
from search_core.disk import NO_ROOM
from search_core.errors import MoocsearchError, NotFoundError
from search_service.live import LiveSearcher

_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "Content-Security-Policy": "frame-ancestors 'none'"}


def console_routes(live: LiveSearcher, recorder: Recorder) -> Blueprint:
    console = Console(live, recorder)
    routes, access = console.routes, console.access
    for part in (reports, playground, rules, experiments, bundles, proxy):
        part.add_routes(console)

    @routes.before_request
    def guard() -> None:
        check_uncompressed()
        if request.method != "POST" or request.endpoint not in ("console.login", "console.logout"):
            access.check()

    @routes.after_request
    def add_headers(response: Response) -> Response:
        response.headers.extend(_HEADERS)
        return response

    @routes.errorhandler(Exception)
    def failure(error: Exception) -> Response:
        def render(status: int, fault: Fault) -> Response:
            template = "login" if status == 401 else "error"
            return Response(console.page(template, message=fault.message, destination=_destination()), status)

        if isinstance(error, OSError):
            remedy = "Free some disk space" if error.errno in NO_ROOM else "Let the server's user write to the home"
            error = MoocsearchError(f"The home cannot be used ({error.strerror}). {remedy}, and try again.")
        return failure_response(error, render if wants_page() else None)

    @routes.post("/login")
    def login() -> AnyResponse:
        return access.sign_in(request.form.get("token", ""), redirect(_destination(), 303))

    @routes.post("/logout")
    def logout() -> AnyResponse:
        return access.sign_out(redirect(url_for(".overview"), 303))

    @routes.get("/<path:_rest>")
    def unknown(_rest: str) -> str:
        raise NotFoundError("The console has no such page. Choose one from its menu.")

    return routes


def _destination() -> str:
    """The page to show after signing in, which is always one of the console's."""
    here = request.script_root + request.full_path.removesuffix("?")
    asked = request.form.get("destination", "") if request.method == "POST" else here
    is_ours = asked.startswith(f"{root()}/") and asked.isprintable() and request.endpoint != "console.unknown"
    return asked if is_ours else url_for(".overview")
