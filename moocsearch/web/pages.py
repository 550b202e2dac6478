"""The learners' pages."""

from flask import Blueprint, Response

from query_rewriter.live import LiveSearcher
from search_core.settings import Server


def page_routes(live: LiveSearcher, settings: Server) -> Blueprint:
    return Blueprint("pages", __name__)


def error_page(status: int, message: str) -> Response:
    return Response(message, status, content_type="text/plain")
