"""Prometheus metrics of a Flask app."""

import time

from flask import Flask, Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from search_core.metrics import server_metrics


def add_metrics(app: Flask) -> None:
    registry, seconds = server_metrics("moocsearch_request_seconds", ["route", "status"])

    @app.before_request
    def start() -> None:
        g.started = time.perf_counter()

    @app.after_request
    def record(response: Response) -> Response:
        seconds.labels(request.endpoint or "unknown", response.status_code).observe(time.perf_counter() - g.started)
        return response

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
