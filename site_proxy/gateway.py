"""Answers a site's search: rewritten if all goes well, and else as it came."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from es_plugin.site.profile import Profile
from search_core.errors import BadRequestError, MoocsearchError, NoBundleError, OverloadedError
from search_core.events import SearchRecord
from search_core.home import Home
from search_core.manifest import Manifest
from search_core.settings import Settings
from search_service.live import LiveSearcher
from search_service.searcher import Searcher
from search_service.status import Status
from site_proxy.comparison import SHADOW_FILE, Shadow, compare
from site_proxy.mode import Mode, read_mode
from site_proxy.ranker import Answer, Ranker
from site_proxy.records import Trace, search_records, to_log
from site_proxy.replies import Reply
from site_proxy.searches import Recognised, Rewritten, Route, hide_courses, recognise_request, rewrite_request
from site_proxy.upstream import Message, Upstream

log = logging.getLogger(__name__)

HEADER = "X-Moocsearch"
#: Clients give up after about ten seconds, and the original must still have time.
_REWRITTEN_SECONDS = 5.0


class Gateway:
    """It starts even with no usable bundle, since the site depends on it, and then passes everything through.

    `record` is given each learner's search before the caller has its reply, so it must not wait.
    """

    def __init__(
        self,
        home: Home,
        settings: Settings,
        profile: Profile,
        upstream: Upstream,
        *,
        shadow: bool = False,
        record: Callable[[SearchRecord], None] = lambda search: None,
    ) -> None:
        self._home = home
        self._settings = settings
        self._profile = profile
        self._upstream = upstream
        self._at_most_shadow = shadow
        self._record = record
        self._ranker = Ranker(self._current, settings.proxy)
        self._shadow = Shadow(home.path / SHADOW_FILE)
        self._live: LiveSearcher | None = None
        self._complaint = ""
        self.manifest: Manifest | None = None
        self.refresh()

    @property
    def mode(self) -> Mode:
        mode = read_mode(self._home)
        return "shadow" if mode == "on" and self._at_most_shadow else mode

    def refresh(self) -> None:
        """Opens a first or a new bundle, so that no search has to wait for that."""
        try:
            self._live = self._live or LiveSearcher(self._home, self._settings, warm=True)
            self._current()
        except Exception as error:
            if str(error) != self._complaint:
                log.error("Passing every request through: %s", error)
            self._complaint = str(error)

    def status(self) -> Status | None:
        return self._live.status() if self._live else None

    def without_hidden(self, message: Message, where: Route) -> Message:
        """What to send in place of the site's request, even where our ranking fails or finds nothing."""
        if self._live is None or self.mode != "on":
            return message
        try:
            return hide_courses(message, where, self._profile, self._names(), self._live.hidden_ids())
        except RecursionError:
            return message

    def search(self, message: Message, where: Route) -> tuple[str, Reply | None]:
        """What was done, and the reply. With no reply, the caller is to forward the request as it is."""
        mode = self.mode
        if mode == "off" or self.manifest is None:
            return "passed", None
        if mode == "shadow":
            started = time.perf_counter()
            reply = Reply.read(self._upstream.send(message))
            seconds = time.perf_counter() - started
            self._shadow.record(partial(compare, reply, seconds, partial(self.rewrite, message, where), self._upstream))
            return "shadow", reply
        trace = Trace(self.manifest.version)
        try:
            request = self._recognise(message, where)
        except Exception:
            log.exception("Sending a search as it came")
            return "fault", None
        return self._answer(request, trace) if request else ("passed", None)

    def rewrite(self, message: Message, where: Route) -> Rewritten | None:
        if self._live:
            message = hide_courses(message, where, self._profile, self._names(), self._live.hidden_ids())
        if (request := self._recognise(message, where)) is None:
            return None
        return rewrite_request(request, self._profile, self._rank(request))

    def _recognise(self, message: Message, where: Route) -> Recognised | None:
        return recognise_request(message, where, self._profile, self._names())

    def _names(self) -> Sequence[str]:
        site = self.manifest.site if self.manifest else None
        return site.names if site else [self._profile.index]

    def _rank(self, request: Recognised) -> dict[str, Answer]:
        return {text: self._ranker.answer(text) for text in request.texts}

    def _answer(self, request: Recognised, trace: Trace) -> tuple[str, Reply | None]:
        try:
            trace.answers = self._rank(request)
            if rewritten := rewrite_request(request, self._profile, trace.answers):
                reply = self._send(rewritten.message, trace, _REWRITTEN_SECONDS)
                if not reply.is_rejection(rewritten.changes):
                    labelled = _labelled(reply.restored(rewritten.changes), rewritten, trace.query_id)
                    trace.widened = frozenset(change.position for change in rewritten.changes)
                    self._log(request, trace, reply)
                    return "rewritten", labelled
                log.warning("The cluster did not answer a rewritten search in full (%s)", reply.status)
                trace.failure = "rejected"
        except BadRequestError:
            return "passed", None
        except (TimeoutError, OverloadedError):
            trace.failure = "late"
        except MoocsearchError as error:
            log.error("Sending a search as it came: %s", error)
            trace.failure = "fault"
        except Exception:
            log.exception("Sending a search as it came")
            trace.failure = "fault"
        return trace.failure or "passed", self._original(request, trace)

    def _original(self, request: Recognised, trace: Trace) -> Reply | None:
        """A reply with nothing to log is left for the caller to stream."""
        if not to_log(request, trace):
            return None
        reply = self._send(request.message, trace)
        self._log(request, trace, reply)
        return reply

    def _send(self, message: Message, trace: Trace, seconds: float | None = None) -> Reply:
        started = time.perf_counter()
        try:
            return Reply.read(self._upstream.send(message, seconds))
        finally:
            trace.cluster_seconds += time.perf_counter() - started

    def _log(self, request: Recognised, trace: Trace, reply: Reply) -> None:
        try:
            for search in search_records(request, trace, reply):
                self._record(search)
        except Exception:
            log.exception("A search was not logged")

    def _current(self) -> Searcher:
        if self._live is None:
            raise NoBundleError("Nothing is indexed. Run `moocsearch index`.")
        searcher = self._live.current()
        self.manifest = searcher.bundle.manifest
        return searcher


def _labelled(reply: Reply, rewritten: Rewritten, query_id: str) -> Reply:
    """The corrected text is left out: it could come from a course that this caller may not see."""
    answers = [change.answer for change in rewritten.changes]
    applied = dict.fromkeys(stage for answer in answers for stage in answer.applied)
    label = f"query_id={query_id}; applied={','.join(applied)}"
    if degraded := dict.fromkeys(stage for answer in answers for stage in answer.degraded):
        label += f"; degraded={','.join(degraded)}"
    return replace(reply, headers=[*reply.headers, (HEADER, label)])
