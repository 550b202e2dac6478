"""A learner's search over HTTP: shed under overload, and logged."""

import flask

from course_ranking.request import Request
from feedback_loop.events.recorder import Recorder
from http_serving.flask_apps import waited
from search_core.errors import OverloadedError
from search_core.events import SearchRecord, Source
from search_core.settings import Server
from search_core.stages import StageTimer
from search_service.reply import Reply
from search_service.searcher import Searcher

_REFUSAL_FACTOR = 10


def answer(
    searcher: Searcher, asked: Request, request: flask.Request, source: Source, settings: Server, recorder: Recorder
) -> Reply:
    """A search that has waited gives up its reranking first, and only then its answer."""
    seconds, timer = waited(request), StageTimer()
    if seconds > _REFUSAL_FACTOR * settings.overload_seconds:
        raise OverloadedError("The server has more searches than it can answer. Try again in a moment.")
    reply = searcher.search(asked, skip_rerank=seconds > settings.overload_seconds, timer=timer)
    if asked.size:
        record = SearchRecord.of_now(
            reply.query_id,
            asked.text,
            [hit.id for hit in reply.hits],
            request.args.to_dict().get("client_id", "")[:100] or None,
            corrected=reply.rewrite.corrected,
            total=reply.total,
            start=min(asked.start, reply.total),
            filtered=bool(asked.filters or asked.require),
            source=source,
            bundle=reply.bundle,
            degraded=reply.degraded,
            milliseconds=timer.milliseconds(),
        )
        recorder.searched(record)
    return reply
