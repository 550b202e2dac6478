"""Answers a site's search: rewritten if all goes well, and else as it came."""

import logging
import time
import uuid
from dataclasses import replace
from functools import partial

from es_plugin.site.profile import Profile
from query_rewriter.live import LiveSearcher
from query_rewriter.proxy.comparison import SHADOW_FILE, Shadow, compare
from query_rewriter.proxy.mode import Mode, read_mode
from query_rewriter.proxy.ranker import Ranker
from query_rewriter.proxy.replies import Reply
from query_rewriter.proxy.searches import Rewritten, Route, rewrite_request
from query_rewriter.proxy.upstream import Message, Upstream
from query_rewriter.searcher import Searcher
from search_core.errors import BadRequestError, MoocsearchError, NoBundleError, OverloadedError
from search_core.home import Home
from search_core.manifest import Manifest
from search_core.settings import Settings

log = logging.getLogger(__name__)

HEADER = "X-Moocsearch"
#: Clients give up after about ten seconds, and the original must still have time.
_REWRITTEN_SECONDS = 5.0


class Gateway:
    """It starts even with no usable bundle, since the site depends on it, and then passes everything through."""

    def __init__(
        self, home: Home, settings: Settings, profile: Profile, upstream: Upstream, *, shadow: bool = False
    ) -> None:
        self._home = home
        self._settings = settings
        self._profile = profile
        self._upstream = upstream
        self._at_most_shadow = shadow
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
        try:
            if (rewritten := self.rewrite(message, where)) is None:
                return "passed", None
            reply = Reply.read(self._upstream.send(rewritten.message, _REWRITTEN_SECONDS))
            if reply.is_rejection(rewritten.changes):
                log.warning("The cluster did not answer a rewritten search in full (%s)", reply.status)
                return "rejected", None
            return "rewritten", _labelled(reply.restored(rewritten.changes), rewritten)
        except BadRequestError:
            return "passed", None
        except (TimeoutError, OverloadedError):
            return "late", None
        except MoocsearchError as error:
            log.error("Sending a search as it came: %s", error)
        except Exception:
            log.exception("Sending a search as it came")
        return "fault", None

    def rewrite(self, message: Message, where: Route) -> Rewritten | None:
        site = self.manifest.site if self.manifest else None
        return rewrite_request(
            message, where, self._profile, site.names if site else [self._profile.index], self._ranker.answer
        )

    def _current(self) -> Searcher:
        if self._live is None:
            raise NoBundleError("Nothing is indexed. Run `moocsearch index`.")
        searcher = self._live.current()
        self.manifest = searcher.bundle.manifest
        return searcher


def _labelled(reply: Reply, rewritten: Rewritten) -> Reply:
    """The corrected text is left out: it could come from a course that this caller may not see."""
    answers = [change.answer for change in rewritten.changes]
    applied = dict.fromkeys(stage for answer in answers for stage in answer.applied)
    label = f"query_id={uuid.uuid4()}; applied={','.join(applied)}"
    if degraded := dict.fromkeys(stage for answer in answers for stage in answer.degraded):
        label += f"; degraded={','.join(degraded)}"
    return replace(reply, headers=[*reply.headers, (HEADER, label)])
