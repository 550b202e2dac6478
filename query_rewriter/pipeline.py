"""The one pipeline behind the API, the command and evaluation: rewrite, retrieve, fuse, narrow, rerank."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from es_plugin.engine import NO_ROWS, Engine, Probe, Retrieval
from query_rewriter.filters import Filter, parse_filters
from query_rewriter.fusion import Matches, fuse, probe_for
from query_rewriter.ordering import first_of_each_group, parse_sort
from query_rewriter.prior import course_prior
from query_rewriter.request import Request
from query_rewriter.rewriter import rewrite
from rerank_server.relevance import RelevanceModel
from search_core.bundle import Bundle
from search_core.course import course_text
from search_core.errors import EngineError
from search_core.inference.embedder import Embedder
from search_core.ragged import Rows
from search_core.rewrite import Rewrite
from search_core.settings import Ranking

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True)
class Ranked:
    rewrite: Rewrite
    #: The match set before filters, and which of its rows pass each filter.
    matched: Rows
    passing: dict[Filter, NDArray[np.bool_]]
    #: The results in their final order, and the number of runs that each stands for.
    results: Matches
    runs: Rows
    grouped: bool
    degraded: tuple[str, ...]


class Pipeline:
    def __init__(
        self,
        bundle: Bundle,
        engine: Engine,
        embedder: Embedder,
        relevance: RelevanceModel | None,
        ranking: Ranking,
    ) -> None:
        self.bundle = bundle
        self._engine = engine
        self._embedder = embedder
        self._relevance = relevance
        self.ranking = ranking
        self._prior = course_prior(bundle.columns, ranking)

    def with_ranking(self, ranking: Ranking) -> "Pipeline":
        return Pipeline(self.bundle, self._engine, self._embedder, self._relevance, ranking)

    def rank(self, request: Request) -> Ranked:
        columns = self.bundle.columns
        filters, sort = parse_filters(request.filters, columns), parse_sort(request.sort, columns)
        degraded: list[str] = []
        query = rewrite(request.text, self.bundle)
        matches = self._match(query, degraded) if request.text.strip() else self._everything()

        passing = {chosen: chosen.passes(matches.rows, columns) for chosen in filters}
        order = np.argsort(-matches.scores, kind="stable")
        for mask in passing.values():
            order = order[mask[order]]
        if sort:
            order = order[sort.order(matches.rows[order], columns)]
        grouped = request.group and columns.grouped
        runs = np.ones(len(order), np.int64)
        if grouped:
            firsts, runs = first_of_each_group(matches.rows[order], columns)
            order = order[firsts]
        results = matches.take(order)

        # The window is the same for every page, so a page that starts beyond it can skip the model.
        if query.slots and not sort and request.size and request.start < self.ranking.rerank_window:
            results, runs = _optional("rerank", degraded, self._rerank, query, results, runs) or (
                results,
                runs,
            )
        return Ranked(query, matches.rows, passing, results, runs, grouped, tuple(degraded))

    def _everything(self) -> Matches:
        return Matches(np.arange(len(self._prior)), {"prior": self._prior})

    def _match(self, query: Rewrite, degraded: list[str]) -> Matches:
        if not query.slots:
            return Matches(NO_ROWS, {})
        ranking = self.ranking
        vector = None
        if ranking.meaning or ranking.title_meaning:
            vector = _optional("meaning", degraded, self._embedder.query, query.text)
        probe = probe_for(query, vector, self.bundle, ranking)
        return fuse(probe, self._retrieve(probe, degraded), self.bundle, ranking, self._prior)

    def _retrieve(self, probe: Probe, degraded: list[str]) -> Retrieval:
        """Without its cluster, a search goes on by meaning alone, unless it has words that must or must not occur."""
        try:
            return self._engine.retrieve(probe)
        except EngineError as error:
            if probe.vector is None or any(slot.required for slot in probe.rewrite.slots):
                raise
            log.error("Searching by meaning alone: %s", error)
            degraded.append("words")
            near = self.bundle.vectors.within(probe.vector, probe.threshold)
            return Retrieval(NO_ROWS, np.empty(0, np.float32), NO_ROWS, near)

    def _rerank(self, query: Rewrite, results: Matches, runs: Rows) -> tuple[Matches, Rows]:
        ranking = self.ranking
        window = results.rows[: ranking.rerank_window]
        if self._relevance is None or not ranking.rerank or len(window) < 2:
            return results, runs
        texts = [course_text(self.bundle.courses[row]) for row in window.tolist()]
        scores = self._relevance.scores(query.text, texts, ranking.rerank_tokens)
        # The part is never negative, so the window stays above the rest and scores fall down the list.
        part = np.zeros(len(results.rows), np.float32)
        part[: len(window)] = ranking.rerank * (scores - scores.min()) / self.bundle.manifest.calibration.rerank_spread
        blended = Matches(results.rows, {**results.parts, "rerank": part})
        order = np.arange(len(part))
        order[: len(window)] = np.argsort(-blended.scores[: len(window)], kind="stable")
        return blended.take(order), runs[order]


def _optional(stage: str, degraded: list[str], step: Callable[..., T], *arguments: object) -> T | None:
    """A stage that fails is skipped and reported, and the search goes on without it."""
    try:
        return step(*arguments)
    except Exception:
        log.exception("The %s stage failed and was skipped", stage)
        degraded.append(stage)
        return None
