"""A learner's search over HTTP: shed under overload, and logged."""

import flask

from course_ranking.request import Request
from feedback_loop.events.recorder import Recorder
from http_serving.flask_apps import waited
from search_core.errors import OverloadedError
from search_core.events import SearchRecord, Source, narrowing_of
from search_core.settings import Server
from search_core.stages import StageTimer
from search_service.reply import Reply
from search_service.searcher import Searcher

_REFUSAL_FACTOR = 10


def answer(
    searcher: Searcher,
    asked: Request,
    request: flask.Request,
    source: Source,
    settings: Server,
    recorder: Recorder,
    *,
    browser: str = "",
    refines: bool = False,
) -> Reply:
    """A search that has waited gives up its reranking first, and only then its answer.

    `browser` stands for a learner who gives no client id, so that an experiment shows them one order.
    """
    seconds, timer, client = waited(request), StageTimer(), client_of(request)
    if seconds > _REFUSAL_FACTOR * settings.overload_seconds:
        raise OverloadedError("The server has more searches than it can answer. Try again in a moment.")
    served = searcher.serve(asked, client or browser, skip_rerank=seconds > settings.overload_seconds, timer=timer)
    reply, conditions = served.reply, (*asked.filters, *asked.require)
    if asked.size:
        is_narrowed = conditions or asked.sort != "relevance"
        record = SearchRecord.of_now(
            reply.query_id,
            asked.text,
            [hit.id for hit in reply.hits],
            client,
            corrected=reply.rewrite.corrected,
            total=reply.total,
            start=min(asked.start, reply.total),
            filtered=bool(conditions),
            narrowing=narrowing_of(ascii((sorted(conditions), asked.sort)).encode()) if is_narrowed else 0,
            refines=refines,
            nearness=served.nearness,
            experiment=served.contest,
            source=source,
            bundle=reply.bundle,
            degraded=reply.degraded,
            milliseconds=timer.milliseconds(),
        )
        recorder.searched(record)
    return reply


def client_of(request: flask.Request) -> str | None:
    return request.args.to_dict().get("client_id", "")[:100] or None
