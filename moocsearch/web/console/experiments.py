"""The page on which an operator starts an experiment, follows it, and stops or adopts it."""

from flask import redirect, request, url_for
from msgspec.structs import replace
from werkzeug.wrappers import Response

from feedback_loop.experiments import control
from moocsearch.web.console.context import Console, form_field
from moocsearch.web.console.rule_form import rule_of
from promotion.history import kept_manifests
from search_core.errors import EngineError, StoreError
from search_core.experiment import Change, Result, parse_settings, read_experiments


def add_routes(console: Console) -> None:
    routes, home, live, log = console.routes, console.home, console.live, console.recorder.log

    def to_the_page() -> Response:
        console.take_up_changes()
        return redirect(url_for(".experiments"), 303)

    @routes.get("/experiments")
    def experiments() -> str:
        try:
            latest, unjudged = control.review(home, log), False
        except (StoreError, EngineError):  # it must still be possible to stop it
            latest, unjudged = replace(read_experiments(home)[-1], result=Result()), True
        console.take_up_changes()
        return console.page(
            "experiments",
            latest=latest,
            unjudged=unjudged,
            earlier=read_experiments(home)[-2::-1],
            fault=live.experiment_fault,
            bundles=kept_manifests(home)[1:],
            ranking=live.settings.ranking,
        )

    @routes.post("/experiments")
    def start_experiment() -> Response:
        settings = parse_settings(filter(str.strip, request.form.get("settings", "").splitlines()))
        added = (rule_of(request.form),) if "action" in request.form else ()
        control.start(home, Change(settings, added, bundle=request.form.get("bundle") or None))
        return to_the_page()

    @routes.post("/experiments/stop")
    def stop_experiment() -> Response:
        control.stop(home, log, form_field("expected", "the experiment's id"))
        return to_the_page()

    @routes.post("/experiments/adopt")
    def adopt_experiment() -> Response:
        control.adopt(home, log, form_field("expected", "the experiment's id"))
        return to_the_page()
