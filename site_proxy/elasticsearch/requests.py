"""Reads and writes the searches in a `_search`, `_count` or `_msearch` request."""

import re
from dataclasses import dataclass
from decimal import InvalidOperation
from typing import Any
from urllib.parse import parse_qs, unquote

import msgspec

from es_plugin.site.clauses import Node, NotPlainSearchError, as_list
from site_proxy.messages import Message, decode, encode

# Elasticsearch 6 clients may name a type after the index.
_TARGET = re.compile(r"(?:/([^_/?][^/?]*)(?:/(?:_doc|[^_/?][^/?]*))?)?/(_search|_count|_msearch)/?(?:\?(.*))?")
_HANDS_OFF = frozenset(("scroll", "q", "source", "min_score", "search_pipeline", "explain"))


@dataclass(frozen=True)
class ClusterSearch:
    #: Its line in an `_msearch`, and else empty.
    header: Node
    body: Any
    indices: list[str]


@dataclass(frozen=True)
class Envelope:
    message: Message
    action: str
    parameters: dict[str, list[str]]
    searches: list[ClusterSearch]

    def with_bodies(self, bodies: list[Any]) -> Message:
        if self.action != "_msearch":
            return self.message.with_body(encode(bodies[0]))
        lines = [line for search, body in zip(self.searches, bodies, strict=True) for line in (search.header, body)]
        return self.message.with_body(b"".join(encode(line) + b"\n" for line in lines))

    def paging(self, body: Node, name: str, default: int) -> int:
        """The URL overrides the body, as it does in the cluster."""
        written = str(self.parameters.get(name, [body.get(name)])[-1])
        return int(written) if re.fullmatch(r"[0-9]{1,9}", written) else default

    def needs_scores(self, body: Node) -> bool:
        """Only a count, or a plain sort by fields, is sure to need none."""
        if self.action == "_count":
            return False
        sort = encode([body.get("sort"), self.parameters.get("sort")])
        is_unsorted = sort in (b"[null,null]", b"[[],null]")
        is_tracked = body.get("track_scores") or "track_scores" in self.parameters
        return bool(is_tracked or is_unsorted or b"_score" in sort or b"top_hits" in encode(body))

    @property
    def wants_whole_json(self) -> bool:
        accepted = self.message.headers.get("accept", "*/*")
        return ("json" in accepted or accepted == "*/*") and not self.parameters.keys() & {"filter_path", "format"}


def may_be_search(method: str, target: str) -> bool:
    return method in ("GET", "POST") and _TARGET.fullmatch(target) is not None


def open_envelope(message: Message) -> Envelope:
    if not (found := _TARGET.fullmatch(message.target)):
        raise NotPlainSearchError("It is not a search.")
    named, action, parameters = found[1] or "", found[2], parse_qs(found[3] or "", keep_blank_values=True)
    if special := _HANDS_OFF.intersection(parameters):
        raise NotPlainSearchError(f"Its URL has the parameter `{min(special)}`.")
    searches = []
    for header, body in _headers_and_bodies(message.json_text() or b"", action):
        own = [name for part in as_list(header.get("index", header.get("indices"))) for name in str(part).split(",")]
        searches.append(ClusterSearch(header, body, own or unquote(named).split(",")))
    return Envelope(message, action, parameters, searches)


def _headers_and_bodies(content: bytes, action: str) -> list[tuple[Node, Any]]:
    try:
        if action != "_msearch":
            return [({}, decode(content))]
        lines: list[Any] = [decode(line) if line.strip() else {} for line in content.split(b"\n")[:-1]]
    except (msgspec.DecodeError, UnicodeDecodeError, InvalidOperation):
        raise NotPlainSearchError("Its body is not JSON, or is too large.") from None
    if not content.endswith(b"\n") or len(lines) % 2 or not all(isinstance(line, dict) for line in lines):
        raise NotPlainSearchError("Its body is not pairs of lines, each a JSON object.")
    return list(zip(lines[::2], lines[1::2], strict=True))
