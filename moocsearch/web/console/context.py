"""What all of the console's pages share."""

from flask import Blueprint, render_template, request

from feedback_loop.analytics.gaps import MISREAD
from feedback_loop.analytics.keeping import Overviews
from feedback_loop.analytics.periods import PERIODS, Period
from feedback_loop.events.recorder import Recorder
from moocsearch.plurals import counted
from moocsearch.web.console import figures
from moocsearch.web.console.access import Access, console_token
from promotion.runs import read_runs, unresolved_failures
from search_core.errors import BadRequestError
from search_service.live import LiveSearcher

_USUAL_PERIOD = "7d"


class Console:
    def __init__(self, live: LiveSearcher, recorder: Recorder) -> None:
        self.live, self.recorder, self.home = live, recorder, live.home
        self.routes = Blueprint("console", __name__, url_prefix="/console")
        self.access = Access(console_token(), live.home)
        self.overviews = Overviews(recorder.log, live.home, live.settings)

    def page(self, template: str, **values: object) -> str:
        return render_template(
            f"console/{template}.html",
            site_title=self.live.settings.server.title,
            access=self.access,
            server_status=self.live.status,
            failed_runs=lambda: unresolved_failures(read_runs(self.home)),
            figures=figures,
            misread=MISREAD,
            counted=counted,
            periods=PERIODS.values(),
            **values,
        )

    def take_up_changes(self) -> None:
        """Here and now, so that no learner's search has to wait for it."""
        self.live.current()


def asked_period() -> Period:
    if not (period := PERIODS.get(request.args.get("period", _USUAL_PERIOD))):
        raise BadRequestError(f"period must be one of {', '.join(PERIODS)}.")
    return period


def form_field(name: str, meaning: str) -> str:
    if not (value := request.form.get(name, "").strip()):
        raise BadRequestError(f"Give {meaning}, in the form field `{name}`.")
    return value
