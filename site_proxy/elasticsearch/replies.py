"""Checks a cluster's reply to a search before the caller gets it."""

from collections.abc import Collection, Mapping

import msgspec

from es_plugin.site.widening import unshare
from site_proxy.messages import Reply, decode, encode
from site_proxy.protocol import Page, Verdict


class _Shards(msgspec.Struct):
    failed: int = 0


class _Outcome(msgspec.Struct):
    error: msgspec.Raw = msgspec.Raw()
    status: int = 500
    timed_out: bool = False
    shards: _Shards = msgspec.field(name="_shards", default_factory=_Shards)
    responses: list["_Outcome"] = []

    @property
    def verdict(self) -> Verdict:
        if self.error:
            return Verdict.of_status(self.status)
        return Verdict.FAILED if self.timed_out or self.shards.failed else Verdict.ANSWERED


class _HitId(msgspec.Struct, gc=False):
    id: str = msgspec.field(name="_id")


class _Total(msgspec.Struct):
    value: int


class _Hits(msgspec.Struct):
    hits: list[_HitId]
    total: _Total | int | None = None


class _Shown(msgspec.Struct):
    hits: _Hits | None = None
    count: int | None = None
    responses: list["_Shown"] = []


def verdict_on(reply: Reply, positions: Collection[int], *, must_be_json: bool) -> Verdict:
    if reply.status >= 300:
        return Verdict.of_status(reply.status)
    try:
        outcome = msgspec.json.decode(reply.plain, type=_Outcome)
    except msgspec.DecodeError:
        return Verdict.REFUSED if must_be_json else Verdict.ANSWERED
    outcomes = [one for position, one in enumerate(outcome.responses) if position in positions] or [outcome]
    verdicts = {one.verdict for one in outcomes}
    return next((worst for worst in (Verdict.REFUSED, Verdict.FAILED) if worst in verdicts), Verdict.ANSWERED)


def restored(reply: Reply, shared: Mapping[int, tuple[str, ...]]) -> Reply:
    """`shared` has the aggregations that widening reshaped, for each position."""
    if reply.status >= 300 or not any(shared.values()):
        return reply
    whole = decode(reply.plain)
    for position, names in shared.items():
        unshare(whole.get("responses", [whole])[position], names)
    return reply.with_content(encode(whole))


def pages_in(reply: Reply, searches: int) -> dict[int, Page]:
    try:
        whole = msgspec.json.decode(reply.plain, type=_Shown)
    except msgspec.DecodeError:
        return {}
    parts, pages = whole.responses or [whole], {}
    for position, part in enumerate(parts if reply.status < 300 and len(parts) == searches else ()):
        if part.hits:
            total = part.hits.total.value if isinstance(part.hits.total, _Total) else part.hits.total
            pages[position] = Page(total or 0, [hit.id for hit in part.hits.hits])
        elif part.count is not None:
            pages[position] = Page(part.count, [])
    return pages
