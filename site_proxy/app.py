"""The proxy as a WSGI application. It uses no framework, which would decode and normalise what must stay raw."""

import base64
import hmac
import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
import urllib3
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from http_serving.flask_apps import engine_failure
from http_serving.metrics import server_metrics
from search_core.errors import EngineError
from search_service.status import StatusMetrics
from site_proxy.gateway import HEADER, Gateway
from site_proxy.replies import Headers, Reply, end_to_end
from site_proxy.searches import MAX_BODY, route
from site_proxy.upstream import HOP_BY_HOP, Message, Upstream

log = logging.getLogger(__name__)

_OWN = "/_moocsearch/"
_CHUNK = 1 << 16
_NOT_FORWARDED = HOP_BY_HOP | {"host", "expect"}
_FELL_BACK = ("late", "rejected", "fault")


class ProxyApp:
    """With a `token`, every caller must show it, as a bearer token or as a password."""

    def __init__(self, gateway: Gateway, upstream: Upstream, token: str = "") -> None:
        self._gateway = gateway
        self._upstream = upstream
        self._token = token.encode()
        self._registry, self._seconds = server_metrics("moocsearch_proxy_seconds", ["outcome"])
        self._registry.register(StatusMetrics(gateway.status))

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started, message = time.perf_counter(), _message(environ)
        try:
            outcome, reply = self._answer(message)
        except (EngineError, urllib3.exceptions.HTTPError) as error:
            log.error("%s", error)
            outcome, reply = "unreachable", _error(502, "upstream_unavailable", "The cluster is not answering.")
        self._seconds.labels(outcome).observe(time.perf_counter() - started)
        label = [(HEADER, f"applied=none; reason={outcome}")] if outcome in _FELL_BACK else []
        if isinstance(reply, Reply):
            start_response(f"{reply.status} {reply.reason}", reply.headers + label)
            return [] if message.method == "HEAD" else [reply.content]
        start_response(f"{reply.status} {reply.reason}", end_to_end(reply) + label)
        return _streamed(reply)

    def _answer(self, message: Message) -> tuple[str, Reply | urllib3.BaseHTTPResponse]:
        path = message.target.partition("?")[0]
        if not path.startswith("/") or (self._upstream.has_prefix and ".." in unquote(path).split("/")):
            return "refused", _error(400, "illegal_argument_exception", "The request must name a path on the cluster.")
        if path == f"{_OWN}healthz":
            status = self._gateway.status()
            health: dict[str, object] = {
                "status": status.word if status else "passing",
                "mode": self._gateway.mode,
                "bundle": status and status.bundle,
            }
            if status and status.warnings:
                health["warnings"] = status.warnings
            return "own", _reply(200, msgspec.json.encode(health))
        if self._token and not self._is_known(message.headers.get("authorization", "")):
            refusal = _error(401, "security_exception", "The proxy's token is missing or wrong.")
            return "refused", replace(
                refusal, headers=[*refusal.headers, ("WWW-Authenticate", 'Basic realm="moocsearch"')]
            )
        if path == f"{_OWN}metrics":
            return "own", _reply(200, generate_latest(self._registry), CONTENT_TYPE_LATEST)
        outcome = "passed"
        if (
            message.body
            and int(message.headers["content-length"]) <= MAX_BODY
            and (where := route(message.method, message.target))
        ):
            message = replace(message, body=message.body if isinstance(message.body, bytes) else message.body.read())
            message = self._gateway.without_hidden(message, where)
            outcome, reply = self._gateway.search(message, where)
            if reply:
                return outcome, reply
        return outcome, self._upstream.send(message)

    def _is_known(self, authorization: str) -> bool:
        scheme, _, value = authorization.partition(" ")
        try:
            shown = base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode("latin-1")
        except ValueError:
            return False
        return hmac.compare_digest(shown, self._token)


def _message(environ: WSGIEnvironment) -> Message:
    named = (
        (key.removeprefix("HTTP_"), value) for key, value in environ.items() if key.startswith(("HTTP_", "CONTENT_"))
    )
    headers = {key.replace("_", "-").lower(): value for key, value in named}
    private = _NOT_FORWARDED.union(map(str.strip, headers.get("connection", "").lower().split(","))) - {
        "content-length"
    }
    length = int(headers.get("content-length") or 0)
    # A small body goes out in one packet with its headers. A large one is never held in memory.
    body = None if not length else environ["wsgi.input"].read() if length <= _CHUNK else environ["wsgi.input"]
    forwarded = {name: value for name, value in headers.items() if name not in private}
    return Message(environ["REQUEST_METHOD"], environ["REQUEST_URI"], forwarded, body)


def _streamed(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    try:
        while chunk := response.read1(_CHUNK, decode_content=False):
            yield chunk
    finally:
        if not response.closed:  # the caller left, and what is unread would be taken for the next reply
            response.close()
        response.release_conn()


def _reply(status: int, content: bytes, kind: str = "application/json") -> Reply:
    headers: Headers = [("Content-Type", kind), ("Content-Length", str(len(content)))]
    return Reply(status, HTTPStatus(status).phrase, headers, content)


def _error(status: int, kind: str, reason: str) -> Reply:
    return _reply(status, msgspec.json.encode(engine_failure(status, kind, reason)))
