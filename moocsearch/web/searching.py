"""A learner's search over HTTP: shed under overload, and logged."""

import uuid
from contextlib import suppress

import flask

from course_ranking.request import Request
from feedback_loop.events.recorder import Recorder
from http_serving.flask_apps import waited
from moocsearch.web import links
from moocsearch.web.senders import Senders
from search_core.errors import OverloadedError, StoreError
from search_core.events import SearchRecord, Source, narrowing_of
from search_core.settings import Server
from search_core.stages import StageTimer
from search_service.reply import Reply
from search_service.searcher import Searcher

_REFUSAL_FACTOR = 10


class LearnerSearches:
    def __init__(self, settings: Server, recorder: Recorder, senders: Senders) -> None:
        self._settings, self._recorder, self._senders = settings, recorder, senders

    def answer(
        self, searcher: Searcher, asked: Request, request: flask.Request, source: Source, *, is_page: bool = False
    ) -> Reply:
        """A search that has waited gives up its reranking first, and only then its answer.

        A page's request comes from the learner's own browser, so in an experiment its sender can stand for them.
        """
        seconds, timer, client = waited(request), StageTimer(), _client_of(request)
        if seconds > _REFUSAL_FACTOR * self._settings.overload_seconds:
            raise OverloadedError("The server has more searches than it can answer. Try again in a moment.")
        learner = client or (self._sender(request) if is_page and searcher.challenger else None)
        shown = searcher.serve(asked, learner or "", skip_rerank=seconds > self._settings.overload_seconds, timer=timer)
        reply, conditions = shown.reply, (*asked.filters, *asked.require)
        if asked.size:
            is_narrowed = conditions or asked.sort != "relevance"
            record = SearchRecord.of_now(
                reply.query_id,
                asked.text,
                [hit.id for hit in reply.hits],
                client,
                self._sender(request) if client else None,
                corrected=reply.rewrite.corrected,
                total=reply.total,
                start=min(asked.start, reply.total),
                filtered=bool(conditions),
                narrowing=narrowing_of(ascii((sorted(conditions), asked.sort)).encode()) if is_narrowed else 0,
                refines=is_page and links.refines(asked),
                nearness=shown.nearness,
                experiment=shown.contest,
                source=source,
                bundle=reply.bundle,
                degraded=reply.degraded,
                milliseconds=timer.milliseconds(),
            )
            self._recorder.searched(record)
        return reply

    def note_suggestion(self, searcher: Searcher, course_id: str, request: flask.Request) -> None:
        """A search that ends on a suggested course would otherwise leave no record."""
        text, bundle = Request(request.args.get("q", "")).text, searcher.bundle.manifest.version
        attributes = {"total": 1, "source": "suggestion", "bundle": bundle}
        self._recorder.searched(
            SearchRecord.of_now(str(uuid.uuid4()), text, [course_id], _client_of(request), None, **attributes)
        )

    def _sender(self, request: flask.Request) -> str | None:
        """A log that is off or out of order fails no search."""
        with suppress(StoreError):
            return self._senders.of(request) if self._recorder.enabled else None
        return None


def _client_of(request: flask.Request) -> str | None:
    return request.args.to_dict().get("client_id", "")[:100] or None
