"""Sends a caller's request to the site's engine, and to no other host, as the caller wrote it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Self
from urllib.parse import urlsplit

import aiohttp
from yarl import URL

from es_plugin.cluster.connection import trust
from es_plugin.cluster.credentials import Credentials
from es_plugin.cluster.signing import as_signed
from search_core.errors import EngineUnavailableError
from site_proxy.messages import HOP_BY_HOP, Headers, Message, Reply

_CONNECT_SECONDS = 3.0
#: Meilisearch closes an idle connection after 5 seconds, and a request sent at that moment would be lost.
_IDLE_SECONDS = 4.0
#: A cluster may put a long deprecation warning in one header.
_MAX_HEADER = 64 << 10
_ONLY_IF_SENT = ("User-Agent", "Accept", "Accept-Encoding", "Content-Type")
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


class Upstream:
    """Use it with `async with`. `identity` replaces the callers' own credentials, where the proxy signs for them.

    Its errors never name a request's path, which may hold a key.
    """

    def __init__(self, urls: Sequence[str], ca_file: str, seconds: float, identity: Credentials | None = None) -> None:
        self._urls = list(urls)
        self._identity = identity
        self._timeout = aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=seconds)
        self._trust = trust(ca_file) if any(url.lower().startswith("https") for url in urls) else True
        self.has_prefix = any(urlsplit(url).path for url in urls)
        self._turn = 0

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            # With a limit, stalled requests would hold up the others. The server limits them all.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=self._trust),
            timeout=self._timeout,
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=_ONLY_IF_SENT,
            auto_decompress=False,
            max_field_size=_MAX_HEADER,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def fetch(self, message: Message) -> Reply:
        async with self.exchange(message) as response:
            return Reply(response.status, end_to_end(response), await response.read())

    @asynccontextmanager
    async def exchange(self, message: Message) -> AsyncIterator[aiohttp.ClientResponse]:
        """The reply is unread and undecoded. To leave early closes the connection, which tells the engine to stop."""
        try:
            async with await self._send(message) as response:
                yield response
        except aiohttp.ClientError as error:
            raise EngineUnavailableError(_complaint(self._urls[self._turn], error)) from None

    async def _send(self, message: Message) -> aiohttp.ClientResponse:
        """Only a request that no node received is tried on the next."""
        if self._identity and isinstance(message.body, AsyncIterator):  # a signature covers the whole body
            message = replace(message, body=b"".join([part async for part in message.body]))
        first, count = self._turn, len(self._urls)
        for attempt in range(count - 1):
            try:
                return await self._send_to((first + attempt) % count, message)
            except _NOT_CONNECTED:
                self._turn = (first + attempt + 1) % count
        return await self._send_to((first - 1) % count, message)

    async def _send_to(self, node: int, message: Message) -> aiohttp.ClientResponse:
        url, headers = self._urls[node] + message.target, message.headers
        if self._identity:
            url, body = as_signed(url), message.body if isinstance(message.body, bytes) else None
            signed = await asyncio.to_thread(self._identity.headers, message.method, url, body)  # it may renew a key
            headers = {name: headers[name] for name in headers if not name.startswith(("authorization", "x-amz-"))}
            headers |= signed
        return await self._session.request(
            message.method, URL(url, encoded=True), data=message.body, headers=headers, allow_redirects=False
        )


def end_to_end(response: aiohttp.ClientResponse) -> Headers:
    lowered = ((name.lower(), value) for name, value in response.raw_headers)
    return [(name, value) for name, value in lowered if name not in HOP_BY_HOP]


def _complaint(node: str, error: aiohttp.ClientError) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"The certificate of {node} is not trusted. Set site.ca_file, and use a host name that it covers."
    if isinstance(error, aiohttp.SocketTimeoutError):
        return f"{node} did not answer in time. Check its health."
    if isinstance(error, _NOT_CONNECTED) and not isinstance(error, aiohttp.ClientSSLError):
        return f"Cannot reach {node}. Check the URL, and that the engine is running."
    return f"{node} broke off the connection. Check that it is running, and whether it takes http or https."
