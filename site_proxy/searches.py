"""A `_search`, `_count` or `_msearch` request to the one that we send in its place."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from typing import Any
from urllib.parse import parse_qs, unquote

import msgspec

from es_plugin.site.clauses import Node, as_list
from es_plugin.site.hiding import hide
from es_plugin.site.profile import Profile
from es_plugin.site.widening import LearnerSearch, recognise, widen
from site_proxy.ranker import Answer
from site_proxy.upstream import Message

#: A larger request is no learner's search, and is streamed through unread.
MAX_BODY = 4 << 20
# Elasticsearch 6 clients may name a type after the index.
_TARGET = re.compile(r"(?:/([^_/?][^/?]*)(?:/(?:_doc|[^_/?][^/?]*))?)?/(_search|_count|_msearch)/?(?:\?(.*))?")
_HANDS_OFF = frozenset(("scroll", "q", "source", "min_score", "search_pipeline", "explain"))
_MAX_TEXTS = 8

#: Decimals keep every number of a request as it was written.
decode = msgspec.json.Decoder(float_hook=Decimal).decode
encode = msgspec.json.Encoder(decimal_format="number").encode


@dataclass(frozen=True)
class Route:
    indices: list[str]
    action: str
    parameters: dict[str, list[str]]


@dataclass(frozen=True)
class Asked:
    """One learner's search in a request."""

    #: Its place among the searches of an `_msearch`.
    position: int
    indices: list[str]
    search: LearnerSearch


@dataclass(frozen=True)
class Recognised:
    """A request with at least one learner's search."""

    message: Message
    where: Route
    #: The index that we read.
    index: str
    #: The header and body of every search, a learner's or not.
    searches: list[tuple[Node, Any]]
    asked: list[Asked]

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(one.search.text for one in self.asked))


@dataclass(frozen=True)
class Change:
    """One widened search of a request."""

    #: Its place among the searches of an `_msearch`.
    position: int
    text: str
    answer: Answer
    shared: tuple[str, ...]


@dataclass(frozen=True)
class Rewritten:
    message: Message
    changes: list[Change]


def route(method: str, target: str) -> Route | None:
    if method not in ("GET", "POST") or not (found := _TARGET.fullmatch(target)):
        return None
    parameters = parse_qs(found[3] or "", keep_blank_values=True)
    return (
        Route(unquote(found[1] or "").split(","), found[2], parameters) if _HANDS_OFF.isdisjoint(parameters) else None
    )


def recognise_request(message: Message, where: Route, profile: Profile, names: Sequence[str]) -> Recognised | None:
    """`names` are those of the index that we read, its own first. None means that the request is to go as it is."""
    if where.action != "_msearch" and set(where.indices).isdisjoint(names):
        return None
    try:
        searches = _searches(message, where) or []
        asked = list(_asked(searches, where, profile, names))
    except RecursionError:
        return None
    request = Recognised(message, where, names[0], searches, asked)
    return request if 0 < len(request.texts) <= _MAX_TEXTS else None


def hide_courses(message: Message, where: Route, profile: Profile, names: Sequence[str], ids: Sequence[str]) -> Message:
    """The request with these courses left out of each learner's search in it."""
    if not ids or not (searches := _searches(message, where)):
        return message
    bodies = []
    for header, body in searches:
        indices = _indices(header, where)
        if not set(indices).isdisjoint(names):
            body = hide(body, ids, None if len(indices) == 1 else names[0], profile) or body
        bodies.append(body)
    if all(body is original for body, (_, original) in zip(bodies, searches, strict=True)):
        return message
    return _with_bodies(message, where, searches, bodies)


def _asked(searches: list[tuple[Node, Any]], where: Route, profile: Profile, names: Sequence[str]) -> Iterator[Asked]:
    for position, (header, body) in enumerate(searches):
        indices = _indices(header, where)
        if not set(indices).isdisjoint(names) and (search := recognise(body, profile)):
            yield Asked(position, indices, search)


def _indices(header: Node, where: Route) -> list[str]:
    named = as_list(header.get("index", header.get("indices")))
    return [name for part in named for name in str(part).split(",")] or where.indices


def rewrite_request(request: Recognised, profile: Profile, answers: Mapping[str, Answer]) -> Rewritten | None:
    """`answers` has one for each text. None means that the request is to go as it is."""
    try:
        return _rewritten(request, profile, answers)
    except RecursionError:
        return None


def _rewritten(request: Recognised, profile: Profile, answers: Mapping[str, Answer]) -> Rewritten | None:
    message, where, searches = request.message, request.where, request.searches
    accepted = message.headers.get("accept", "*/*")
    plain_reply = ("json" in accepted or accepted == "*/*") and not where.parameters.keys() & {"filter_path", "format"}
    changes, bodies = [], [body for _, body in searches]
    for one in request.asked:
        search, answer = one.search, answers[one.search.text]
        if not answer.matched.ids:
            continue
        # An id is unique only within its index, and a course may have been hidden since we read it.
        own_index = [] if one.indices == [request.index] else [{"term": {"_index": request.index}}]
        guards = [profile.course_query(), *own_index]
        scores = where.action != "_count" and _needs_scores(search.body, where)
        if widened := widen(search, answer.matched, guards, profile.site_weight, scores=scores, may_share=plain_reply):
            bodies[one.position] = widened.body
            changes.append(Change(one.position, search.text, answer, widened.shared))
    if not changes:
        return None
    message = _with_bodies(message, where, searches, bodies)
    return Rewritten(message, changes) if int(message.headers["content-length"]) <= MAX_BODY else None


def _with_bodies(message: Message, where: Route, searches: list[tuple[Node, Any]], bodies: list[Any]) -> Message:
    if where.action == "_msearch":
        content = b"".join(
            encode(header) + b"\n" + encode(body) + b"\n" for (header, _), body in zip(searches, bodies, strict=True)
        )
    else:
        content = encode(bodies[0])
    headers = {name: value for name, value in message.headers.items() if name != "content-encoding"}
    return replace(message, headers=headers | {"content-length": str(len(content))}, body=content)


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


def _searches(message: Message, where: Route) -> list[tuple[Node, Any]] | None:
    """The header and body of each."""
    if not isinstance(message.body, bytes) or "json" not in message.headers.get("content-type", "").lower():
        return None
    if not (content := unpacked(message.body, message.headers.get("content-encoding", ""), MAX_BODY)):
        return None
    try:
        if where.action != "_msearch":
            return [({}, decode(content))]
        lines: list[Any] = [decode(line) if line.strip() else {} for line in content.split(b"\n")[:-1]]
    except (msgspec.DecodeError, UnicodeDecodeError, InvalidOperation):
        return None
    well_formed = content.endswith(b"\n") and len(lines) % 2 == 0 and all(isinstance(line, dict) for line in lines)
    return list(zip(lines[::2], lines[1::2], strict=True)) if well_formed else None


def _needs_scores(body: Node, where: Route) -> bool:
    """Only a plain sort by fields is sure to need none."""
    sort = encode([body.get("sort"), where.parameters.get("sort")])
    tracked = body.get("track_scores") or "track_scores" in where.parameters
    return bool(tracked or sort in (b"[null,null]", b"[[],null]") or b"_score" in sort or b"top_hits" in encode(body))
