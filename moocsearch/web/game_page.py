"""The page of the concept game. It holds no concept, since its script gets the cards from the API."""

from flask import Blueprint, Response, request

from feedback_loop.events.recorder import Recorder
from moocsearch.web.rendering import edition
from search_service.concepts import concepts_of
from search_service.live import LiveSearcher


def game_routes(live: LiveSearcher, recorder: Recorder) -> Blueprint:
    routes = Blueprint("game", __name__)

    @routes.get("/game")
    def game() -> Response:
        recorder.check_enabled()
        searcher = live.current()
        concepts, view = concepts_of(searcher), searcher.view
        course = searcher.course(request.args.get("course", ""))
        playable = [other for other in searcher.similar(course.id) if concepts.candidates(view.row(other.id), view)]
        return edition().render("game.html", course=course, playable=playable)

    return routes
