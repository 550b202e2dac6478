"""The pages and exports of what learners search for."""

from flask import Response, current_app

from feedback_loop.analytics.history import history_of, history_table
from feedback_loop.analytics.tables import SHOWN_ROWS, ReportTable, to_csv
from feedback_loop.analytics.topic_map import SHADES, topic_map
from feedback_loop.analytics.topics import topic_table, topics_of
from feedback_loop.grades import grade_table, read_grades
from moocsearch.web.console.context import Console, asked_period
from search_core.errors import NotFoundError


def add_routes(console: Console) -> None:
    routes, live = console.routes, console.live

    def table_named(name: str) -> ReportTable:
        if name == "refreshes":
            return history_table(history_of(console.home))
        if name == "grades":
            return grade_table(read_grades(console.home))
        seen, searcher = console.overviews.of(asked_period()), live.current()
        if name == "topics":
            return topic_table(topics_of(searcher.bundle, searcher.view, seen.demand))
        if name not in seen.tables:
            names = ", ".join(seen.tables)
            raise NotFoundError(f"There is no such table. Choose from {names}, topics, grades and refreshes.")
        return seen.tables[name]

    @routes.get("/", strict_slashes=False)
    def overview() -> str:
        period, logging, has_pages = asked_period(), console.recorder.enabled, "pages" in current_app.blueprints
        seen = console.overviews.of(period)
        return console.page("overview", period=period, overview=seen, logging=logging, has_pages=has_pages)

    @routes.get("/catalogue")
    def catalogue() -> str:
        period, searcher = asked_period(), live.current()
        seen = console.overviews.of(period)
        found = topics_of(searcher.bundle, searcher.view, seen.demand)
        drawn, topics = topic_map(found, searcher.bundle.topics.topic_centres), topic_table(found)
        return console.page("catalogue", period=period, overview=seen, topics=topics, map=drawn, shades=SHADES)

    @routes.get("/tables/<name>")
    def table(name: str) -> str:
        return console.page("table", period=asked_period(), table=table_named(name), limit=SHOWN_ROWS)

    @routes.get("/tables/<name>.csv")
    def export(name: str) -> Response:
        found = table_named(name)
        response = Response(to_csv(found), mimetype="text/csv")
        response.headers.set("Content-Disposition", "attachment", filename=f"moocsearch-{found.name}.csv")
        return response
