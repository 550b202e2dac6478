"""The console's pages, exports and forms. One guard stands before all of them."""

import threading

from flask import Blueprint, Response, current_app, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as AnyResponse

from course_ranking.request import MAX_TEXT
from feedback_loop.analytics.history import refresh_table
from feedback_loop.analytics.keeping import Overviews
from feedback_loop.analytics.periods import PERIODS, Period
from feedback_loop.analytics.playground import Playground
from feedback_loop.analytics.tables import SHOWN_ROWS, ReportTable, to_csv
from feedback_loop.analytics.topic_map import SHADES, topic_map
from feedback_loop.analytics.topics import Topic, topic_table, topics_of
from feedback_loop.events.recorder import Recorder
from feedback_loop.reports import read_reports
from http_serving.flask_apps import Fault, check_uncompressed, failure_response, wants_page
from moocsearch.commands.terminal import counted
from moocsearch.web.console import figures
from moocsearch.web.console.access import Access, console_token, root
from promotion.history import kept_manifests
from promotion.switching import roll_back
from search_core.errors import BadRequestError, NotFoundError
from search_service.live import LiveSearcher
from search_service.searcher import Searcher

_USUAL_PERIOD = "7d"
_REPORTS = 365
_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "Content-Security-Policy": "frame-ancestors 'none'"}


def console_routes(live: LiveSearcher, recorder: Recorder) -> Blueprint:
    routes = Blueprint("console", __name__, url_prefix="/console")
    access, searches = Access(console_token()), Playground()
    overviews = Overviews(recorder.log, live.home, live.settings)
    rolling_back = threading.Lock()

    def page(template: str, **values: object) -> str:
        return render_template(
            f"console/{template}.html",
            site_title=live.settings.server.title,
            access=access,
            server_status=live.status,
            figures=figures,
            counted=counted,
            periods=PERIODS.values(),
            **values,
        )

    def topics(searcher: Searcher, demand: dict[str, float]) -> list[Topic]:
        return topics_of(searcher.bundle, searcher.view, demand)

    def table_named(name: str) -> ReportTable:
        if name == "refreshes":
            return refresh_table(read_reports(live.home, _REPORTS))
        seen = overviews.of(_period())
        if name == "topics":
            return topic_table(topics(live.current(), seen.demand))
        if name not in seen.tables:
            raise NotFoundError(f"There is no such table. Choose from {', '.join(seen.tables)}, topics and refreshes.")
        return seen.tables[name]

    @routes.before_request
    def guard() -> None:
        check_uncompressed()
        if (request.endpoint, request.method) != ("console.login", "POST"):
            access.check()

    @routes.after_request
    def add_headers(response: Response) -> Response:
        response.headers.extend(_HEADERS)
        return response

    @routes.errorhandler(Exception)
    def failure(error: Exception) -> Response:
        def render(status: int, fault: Fault) -> Response:
            template = "login" if status == 401 else "error"
            return Response(page(template, message=fault.message, destination=_destination()), status)

        return failure_response(error, render if wants_page() else None)

    @routes.post("/login")
    def login() -> AnyResponse:
        return access.sign_in(request.form.get("token", ""), redirect(_destination(), 303))

    @routes.post("/logout")
    def logout() -> AnyResponse:
        return access.sign_out(redirect(url_for(".overview"), 303))

    @routes.get("/", strict_slashes=False)
    def overview() -> str:
        seen, has_pages = overviews.of(_period()), "pages" in current_app.blueprints
        return page("overview", period=_period(), overview=seen, logging=recorder.enabled, has_pages=has_pages)

    @routes.get("/catalogue")
    def catalogue() -> str:
        seen, searcher = overviews.of(_period()), live.current()
        found = topics(searcher, seen.demand)
        drawn = topic_map(found, searcher.bundle.topics.topic_centres)
        return page("catalogue", period=_period(), overview=seen, topics=topic_table(found), map=drawn, shades=SHADES)

    @routes.get("/refreshes")
    def refreshes() -> str:
        reports, serving = read_reports(live.home, _REPORTS), live.current().bundle.manifest.version
        state, earlier = live.home.state(), kept_manifests(live.home)[2:]
        return page(
            "refreshes", reports=reports, history=refresh_table(reports), state=state, serving=serving, earlier=earlier
        )

    @routes.post("/rollback")
    def rollback() -> AnyResponse:
        if not (expected := request.form.get("expected")):
            raise BadRequestError("Name the bundle to roll back from, in the form field `expected`.")
        with rolling_back:  # a double click's second request then waits, and is not told that the home is busy
            roll_back(live.home, request.form.get("to"), expected=expected)
        return redirect(url_for(".refreshes", left=expected), 303)

    @routes.get("/playground")
    def playground() -> str:
        text = request.args.get("q", "").strip()
        comparison = searches.compare(live.current(), text) if text else None
        return page("playground", text=text, max_text=MAX_TEXT, comparison=comparison)

    @routes.get("/tables/<name>")
    def table(name: str) -> str:
        return page("table", period=_period(), table=table_named(name), limit=SHOWN_ROWS)

    @routes.get("/tables/<name>.csv")
    def export(name: str) -> Response:
        found = table_named(name)
        response = Response(to_csv(found), mimetype="text/csv")
        response.headers.set("Content-Disposition", "attachment", filename=f"moocsearch-{found.name}.csv")
        return response

    @routes.get("/<path:_rest>")
    def unknown(_rest: str) -> str:
        raise NotFoundError("The console has no such page. Choose one from its menu.")

    return routes


def _period() -> Period:
    if not (period := PERIODS.get(request.args.get("period", _USUAL_PERIOD))):
        raise BadRequestError(f"period must be one of {', '.join(PERIODS)}.")
    return period


def _destination() -> str:
    """The page to show after signing in, which is always one of the console's."""
    here = request.script_root + request.full_path.removesuffix("?")
    asked = request.form.get("destination", "") if request.method == "POST" else here
    is_ours = asked.startswith(f"{root()}/") and asked.isprintable() and request.endpoint != "console.unknown"
    return asked if is_ours else url_for(".overview")
