"""The page of a learning path."""

from flask import Blueprint, Response, request

from moocsearch.web import path_view
from moocsearch.web.parameters import path_request
from moocsearch.web.path_graph import lay_out
from moocsearch.web.rendering import edition
from search_core.errors import BundleError, NotFoundError
from search_service.live import LiveSearcher
from search_service.paths import plan


def path_routes(live: LiveSearcher) -> Blueprint:
    routes = Blueprint("paths", __name__)

    @routes.get("/path")
    def path() -> Response:
        searcher = live.current()
        if searcher.planner is None:
            is_early = bool(searcher.bundle.manifest.pending)
            return edition().render("path_unavailable.html", BundleError.status, is_early=is_early)
        if not request.args.get("target") and not request.args.get("goal", "").strip():
            return edition().render("path_start.html")
        asked = path_view.tidied(path_request(request.args), searcher)
        choices = {
            "asked": asked,
            "completed": path_view.completed_titles(asked, searcher),
            "filters": path_view.filter_choices(asked, searcher),
        }
        try:
            found = plan(searcher, asked)
        except NotFoundError:
            if asked.target:
                raise
            return edition().render("path_plan.html", **choices)
        stops, grid = path_view.stops(found, searcher), path_view.coverage(found)
        readers = {number: stop.readers for number, stop in stops.items()}
        # Text in one drawing scaled down to a phone would be too small, so the style sheet picks one of two.
        graphs = {
            "wide": lay_out(readers, abreast=4, box_width=164),
            "narrow": lay_out(readers, abreast=2, box_width=144),
        }
        return edition().render(
            "path_plan.html",
            path=found,
            stops=stops,
            coverage=grid,
            gaps=path_view.gaps(grid),
            graphs=graphs,
            **choices,
        )

    return routes
