"""The record of each learner's search in a request, with what the cluster's reply showed for it."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter

import msgspec

from course_ranking.request import MAX_TEXT
from search_core.events import SearchRecord
from site_proxy.ranker import Answer
from site_proxy.replies import Reply
from site_proxy.searches import Asked, Recognised

#: Some sites fetch a thousand hits to show ten.
_MAX_IDS = 100


class _Hit(msgspec.Struct, gc=False):
    id: str = msgspec.field(name="_id")


class _Total(msgspec.Struct):
    value: int


class _Hits(msgspec.Struct):
    hits: list[_Hit]
    total: _Total | int | None = None


class _Shown(msgspec.Struct):
    hits: _Hits | None = None
    responses: list["_Shown"] = []


_decode = msgspec.json.Decoder(_Shown).decode


@dataclass
class Trace:
    """What has become of one request so far."""

    bundle: str
    query_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    started: float = field(default_factory=perf_counter)
    cluster_seconds: float = 0
    answers: dict[str, Answer] = field(default_factory=dict)
    #: The positions of the searches that the cluster answered in our form.
    widened: frozenset[int] = frozenset()
    #: Why the site's own request was sent in place of ours.
    failure: str | None = None


def to_log(request: Recognised, trace: Trace) -> list[Asked]:
    """The searches that ask for hits, less those that we left alone although we had courses for them."""
    return [
        one
        for one in request.asked
        if request.where.action != "_count" and _paging(request, one, "size") != "0"
        if trace.failure or one.position in trace.widened or not trace.answers[one.search.text].matched.ids
    ]


def search_records(request: Recognised, trace: Trace, reply: Reply) -> Iterator[SearchRecord]:
    """The first has the trace's id. A reply that is an error, is not JSON or leaves out the ids gives none."""
    if reply.status >= 300 or not (searches := to_log(request, trace)):
        return
    try:
        whole = _decode(reply.plain)
    except msgspec.DecodeError:
        return
    if len(parts := whole.responses or [whole]) != len(request.searches):
        return
    seconds = {"total": perf_counter() - trace.started, "cluster": trace.cluster_seconds}
    query_id = trace.query_id
    for one in searches:
        if (shown := parts[one.position].hits) is None:
            continue
        text, start = one.search.text[:MAX_TEXT], max(0, int(_paging(request, one, "from") or 0))
        answer = None if trace.failure else trace.answers[one.search.text]
        corrected = answer.matched.corrected if answer else None
        total = shown.total.value if isinstance(shown.total, _Total) else shown.total or 0
        yield SearchRecord.of_now(
            query_id,
            text,
            [hit.id for hit in shown.hits[:_MAX_IDS]],
            corrected=corrected,
            # A site may ask the cluster not to count.
            total=max(total, start + len(shown.hits) if shown.hits else 0),
            start=start,
            source="proxy",
            bundle=trace.bundle,
            degraded=answer.degraded if answer else (f"proxy_{trace.failure}",),
            milliseconds={name: round(taken * 1000, 2) for name, taken in seconds.items()},
        )
        query_id = str(uuid.uuid4())


def _paging(request: Recognised, asked: Asked, name: str) -> str:
    """The URL overrides the body, as it does in the cluster."""
    return str(request.where.parameters.get(name, [asked.search.body.get(name, "")])[-1])
