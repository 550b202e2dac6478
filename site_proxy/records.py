"""The record of each learner's search in a request, with what the engine's reply showed for it."""

import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field

from course_ranking.request import MAX_TEXT
from search_core.events import SearchRecord
from site_proxy.messages import Reply
from site_proxy.protocol import SiteRequest
from site_proxy.ranker import SiteRanking

#: Some sites fetch a thousand hits to show ten.
_MAX_IDS = 100


@dataclass
class Trace:
    """What has become of one request so far."""

    bundle: str
    query_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    started: float = field(default_factory=time.monotonic)
    ranked: float = 0
    answers: dict[str, SiteRanking] = field(default_factory=dict)
    #: The positions of the searches that the engine answered in our order.
    improved: frozenset[int] = frozenset()
    #: Why the site's own request was sent in place of ours.
    failure: str | None = None


def search_records(request: SiteRequest, trace: Trace, reply: Reply) -> Iterator[SearchRecord]:
    """Of the searches that ask for hits, less those that we left alone although we had courses for them.

    The first has the trace's id.
    """
    searches = [
        search
        for search in request.searches
        if search.wants_hits
        if trace.failure or search.position in trace.improved or not trace.answers[search.text].matches
    ]
    pages, now, query_id = request.pages(reply) if searches else {}, time.monotonic(), trace.query_id
    seconds = {"total": now - trace.started, "cluster": now - trace.ranked}
    for search in searches:
        if (page := pages.get(search.position)) is None:
            continue
        answer = None if trace.failure else trace.answers[search.text]
        yield SearchRecord.of_now(
            query_id,
            search.text[:MAX_TEXT],
            page.ids[:_MAX_IDS],
            corrected=answer.matches.corrected if answer else None,
            # A site may ask the engine not to count.
            total=max(page.total, search.start + len(page.ids) if page.ids else 0),
            start=search.start,
            narrowing=search.narrowing,
            nearness=answer.nearness if answer else None,
            experiment=answer.contest(page.ids[:_MAX_IDS], search.narrowing) if answer else None,
            source="proxy",
            bundle=trace.bundle,
            degraded=answer.degraded if answer else (f"proxy_{trace.failure}",),
            milliseconds={name: round(taken * 1000, 2) for name, taken in seconds.items()},
        )
        query_id = str(uuid.uuid4())
