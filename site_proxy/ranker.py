"""A text's matches for the proxy, within a deadline. Only the ranking itself leaves the event loop."""

import asyncio
import os
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial

from cachetools import LRUCache

from course_ranking.constraints import ALL_WORDS
from course_ranking.interleaving import DEPTH, Pair, interleaved, is_swapped, tosses
from course_ranking.merchandising import PINNED
from course_ranking.request import Request
from course_ranking.reranking import CROSS_ENCODER
from es_plugin.site.matches import Matches
from search_core.course import titles_of
from search_core.errors import OverloadedError
from search_core.events import Contest
from search_core.settings import Proxy
from search_core.stages import StageTimer
from search_service.searcher import Searcher
from site_proxy.titles import Titles

#: About 30 MB.
CACHED_IDS = 1_000_000
#: Past this many waiting texts, a new one could not meet its deadline anyway.
_MAX_WAITING = 32
#: A request with more ids would pass the limit on its size.
_MAX_IDS = 60_000
#: Between the scores of a pair. With so little, the site's own boosts move both alike whichever way a coin falls.
_PAIR_GAP = 1e-4
#: A site that overrules so many of one text's coins would overrule the others too.
_MAX_OVERRULED = 100


@dataclass(frozen=True)
class SiteRanking:
    matches: Matches
    #: The stages that changed something, and those that failed.
    applied: tuple[str, ...]
    degraded: tuple[str, ...]
    #: As in `QueryAttributes`.
    nearness: float | None = None
    #: Empty outside an experiment. The pairs' places are in `matches.ranked`.
    experiment: str = ""
    pairs: Sequence[Pair] = ()
    #: Once it is tossed: each pair's ids in their new order, and the first one's credit as in a `Contest`.
    tossed_pairs: Sequence[tuple[str, str, float]] = ()
    #: By a request's `narrowing`, the pairs that the site was seen to order by itself. Every toss shares it.
    overruled: set[tuple[int, frozenset[str]]] = field(default_factory=set)

    def tossed(self, page_size: int) -> "SiteRanking":
        """Only pairs on the first page are tossed, so later pages join up with that of any learner."""
        if not self.pairs:
            return self
        matches, coins = self.matches, tosses(self.experiment, self.matches.text, "")
        ranked, tossed = list(matches.ranked), []
        for pair in self.pairs:
            if len(matches.pinned) + len(matches.titled) + pair.place + 1 < page_size:
                own, other = ranked[pair.place : pair.place + 2]
                tossed.append((other, own, pair.stake) if is_swapped(pair, coins) else (own, other, -pair.stake))
                ranked[pair.place : pair.place + 2] = tossed[-1][:2]
        return replace(self, matches=replace(matches, ranked=ranked), tossed_pairs=tossed)

    def contest(self, shown: list[str], narrowing: int) -> Contest | None:
        """A pair counts only where its coin decides its order, and not the site's filters, boosts or sort."""
        credits = [0.0] * len(shown)
        for first, second, credit in self.tossed_pairs:
            if first in shown and second in shown and len(self.overruled) < _MAX_OVERRULED:
                place, name = shown.index(first), (narrowing, frozenset((first, second)))
                if shown.index(second) != place + 1:
                    self.overruled.add(name)
                elif name not in self.overruled:
                    credits[place : place + 2] = credit, -credit
        return Contest.of(self.experiment, credits) if self.experiment else None


def ranking_threads(settings: Proxy) -> int:
    """More than there are processors would only take turns with the event loop."""
    return min(settings.threads, max(os.cpu_count() or 1, 2))


def cache_cost(answer: SiteRanking | None) -> int:
    return 50 + (len(answer.matches) + len(answer.matches.title_holders) if answer else 0)


class Ranker:
    """For one searcher, which is one bundle under one set of rules."""

    def __init__(self, searcher: Searcher, settings: Proxy, pool: Executor) -> None:
        self._pool = pool
        self._searcher = searcher
        self._settings = settings
        self._running: dict[str, asyncio.Future[SiteRanking | None]] = {}
        self._cache = LRUCache[str, SiteRanking](CACHED_IDS, cache_cost)
        self._titles = Titles(map(titles_of, searcher.bundle.courses))

    async def answer(self, text: str, deadline: float) -> SiteRanking:
        """Raises TimeoutError at the `time.monotonic` deadline. The work goes on, so the next request finds it."""
        if cached := self._cache.get(text):
            return cached
        if (future := self._running.get(text)) is None:
            if len(self._running) >= _MAX_WAITING:
                raise OverloadedError("Too many texts are waiting to be ranked.")
            future = self._running[text] = asyncio.wrap_future(self._pool.submit(self._work, text, deadline))
            future.add_done_callback(partial(self._keep, text))
        if answer := await asyncio.wait_for(asyncio.shield(future), deadline - time.monotonic()):
            return answer
        raise TimeoutError

    def _keep(self, text: str, future: asyncio.Future[SiteRanking | None]) -> None:
        del self._running[text]
        if not future.cancelled() and not future.exception() and (answer := future.result()) and not answer.degraded:
            self._cache[text] = answer

    def _work(self, text: str, deadline: float) -> SiteRanking | None:
        """None if nobody waits for it any more, and others do for their turn."""
        left = deadline - time.monotonic()
        if left < 0 and len(self._running) > ranking_threads(self._settings):
            return None
        skip_rerank = 0 <= left < self._settings.deadline / 2
        served, challenger, request = self._searcher.pipeline, self._searcher.challenger, Request(text, group=False)
        ranked, draft = interleaved(served, challenger, request, skip_rerank=skip_rerank, timer=StageTimer())
        experiment = challenger.experiment if challenger else ""
        if ranked.approximate:  # a site has no way to show them as only the nearest courses
            return SiteRanking(
                Matches(text, corrected=ranked.rewrite.corrected), (), ranked.degraded, ranked.nearness, experiment
            )
        results, rewrite, ids = ranked.results, ranked.rewrite, self._searcher.bundle.columns.ids

        agreed = draft.pairs[0].place if draft.pairs else len(results.rows)
        pinned = results.rows[:agreed][results.matrix.column(PINNED.name)[:agreed] > 0].tolist()
        exact, holders = self._titles.find(text)
        holders = [row for row in holders if self._searcher.bundle.is_present[row]]
        titled = [row for row in exact if self._searcher.view.visible[row] and row not in pinned]
        first = {*pinned, *titled}
        others = [at for at, row in enumerate(results.rows[:_MAX_IDS].tolist()) if row not in first]
        other_ids, limit = [ids[row] for row in results.rows[others].tolist()], self._settings.max_matches
        scores = results.scores[others[:limit]].tolist()
        pairs = _tied(draft.pairs, others[:limit], scores)
        matches = Matches(
            text,
            pinned=[ids[row] for row in pinned],
            titled=[ids[row] for row in titled],
            ranked=other_ids[:limit],
            unranked=other_ids[limit:],
            scores=scores,
            corrected=rewrite.corrected,
            complete=int(results.matrix.column(ALL_WORDS.name).sum()),
            title_holders=[ids[row] for row in holders],
            excludes=any(clause.excluded for clause in rewrite.clauses),
        )
        stages = {
            "hybrid": True,
            "rerank": CROSS_ENCODER in results.matrix.features,
            "spelling": rewrite.corrected,
            "preferences": rewrite.preferences,
            "entities": rewrite.entities,
            "expansion": rewrite.expansions,
        }
        applied = tuple(name for name, did in stages.items() if did)
        return SiteRanking(matches, applied, ranked.degraded, ranked.nearness, experiment, pairs)


def _tied(drafted: Sequence[Pair], places: list[int], scores: list[float]) -> list[Pair]:
    """The pairs that are whole among these places, by their positions there. Their scores are made nearly equal."""
    pairs, first = [], places[:DEPTH]
    for pair in drafted:
        if pair.place in first and pair.place + 1 in first:
            at = first.index(pair.place)
            scores[at] = scores[at + 1] + _PAIR_GAP
            pairs.append(Pair(at, pair.stake))
    return pairs
