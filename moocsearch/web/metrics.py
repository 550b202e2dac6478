"""Prometheus metrics of a Flask app."""

import time

from flask import Flask, Response, g, request
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


def add_metrics(app: Flask) -> None:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    seconds = Histogram(
        "moocsearch_request_seconds",
        "Time to answer",
        ["route", "status"],
        buckets=_BUCKETS,
        registry=registry,
    )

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
