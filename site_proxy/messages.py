"""A request and a reply, as raw as HTTP gives them."""

import zlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import msgspec

Headers = list[tuple[bytes, bytes]]

#: A larger request is no learner's search, and is streamed through unread.
MAX_BODY = 4 << 20
#: These describe one connection, and not the message.
HOP_BY_HOP = frozenset(
    (
        *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization"),
        *(b"te", b"trailer", b"trailers", b"transfer-encoding", b"upgrade"),
    )
)

#: Decimals keep every number as it was written.
decode = msgspec.json.Decoder(float_hook=Decimal).decode
encode = msgspec.json.Encoder(decimal_format="number").encode


@dataclass(frozen=True)
class Message:
    method: str
    #: The raw path and query.
    target: str
    #: With names in lower case.
    headers: dict[str, str]
    body: bytes | AsyncIterator[bytes] | None

    def json_text(self) -> bytes | None:
        """None for a body that is not labelled as JSON, is packed in a way that we do not know, or is too large."""
        if not isinstance(self.body, bytes) or "json" not in self.headers.get("content-type", "").lower():
            return None
        return unpacked(self.body, self.headers.get("content-encoding", ""), MAX_BODY)

    def with_body(self, content: bytes) -> "Message":
        headers = {name: value for name, value in self.headers.items() if name != "content-encoding"}
        return replace(self, headers=headers | {"content-length": str(len(content))}, body=content)


@dataclass(frozen=True)
class Reply:
    status: int
    #: With names in lower case.
    headers: Headers
    content: bytes

    @classmethod
    def of(cls, status: int, content: bytes, kind: str = "application/json") -> "Reply":
        return cls(status, [(b"content-type", kind.encode())], b"").with_content(content)

    @cached_property
    def plain(self) -> bytes:
        return unpacked(self.content, dict(self.headers).get(b"content-encoding", b"").decode("latin-1")) or b""

    def with_content(self, content: bytes) -> "Reply":
        headers = [pair for pair in self.headers if pair[0] not in (b"content-encoding", b"content-length")]
        return Reply(self.status, [*headers, (b"content-length", b"%d" % len(content))], content)

    def with_header(self, name: str, value: str) -> "Reply":
        return replace(self, headers=[*self.headers, (name.lower().encode(), value.encode())])


def unpacked(content: bytes, encoding: str, limit: int = 0) -> bytes | None:
    """None for an encoding that we do not know, or content that unpacks to more than `limit` bytes."""
    if encoding.lower() in ("", "identity"):
        return content
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        content = unpacker.decompress(content, limit)
    except zlib.error:
        return None
    return content if unpacker.eof and not unpacker.unused_data else None
