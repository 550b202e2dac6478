"""What every server reports to Prometheus: its process, and the time that it takes to answer."""

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector

#: The key, in a WSGI environment, of the seconds that the request waited for a thread.
WAITED = "moocsearch.waited"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


def server_metrics(name: str, labels: list[str]) -> tuple[CollectorRegistry, Histogram]:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    return registry, Histogram(name, "Time to answer", labels, buckets=_BUCKETS, registry=registry)
