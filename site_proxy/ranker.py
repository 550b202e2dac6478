"""A text's match set for the proxy: within a deadline, and the same for every page, count and facet of it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from cachetools import LRUCache

from course_ranking.request import Request
from course_ranking.reranking import CROSS_ENCODER
from es_plugin.site.scoring import Matched
from search_core.errors import OverloadedError
from search_core.settings import Proxy
from search_service.searcher import Searcher

_WORKERS = 4
_CACHED_IDS = 1_000_000
#: Past this many waiting texts, a new one could not meet its deadline anyway.
_MAX_WAITING = 32


@dataclass(frozen=True)
class Answer:
    matched: Matched
    #: The stages that changed something, and those that failed.
    applied: tuple[str, ...]
    degraded: tuple[str, ...]


class Ranker:
    """`current` may be slow, as when it opens a new bundle, so it too runs under the deadline."""

    def __init__(self, current: Callable[[], Searcher], settings: Proxy) -> None:
        self._current = current
        self._settings = settings
        self._pool = ThreadPoolExecutor(_WORKERS)
        self._lock = threading.Lock()
        self._running: dict[str, Future[Answer]] = {}
        self._searcher: Searcher | None = None
        self._cache = LRUCache[str, Answer](_CACHED_IDS, lambda answer: 50 + len(answer.matched.ids))

    def answer(self, text: str) -> Answer:
        """Raises TimeoutError at the deadline. The work goes on, and the next request finds it cached."""
        with self._lock:
            if (future := self._running.get(text)) is None:
                if len(self._running) >= _MAX_WAITING:
                    raise OverloadedError("Too many texts are waiting to be ranked.")
                future = self._running[text] = self._pool.submit(self._work, text, time.monotonic())
        return future.result(self._settings.deadline)

    def _work(self, text: str, asked: float) -> Answer:
        try:
            searcher = self._current()
            with self._lock:
                if searcher is not self._searcher:
                    self._searcher = searcher
                    self._cache.clear()
                if cached := self._cache.get(text):
                    return cached
            answer = self._rank(searcher, text, skip_rerank=time.monotonic() - asked > self._settings.deadline / 2)
            with self._lock:
                if searcher is self._searcher and not answer.degraded:
                    self._cache[text] = answer
            return answer
        finally:
            with self._lock:
                del self._running[text]

    def _rank(self, searcher: Searcher, text: str, *, skip_rerank: bool) -> Answer:
        ranked = searcher.pipeline.rank(Request(text, group=False), skip_rerank=skip_rerank)
        rewrite, ids, limit = ranked.rewrite, searcher.bundle.columns.ids, self._settings.max_matches
        rows, scores = ranked.results.rows[:limit].tolist(), ranked.results.scores[:limit].tolist()
        stages = {
            "hybrid": True,
            "rerank": CROSS_ENCODER in ranked.results.matrix.features,
            "spelling": rewrite.corrected,
            "preferences": rewrite.preferences,
            "entities": rewrite.entities,
            "expansion": rewrite.expansions,
        }
        matched = Matched([ids[row] for row in rows], scores, rewrite.corrected)
        return Answer(matched, tuple(name for name, did in stages.items() if did), ranked.degraded)
