"""Answers a site's search: in our order if all goes well, and else as the site asked."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial

from search_core.errors import BadRequestError, EngineError, MoocsearchError, OverloadedError
from search_core.events import SearchRecord
from search_core.home import Home
from search_core.settings import Proxy
from site_proxy.catalogue import Catalogue
from site_proxy.comparison import SHADOW_FILE, Comparison, Shadow, compare
from site_proxy.messages import Message, Reply
from site_proxy.mode import Mode, read_mode
from site_proxy.protocol import EngineProtocol, Improved, SiteRequest, Unrecognised, Verdict
from site_proxy.ranker import Ranker, SiteRanking
from site_proxy.records import Trace, search_records
from site_proxy.upstream import Upstream
from site_proxy.walks import Walks
from site_proxy.withheld import Withheld

log = logging.getLogger(__name__)

HEADER = "X-Moocsearch"
#: A larger body takes over ten milliseconds to read, and would hold up the other requests.
_SMALL_BODY = 128 << 10


class Gateway:
    """`record` is given each learner's search before the caller has its reply, so it must not wait."""

    def __init__(
        self,
        home: Home,
        settings: Proxy,
        catalogue: Catalogue,
        protocol: EngineProtocol,
        upstream: Upstream,
        *,
        shadow: bool = False,
        record: Callable[[SearchRecord], None] = lambda search: None,
    ) -> None:
        self.catalogue = catalogue
        self.protocol = protocol
        self.upstream = upstream
        self._home = home
        self._deadline = settings.deadline
        self._at_most_shadow = shadow
        self._record = record
        self._shadow = Shadow(home.path / SHADOW_FILE)
        self._walks = Walks()

    @property
    def mode(self) -> Mode:
        mode = read_mode(self._home)
        return "shadow" if mode == "on" and self._at_most_shadow else mode

    async def search(self, message: Message) -> tuple[str, Reply | Message]:
        """What was done, and the reply or else the request that is to be forwarded."""
        mode, manifest = self.mode, self.catalogue.manifest
        if mode == "off" or manifest is None:
            return "passed", message
        trace = Trace(manifest.version)
        if mode == "shadow":
            reply = await self.upstream.fetch(message)
            self._shadow.record(partial(self.compare, message, reply, time.monotonic() - trace.started))
            return "shadow", reply
        await self.catalogue.catch_up(self._deadline / 2)
        request = await self._read(message)
        if isinstance(request, Unrecognised):
            return "passed", request.message

        improved = None
        if await self._rank(request, trace):
            request = await self._for_corrections(message, request, trace)
            improved = await self._improved(request, trace)
        if improved is None:
            reply = await request.original(self.upstream)
            if trace.failure:
                reply = reply.with_header(HEADER, f"applied=none; reason={trace.failure}")
        else:
            trace.improved = improved.positions
            reply = improved.reply.with_header(HEADER, _label(request, trace))
        if trace.answers or trace.failure:
            self._note(request, trace, reply)
        return "rewritten" if improved else trace.failure or "passed", reply

    async def reason_to_pass(self, message: Message) -> str | None:
        """None for a learner's search."""
        if not self.protocol.may_be_search(message.method, message.target):
            return "It is not a search."
        return request.reason if isinstance(request := await self._read(message), Unrecognised) else None

    async def compare(self, message: Message, original: Reply, seconds: float) -> list[Comparison] | str:
        """Our results beside an original that took so many seconds, or the reason why we would not change it."""
        started, request, ranker = time.monotonic(), await self._read(message), self.catalogue.ranker
        if isinstance(request, Unrecognised):
            return request.reason
        if original.status >= 300:
            return f"The engine refuses it as it is, with status {original.status}."
        if ranker is None:
            return "The home's bundle is not loaded."
        try:
            matches = {
                search.text: (await ranker.answer(search.text, started + self._deadline)).matches
                for search in request.searches
            }
        except BadRequestError as error:
            return str(error)
        if improved := await request.improved(matches, self.upstream):
            return compare(request, matches, original, improved, time.monotonic() - started - seconds)
        if not any(matches.values()):
            return "No course matches its text."
        return "A copy of its text stands where it cannot be replaced, such as under `must_not`."

    async def _read(self, message: Message, withheld: Withheld | None = None) -> SiteRequest | Unrecognised:
        read = partial(self.protocol.read, message, self.catalogue.copy, withheld or self.catalogue.withheld)
        try:
            is_small = isinstance(message.body, bytes) and len(message.body) <= _SMALL_BODY
            return read() if is_small else await asyncio.to_thread(read)
        except Exception:
            log.exception("Sending a search as it came")
            return Unrecognised(message, "The proxy failed to read it.")

    async def _for_corrections(self, message: Message, request: SiteRequest, trace: Trace) -> SiteRequest:
        """Also without the courses that a rule hides for a text as it was corrected."""
        corrections = {text: one.matches.corrected for text, one in trace.answers.items() if one.matches.corrected}
        if withheld := self.catalogue.withheld and self.catalogue.withheld.correcting(corrections):
            again = await self._read(message, withheld)
            return request if isinstance(again, Unrecognised) else again
        return request

    async def _improved(self, request: SiteRequest, trace: Trace) -> Improved | None:
        """None if the site's own request is to be sent. The trace then has the failure, if there was one."""
        try:
            matches = {text: answer.matches for text, answer in trace.answers.items()}
            improved = await request.improved(matches, self.upstream)
        except EngineError as error:
            # A load balancer may drop a request for its size, and ours is the larger.
            if self._is_past_deadline(trace):
                raise
            log.warning("The engine did not answer a rewritten search: %s", error)
            trace.failure = "rejected"
            return None
        except Exception:
            log.exception("Sending a search as it came")
            trace.failure = "fault"
            return None
        if improved is None or improved.verdict is Verdict.ANSWERED:
            return improved
        log.warning("The engine did not answer a rewritten search in full (%s)", improved.reply.status)
        if improved.verdict is Verdict.FAILED and self._is_past_deadline(trace):
            return improved
        trace.failure = "rejected"
        return None

    def _is_past_deadline(self, trace: Trace) -> bool:
        """An engine that is slow to fail would be as slow again, and is the worse for being asked twice."""
        return time.monotonic() > trace.started + self._deadline

    async def _rank(self, request: SiteRequest, trace: Trace) -> bool:
        try:
            if ranker := self.catalogue.ranker:
                trace.answers = await self._answers(request, ranker, trace.started + self._deadline)
                trace.failure = None if trace.answers else "paging"
            else:
                trace.failure = "loading"
        except BadRequestError:
            pass
        except (TimeoutError, OverloadedError):
            trace.failure = "late"
        except Exception as error:
            log.error("Sending a search as it came: %s", error, exc_info=not isinstance(error, MoocsearchError))
            trace.failure = "fault"
        trace.ranked = time.monotonic()
        return bool(trace.answers)

    async def _answers(self, request: SiteRequest, ranker: Ranker, deadline: float) -> dict[str, SiteRanking]:
        """Empty for a later page of a search whose first had the site's own order."""
        answers: dict[str, SiteRanking] = {}
        for search in request.searches:
            if not self._walks.is_under_way(search):
                if search.text not in answers:
                    firsts = [one.size for one in request.searches if one.text == search.text and not one.start]
                    answers[search.text] = (await ranker.answer(search.text, deadline)).tossed(max(firsts, default=0))
            elif earlier := self._walks.answer_for(search):
                answers[search.text] = earlier
            else:
                return {}
        return answers

    def _note(self, request: SiteRequest, trace: Trace, reply: Reply) -> None:
        try:
            for search in request.searches if reply.status < 300 else ():
                self._walks.note(search, None if trace.failure else trace.answers[search.text])
            for record in search_records(request, trace, reply):
                self._record(record)
        except Exception:
            log.exception("A search was not logged")


def _label(request: SiteRequest, trace: Trace) -> str:
    """The corrected text is left out: it could come from a course that this caller may not see."""
    answers = [trace.answers[search.text] for search in request.searches if search.position in trace.improved]
    applied = dict.fromkeys(stage for answer in answers for stage in answer.applied)
    label = f"query_id={trace.query_id}; applied={','.join(applied)}"
    if degraded := dict.fromkeys(stage for answer in answers for stage in answer.degraded):
        label += f"; degraded={','.join(degraded)}"
    return label
