"""The route at which learners' actions arrive, from our pages or from any site's."""

from flask import Blueprint, Response

from feedback_loop.events.intake import Events
from feedback_loop.events.recorder import Recorder
from http_serving.flask_apps import json_body, json_response
from moocsearch.web.rate import EventRate
from moocsearch.web.shapes import Accepted


def event_routes(recorder: Recorder, rate: EventRate) -> Blueprint:
    routes = Blueprint("events", __name__)

    @routes.post("/api/events")
    def events() -> Response:
        recorder.check_enabled()
        rate.check()
        sent = json_body(Events)
        rate.spend(len(sent))
        recorder.accept(sent)
        return json_response(Accepted(len(sent)))

    @routes.after_request
    def allow_any_site(response: Response) -> Response:
        """Any page could post here without asking, and the reply tells it nothing."""
        response.access_control_allow_origin = "*"
        response.headers["Access-Control-Allow-Headers"] = "Content-Type"
        response.headers["Access-Control-Expose-Headers"] = "Retry-After"
        return response

    return routes
