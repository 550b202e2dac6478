"""The routes that change courses. Without the write token they are closed."""

import os
from functools import cache
from typing import TYPE_CHECKING, Any

from flask import Blueprint, Response

from http_serving.flask_apps import check_token, json_body, json_response
from moocsearch.installation import is_serving_only
from moocsearch.library import open_editor
from search_core.edits.outcome import Batch, Outcomes
from search_service.live import LiveSearcher

if TYPE_CHECKING:
    from indexer.edits.editor import Editor

TOKEN_VARIABLE = "MOOCSEARCH_WRITE_TOKEN"


def edit_routes(live: LiveSearcher) -> Blueprint:
    routes = Blueprint("edits", __name__)
    opened = cache(lambda: open_editor(live))
    if live.is_warm and os.environ.get(TOKEN_VARIABLE) and not is_serving_only():
        opened().warm()

    def editor() -> "Editor":
        check_token(os.environ.get(TOKEN_VARIABLE, ""), TOKEN_VARIABLE)
        return opened()

    @routes.put("/api/courses/<id:course_id>")
    def put(course_id: str) -> Response:
        return json_response(editor().put(course_id, json_body(dict[str, Any])))

    @routes.delete("/api/courses/<id:course_id>")
    def delete(course_id: str) -> Response:
        return json_response(editor().delete(course_id))

    @routes.post("/api/courses")
    def edit() -> Response:
        allowed, batch = editor(), json_body(Batch)
        return json_response(Outcomes(allowed.edit(batch.put, list(map(str, batch.delete)))))

    return routes
