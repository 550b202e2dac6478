"""The one pipeline behind the API, the command and evaluation: rewrite, match, narrow, rerank."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from query_rewriter.fusion import Matches
from query_rewriter.matching import Matcher, Parts
from query_rewriter.ordering import first_of_each_group, parse_sort
from query_rewriter.request import Request
from query_rewriter.stages import Laps, optional
from rerank_server.relevance import Relevance
from search_core.course import course_text
from search_core.errors import SkippedError
from search_core.events import query_key
from search_core.filters import Filter, parse_filters
from search_core.ragged import Rows, Scores
from search_core.rewrite import Rewrite
from search_core.settings import Ranking
from search_core.visibility import rows_of

#: More than all other parts of a score can add up to with sane weights, so pins keep their order.
_PIN_STEP = 100.0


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
    def __init__(self, parts: Parts, relevance: Relevance | None, ranking: Ranking) -> None:
        self.parts = parts
        self.bundle = parts.bundle
        self.ranking = ranking
        self._weights = self.bundle.learned.weighted(ranking)
        self._matcher = Matcher(parts, self._weights)
        self.prior = self._matcher.prior
        self.relevance = relevance

    def with_ranking(self, ranking: Ranking) -> "Pipeline":
        return Pipeline(self.parts, self.relevance, ranking)

    def rank(self, request: Request, *, hurried: bool = False, laps: Laps | None = None) -> Ranked:
        """A `hurried` search does without the cross-encoder."""
        columns, laps = self.bundle.columns, laps or Laps()
        view = self.parts.view
        filters, sort = parse_filters(request.filters, view.fields), parse_sort(request.sort, view.fields)
        degraded: list[str] = []
        query = self.parts.rewriter.rewrite(request.text, self._weights, degraded, spell=request.spell)
        laps.end("rewrite")
        query, matches = self._matcher.match(query, degraded)
        matches = self._lifted(matches, query.corrected or request.text)
        if not any(clause.excluded for clause in query.clauses):
            pins = rows_of(self.bundle, self.parts.rewriter.rules.pinned(query.corrected or request.text))
            matches = _pinned(matches, view.only_visible(pins))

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
        laps.end("match")

        # The window is the same for every page, so a page that starts beyond it can skip the model.
        if query.text and not sort and request.size and request.start < self.ranking.rerank_window:
            reranked = optional("rerank", degraded, self._rerank, query.text, results, runs, hurried)
            results, runs = reranked or (results, runs)
            laps.end("rerank")
        return Ranked(query, matches.rows, passing, results, runs, grouped, tuple(degraded))

    def _lifted(self, matches: Matches, text: str) -> Matches:
        """Feedback moves courses within the match set, and never adds one to it."""
        lifts, ids = self.bundle.learned.lifts.get(query_key(text)), self.bundle.columns.ids
        if not lifts or not self.ranking.feedback:
            return matches
        part = np.array([lifts.get(ids[row], 0) for row in matches.rows.tolist()], np.float32)
        return Matches(matches.rows, {**matches.parts, "feedback": self.ranking.feedback * part})

    def _rerank(self, text: str, results: Matches, runs: Rows, hurried: bool) -> tuple[Matches, Rows]:
        ranking = self._weights
        fused = results.scores[: ranking.rerank_window]
        if self.relevance is None or not ranking.rerank or len(fused) < 2:
            return results, runs
        if hurried:
            raise SkippedError
        read = _least_certain(fused, ranking.rerank_pairs)
        texts = [course_text(self.bundle.courses[row]) for row in results.rows[read].tolist()]
        scores = self.relevance.scores(text, texts, ranking.rerank_tokens)
        # The part is never negative, so the window stays above the rest and scores fall down the list.
        lifts = ranking.rerank * (scores - scores.min())
        part = np.zeros(len(results.rows), np.float32)
        part[: len(fused)] = lifts.mean()
        part[read] = lifts
        order = np.arange(len(part))
        order[: len(fused)] = np.argsort(-(fused + part[: len(fused)]), kind="stable")
        return Matches(results.rows, {**results.parts, "rerank": part}).take(order), runs[order]


def _least_certain(scores: Scores, count: int) -> Rows:
    """The places whose scores lie closest to a neighbour's. The model could hardly move the others."""
    gaps = np.concatenate([[np.inf], scores[:-1] - scores[1:], [np.inf]])
    return np.argsort(np.minimum(gaps[:-1], gaps[1:]), kind="stable")[:count]


def _pinned(matches: Matches, pins: Rows) -> Matches:
    """A pinned course joins the match set if it is not in it."""
    if not len(pins):
        return matches
    rows = np.union1d(matches.rows, pins)
    parts = {name: np.zeros(len(rows), np.float32) for name in (*matches.parts, "pinned")}
    for name, part in matches.parts.items():
        parts[name][rows.searchsorted(matches.rows)] = part
    parts["pinned"][rows.searchsorted(pins)] = _PIN_STEP * np.arange(len(pins), 0, -1)
    return Matches(rows, parts)
