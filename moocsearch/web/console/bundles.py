"""The page of refreshes and index runs, and going back to an earlier bundle."""

import threading

from flask import redirect, request, url_for
from werkzeug.wrappers import Response

from feedback_loop.analytics.history import history_of, history_table
from moocsearch.web.console.context import Console, form_field
from promotion.history import kept_manifests
from promotion.switching import roll_back, step_back


def add_routes(console: Console) -> None:
    home, rolling_back = console.home, threading.Lock()

    @console.routes.get("/refreshes")
    def refreshes() -> str:
        entries, serving = history_of(home), console.live.current().bundle.manifest.version
        state = home.state()
        others = [one for one in kept_manifests(home) if one.version not in (state.current, state.older)]
        table = history_table(entries)
        return console.page("refreshes", entries=entries, history=table, state=state, serving=serving, others=others)

    @console.routes.post("/rollback")
    def rollback() -> Response:
        expected, to = form_field("expected", "the bundle to roll back from"), request.form.get("to")
        with rolling_back:  # a double click's second request then waits, and is not told that the home is busy
            if to:
                roll_back(home, to, expected=expected)
            else:
                step_back(home, expected)
        return redirect(url_for(".refreshes", left=expected), 303)
