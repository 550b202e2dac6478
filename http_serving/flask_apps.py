"""What our Flask servers share: JSON in and out, the one error shape, tokens and metrics."""

import hmac
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
from flask import Flask, Request, Response, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge, UnsupportedMediaType

from http_serving.metrics import WAITED, server_metrics
from search_core.errors import BadRequestError, EngineError, MoocsearchError, UnauthorizedError

log = logging.getLogger(__name__)
T = TypeVar("T")


class Fault(msgspec.Struct):
    code: str
    message: str


class Failure(msgspec.Struct):
    error: Fault


def engine_failure(status: int, kind: str, reason: str) -> dict[str, object]:
    """The proxy's errors take the engine's shape, which its callers parse."""
    cause = {"type": kind, "reason": reason}
    return {"error": {"root_cause": [cause], **cause}, "status": status}


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, content_type="application/json")


def check_uncompressed() -> None:
    if (request.content_encoding or "identity").lower() != "identity":
        raise UnsupportedMediaType("This server does not unpack a body. Send it plain, with no Content-Encoding.")


def json_body(kind: type[T]) -> T:
    check_uncompressed()
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except RequestEntityTooLarge:
        raise RequestEntityTooLarge(
            f"The body is too large. Keep it to {request.max_content_length:,} bytes."
        ) from None
    except RecursionError:
        raise BadRequestError("The body is nested too deeply. Leave out what this route does not take.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadRequestError(f"The body is not the JSON that this route takes: {str(error)[:200]}.") from None


def wants_page() -> bool:
    return request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html"


def waited(asking: Request = request) -> float:
    """The seconds that the request waited for a thread."""
    return asking.environ.get(WAITED, 0.0)


def check_token(token: str, variable: str) -> None:
    """The request must show the token, as a bearer token or as a password."""
    login = request.authorization
    # werkzeug takes a bearer token that holds "=" for a list of parameters.
    shown = (login and login.password) or request.headers.get("Authorization", "").partition(" ")[2].strip()
    if not token.strip() or not hmac.compare_digest(shown.encode(), token.strip().encode()):
        raise UnauthorizedError(f"The token is missing or wrong. Give the value of the server's {variable}.")


def _fault(error: Exception) -> tuple[int, Fault]:
    if isinstance(error, EngineError):  # its message has the cluster's addresses
        log.error("%s", error)
        return error.status, Fault(error.code, "The search engine is not answering. Try again shortly.")
    if isinstance(error, MoocsearchError):
        return error.status, Fault(error.code, str(error))
    if isinstance(error, HTTPException):
        return error.code or 500, Fault(error.name.lower().replace(" ", "_"), error.description or error.name)
    log.exception("Unexpected fault on %r", request.path)
    return 500, Fault("internal", "Something went wrong on our side. The server's log has the cause.")


def failure_response(error: Exception, render: Callable[[int, Fault], Response] | None = None) -> Response:
    status, fault = _fault(error)
    response = render(status, fault) if render else json_response(Failure(fault), status)
    if allowed := getattr(error, "valid_methods", None):
        response.allow.update(allowed)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if status in (429, 503):
        response.headers["Retry-After"] = str(getattr(error, "retry_after", None) or 1)
    return response


def add_shortcut(
    app: Flask, endpoint: str, answer: Callable[[Request], object], headers: Callable[[Request], Mapping[str, str]]
) -> None:
    """Answers a GET of the endpoint's fixed path in JSON, without Flask's contexts, routing and hooks.

    They take 0.3 ms once a model has run through the processor's caches. A failure still goes through them.
    """
    rule, usual = next(app.url_map.iter_rules(endpoint)), app.wsgi_app

    def direct(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ.get("PATH_INFO") != rule.rule or environ["REQUEST_METHOD"] != "GET":
            return usual(environ, start_response)
        asking = Request(environ)
        asking.url_rule = rule
        try:
            body = msgspec.json.encode(answer(asking))
        except Exception as error:
            with app.request_context(environ):
                return app.finalize_request(app.handle_user_exception(error))(environ, start_response)
        own = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        start_response("200 OK", [*own, *headers(asking).items()])
        del environ["werkzeug.request"]  # a cycle, which would wait for the garbage collector
        return [body]

    app.wsgi_app = direct  # type: ignore[method-assign]


def add_metrics(app: Flask) -> CollectorRegistry:
    """It wraps the WSGI call, since Flask's hooks would take a tenth of a cached search's time."""
    registry, seconds = server_metrics("moocsearch_request_seconds", ["route", "status"])
    labelled, answer = cache(seconds.labels), app.wsgi_app

    def timed(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()

        def start(status: str, *rest: Any) -> Any:
            route = environ["werkzeug.request"].endpoint or "unknown"
            labelled(route, status[:3]).observe(time.perf_counter() - started)
            return start_response(status, *rest)

        return answer(environ, start)

    app.wsgi_app = timed  # type: ignore[method-assign]
    app.add_url_rule(
        "/metrics", "metrics", lambda: Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
    )
    return registry
