"""The proxy as an ASGI application. It uses no framework, which would decode and normalise what must stay raw."""

import asyncio
import base64
import hmac
import logging
import time
from urllib.parse import unquote

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from http_serving.connections import Receive, Scope, Send
from http_serving.metrics import server_metrics
from search_core.errors import EngineError
from search_service.status import Status, StatusMetrics
from site_proxy.caller import Caller
from site_proxy.gateway import Gateway
from site_proxy.messages import MAX_BODY, Message, Reply
from site_proxy.upstream import end_to_end

log = logging.getLogger(__name__)

_OWN = "/_moocsearch/"
#: A body this small goes out in one piece, and can be sent again if a kept connection turns out to be closed.
_SMALL_BODY = 64 << 10


class ProxyApp:
    """With a `token`, every caller must show it, as a bearer token or as a password."""

    def __init__(self, gateway: Gateway, token: str = "") -> None:
        self._gateway = gateway
        self._token = token.encode()
        self._status: Status | None = None
        self._registry, self._seconds = server_metrics("moocsearch_proxy_seconds", ["outcome"])
        self._registry.register(StatusMetrics(lambda: self._status))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, outcome, presence = time.perf_counter(), "abandoned", asyncio.timeout(None)
        caller = Caller(scope, receive, send, presence)
        try:
            async with presence:
                outcome = await self._answer(scope["method"], caller)
        except TimeoutError:
            if not presence.expired():
                raise
        except EngineError as error:
            log.error("%s", error)
            outcome = "unreachable"
            if not caller.has_reply:  # or else the server breaks the connection, so half a reply is seen as such
                await caller.reply(self._error(502, "upstream_unavailable", "The search engine is not answering."))
        finally:
            caller.close()
            self._seconds.labels(outcome).observe(time.perf_counter() - started)

    async def _answer(self, method: str, caller: Caller) -> str:
        if own := await self._own_reply(caller):
            await caller.reply(own)
            return "own" if own.status == 200 else "refused"
        outcome, is_search = "passed", self._gateway.protocol.may_be_search(method, caller.target)
        result: Reply | Message = await caller.message(MAX_BODY if is_search else _SMALL_BODY)
        if is_search and isinstance(result, Message) and isinstance(result.body, bytes):
            outcome, result = await self._gateway.search(result)
        await (caller.reply(result) if isinstance(result, Reply) else self._forward(result, caller))
        return outcome

    async def _forward(self, message: Message, caller: Caller) -> None:
        async with self._gateway.upstream.exchange(message) as response:
            await caller.start_reply(response.status, end_to_end(response))
            while True:
                part = await response.content.readany()
                await caller.send_part(part, is_last=(is_last := response.content.at_eof()))
                if is_last:
                    return

    async def _own_reply(self, caller: Caller) -> Reply | None:
        path = caller.target.partition("?")[0]
        if not path.startswith("/") or (self._gateway.upstream.has_prefix and ".." in unquote(path).split("/")):
            return self._error(400, "illegal_argument_exception", "The request must name a path on the engine.")
        if path == f"{_OWN}healthz":
            return await self._health()
        if self._token and not self._is_known(caller.headers().get("authorization", "")):
            refusal = self._error(401, "security_exception", "The proxy's token is missing or wrong.")
            return refusal.with_header("WWW-Authenticate", 'Basic realm="moocsearch"')
        if path == f"{_OWN}metrics":
            self._status = await self._gateway.catalogue.status()
            return Reply.of(200, generate_latest(self._registry), CONTENT_TYPE_LATEST)
        return None

    async def _health(self) -> Reply:
        status = await self._gateway.catalogue.status()
        health: dict[str, object] = {
            "status": status.word if status and not status.pending else "passing",
            "mode": self._gateway.mode,
            "bundle": status and status.bundle,
        }
        if status and status.warnings:
            health["warnings"] = status.warnings
        return Reply.of(200, msgspec.json.encode(health))

    def _is_known(self, authorization: str) -> bool:
        scheme, _, value = authorization.partition(" ")
        try:
            shown = base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode()
        except ValueError:
            return False
        return hmac.compare_digest(shown, self._token)

    def _error(self, status: int, kind: str, reason: str) -> Reply:
        return Reply.of(status, msgspec.json.encode(self._gateway.protocol.failure(status, kind, reason)))
