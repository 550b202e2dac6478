"""Sends a caller's request to the site's cluster, and to no other host, as the caller wrote it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO
from urllib.parse import urlsplit

import urllib3
from urllib3.util import SKIP_HEADER

from es_plugin.cluster.connection import trust, unreachable
from es_plugin.cluster.credentials import Credentials
from es_plugin.cluster.signing import as_signed
from search_core.errors import EngineUnavailableError

#: These describe one connection, and not the message.
HOP_BY_HOP = frozenset(
    (
        "connection",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "te",
        "trailer",
        "trailers",
        "transfer-encoding",
        "upgrade",
    )
)
_CONNECT_SECONDS = 3.0
_ONLY_IF_SENT = {"user-agent": SKIP_HEADER, "accept-encoding": SKIP_HEADER}


@dataclass(frozen=True)
class Message:
    method: str
    #: The raw path and query.
    target: str
    #: With names in lower case.
    headers: dict[str, str]
    body: bytes | IO[bytes] | None


class Upstream:
    """`identity` replaces the callers' own credentials. The proxy gives one only where it signs for them."""

    def __init__(
        self, urls: Sequence[str], ca_file: str, seconds: float, size: int, identity: Credentials | None = None
    ) -> None:
        self._urls = list(urls)
        self._identity = identity
        self._seconds = seconds
        self._pools = [
            urllib3.connection_from_url(
                url,
                maxsize=size,
                retries=False,
                **({"ssl_context": trust(ca_file)} if url.lower().startswith("https") else {}),
            )
            for url in urls
        ]
        self._prefixes = [urlsplit(url).path for url in urls]
        self.has_prefix = any(self._prefixes)
        self._turn = 0

    def send(self, message: Message, seconds: float | None = None) -> urllib3.BaseHTTPResponse:
        """The reply is unread and undecoded. Only a request that no node received is tried on the next."""
        body, target = message.body, as_signed(message.target) if self._identity else message.target
        if self._identity and body and not isinstance(body, bytes):
            body = body.read()  # the signature covers it
        first, attempt = self._turn, 0
        while True:
            at = (first + attempt) % len(self._pools)
            headers = _ONLY_IF_SENT | message.headers
            if self._identity:
                signed = self._identity.headers(
                    message.method, self._urls[at] + target, body if isinstance(body, bytes) else None
                )
                headers = {
                    name: value for name, value in headers.items() if not name.startswith(("authorization", "x-amz-"))
                } | signed
            try:
                return self._pools[at].urlopen(
                    message.method,
                    self._prefixes[at] + target,
                    body,
                    headers,
                    timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=seconds or self._seconds),
                    redirect=False,
                    assert_same_host=False,
                    preload_content=False,
                    decode_content=False,
                )
            except urllib3.exceptions.HTTPError as error:
                if isinstance(error, urllib3.exceptions.ConnectTimeoutError) and attempt + 1 < len(self._pools):
                    self._turn, attempt = at + 1, attempt + 1
                    continue
                raise EngineUnavailableError(unreachable(self._urls[at], error)) from None
