"""The route at which learners' actions arrive, from our pages or from any site's."""

from flask import Blueprint, Response, request

from feedback_loop.events.intake import Event, Events
from feedback_loop.events.recorder import Recorder
from http_serving.flask_apps import json_body, json_response
from moocsearch.web.gate import Gate
from moocsearch.web.rate import EventRate
from moocsearch.web.senders import Senders
from moocsearch.web.shapes import Accepted
from search_core.view import CatalogueView


def event_routes(gate: Gate, recorder: Recorder, rate: EventRate, senders: Senders) -> Blueprint:
    routes = Blueprint("events", __name__)

    @routes.post("/api/events")
    def events() -> Response:
        recorder.check_enabled()
        rate.check()
        sent = json_body(Events)
        rate.spend(len(sent))
        view = gate.current().view if gate.grant(request) else None
        # The reply does not tell which were dropped, since that would confirm a guess at an id.
        recorder.accept([event for event in sent if view is None or _is_within(event, view)], senders.of(request))
        return json_response(Accepted(len(sent)))

    @routes.after_request
    def allow_any_site(response: Response) -> Response:
        """Any page could post here without asking, and the reply tells it nothing."""
        response.access_control_allow_origin = "*"
        response.headers["Access-Control-Allow-Headers"] = "Authorization, Content-Type"
        response.headers["Access-Control-Expose-Headers"] = "Retry-After"
        return response

    return routes


def _is_within(event: Event, view: CatalogueView) -> bool:
    """A position with no course and no query id would be joined to anybody's search for the same text."""
    if not (attributes := event.event_attributes):
        return True
    if attributes.object and attributes.object.object_id not in (None, ""):
        return view.find(str(attributes.object.object_id)) is not None
    return bool(event.query_id or not attributes.position)
