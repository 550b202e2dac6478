"""A cluster's reply to a search, read whole so that it can be checked before the caller gets it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
import urllib3

from es_plugin.site.widening import unshare
from site_proxy.searches import Change, decode, encode, unpacked
from site_proxy.upstream import HOP_BY_HOP

Headers = list[tuple[str, str]]


class _Shards(msgspec.Struct):
    failed: int = 0


class _Outcome(msgspec.Struct):
    error: msgspec.Raw = msgspec.Raw()
    timed_out: bool = False
    shards: _Shards = msgspec.field(name="_shards", default_factory=_Shards)
    responses: list["_Outcome"] = []


@dataclass(frozen=True)
class Reply:
    status: int
    reason: str
    headers: Headers
    content: bytes

    @classmethod
    def read(cls, response: urllib3.BaseHTTPResponse) -> "Reply":
        try:
            return cls(
                response.status, response.reason or "", end_to_end(response), response.read(decode_content=False)
            )
        finally:
            response.release_conn()

    @cached_property
    def plain(self) -> bytes:
        encoding = next((value for name, value in self.headers if name.lower() == "content-encoding"), "")
        return unpacked(self.content, encoding) or b""

    def parts(self) -> list[Any]:
        """The reply to each search, or none if it is not JSON."""
        try:
            whole = decode(self.plain)
        except msgspec.DecodeError:
            return []
        return whole.get("responses", [whole]) if isinstance(whole, dict) else []

    def is_rejection(self, changes: list[Change]) -> bool:
        """Whether the original request might fare better."""
        if self.status >= 300:
            return self.status != 401  # a firewall's 403 or a breaker's 429 may be for the larger body alone
        try:
            outcome = msgspec.json.decode(self.plain, type=_Outcome)
        except msgspec.DecodeError:
            return any(change.shared for change in changes)
        outcomes = [outcome.responses[change.position] for change in changes] if outcome.responses else [outcome]
        return any(one.error or one.timed_out or one.shards.failed for one in outcomes)

    def restored(self, changes: list[Change]) -> "Reply":
        """In the shape that the caller asked for."""
        if self.status >= 300 or not any(change.shared for change in changes):
            return self
        whole = decode(self.plain)
        for change in changes:
            unshare(whole.get("responses", [whole])[change.position], change.shared)
        headers = [pair for pair in self.headers if pair[0].lower() not in ("content-encoding", "content-length")]
        content = encode(whole)
        return replace(self, headers=[*headers, ("Content-Length", str(len(content)))], content=content)


def end_to_end(response: urllib3.BaseHTTPResponse) -> Headers:
    return [(name, value) for name, value in response.headers.iteritems() if name.lower() not in HOP_BY_HOP]
