"""A learner's search over HTTP: shed under overload, and logged."""

from datetime import UTC, datetime

from flask import request

from feedback_loop.events.recorder import Recorder
from query_rewriter.reply import Reply
from query_rewriter.request import Request
from query_rewriter.searcher import Searcher
from query_rewriter.stages import Laps
from search_core.errors import OverloadedError
from search_core.events import QueryAttributes, SearchRecord, Source, query_key
from search_core.settings import Server
from search_core.web import waited

_REFUSAL_FACTOR = 10


def answer(searcher: Searcher, asked: Request, source: Source, settings: Server, recorder: Recorder) -> Reply:
    """A search that has waited gives up its reranking first, and only then its answer."""
    seconds, laps = waited(), Laps()
    if seconds > _REFUSAL_FACTOR * settings.overload_seconds:
        raise OverloadedError("The server has more searches than it can answer. Try again in a moment.")
    reply = searcher.search(asked, hurried=seconds > settings.overload_seconds, laps=laps)
    if asked.size:
        attributes = QueryAttributes(
            key=query_key(reply.rewrite.corrected or asked.text),
            corrected=reply.rewrite.corrected,
            total=reply.total,
            start=min(asked.start, reply.total),
            filtered=bool(asked.filters),
            source=source,
            bundle=reply.bundle,
            degraded=reply.degraded,
            milliseconds=laps.milliseconds(),
        )
        recorder.searched(
            SearchRecord(
                query_id=reply.query_id,
                timestamp=datetime.now(UTC),
                user_query=asked.text,
                query_response_hit_ids=tuple([hit.id for hit in reply.hits]),
                query_attributes=attributes,
                client_id=request.args.get("client_id", "")[:100] or None,
            )
        )
    return reply
