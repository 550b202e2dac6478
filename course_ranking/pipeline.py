"""The one pipeline behind the API, the command, the proxy, evaluation and the refresh."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from course_ranking.approximation import is_approximate, nearness
from course_ranking.constraints import followed_by
from course_ranking.features import FeatureMatrix
from course_ranking.lessons import MatchedLessons
from course_ranking.levels import estimated_levels, with_titles
from course_ranking.matching import Matching
from course_ranking.merchandising import Merchandising
from course_ranking.ordering import parse_sort
from course_ranking.quality import Quality
from course_ranking.request import Request
from course_ranking.reranking import rerank
from course_ranking.runs import Standings, standing_runs
from course_ranking.scorer import TRAINED_FACTORS, ScoredCourses, Scorer
from course_ranking.sharing import SharedWork
from course_ranking.signals import (
    COURSE_SIGNALS,
    CourseContext,
)
from es_plugin.edited import EditedEngine
from es_plugin.engine import NO_ROWS, Engine
from query_rewriter.cross_language import CatalogueLanguages
from query_rewriter.query_rules import QueryRules
from query_rewriter.rewriter import Rewriter
from rerank_server.relevance import Relevance
from search_core.bundle import Bundle
from search_core.edits.layer import EditedBundle
from search_core.filters import Passing, parse_requirement
from search_core.inference.embedder import Embedder
from search_core.inference.lazy import LazyEmbedder
from search_core.learned import Learned
from search_core.ragged import Rows, Scores, among
from search_core.restriction import Restriction
from search_core.rewrite import Rewrite
from search_core.rules import Rule, Rules
from search_core.searched_fields import added_words, separate_weights
from search_core.settings import Ranking, Settings
from search_core.stages import StageTimer, optional
from search_core.view import CatalogueView
from search_core.visibility import Audience, Mask

#: The tables that depend on nothing but the bundle's courses.
_OF_COURSES = ("languages", "levels", "_quality")


@dataclass(frozen=True)
class Ranked:
    rewrite: Rewrite
    #: The match set before filters, and which of its rows pass each filter.
    matched: Rows
    passing: Passing
    #: The results in their final order, and the number of runs that each stands for.
    results: ScoredCourses
    runs: Rows
    grouped: bool
    degraded: tuple[str, ...]
    #: Nothing really fits, and the results are only the nearest courses.
    approximate: bool
    #: None unless the results are grouped and the catalogue has lessons.
    lessons: MatchedLessons | None = None

    @property
    def nearness(self) -> float | None:
        """As in `QueryAttributes`."""
        return 0.0 if self.approximate else nearness(self.rewrite, self.results.matrix)


@dataclass(frozen=True)
class Pipeline:
    """Without an `embedder` it ranks by words alone, and without a `relevance` model it does not rerank."""

    view: CatalogueView
    audience: Audience
    rewriter: Rewriter
    engine: Engine
    embedder: Embedder | None
    relevance: Relevance | None
    ranking: Ranking
    #: The weights of the fields and columns that are searched apart from the rest.
    separate: dict[str, float]
    multilingual: LazyEmbedder | None = None
    #: The factors that hold on any site. Those that its refreshes have learned multiply them.
    trained: Mapping[str, float] = field(default_factory=TRAINED_FACTORS.copy)

    @classmethod
    def open(
        cls,
        bundle: Bundle,
        rules: Rules,
        settings: Settings,
        engine: Engine,
        embedder: Embedder | None = None,
        relevance: Relevance | None = None,
        *,
        multilingual: LazyEmbedder | None = None,
        for_site: bool = False,
    ) -> "Pipeline":
        """The bundle is as it was stored. `for_site` is as in an `Audience`."""
        audience = Audience(rules, settings.search, for_site)
        private = audience.private_columns(bundle)
        view = CatalogueView(bundle, audience.visible(bundle), private)
        separate = separate_weights(bundle, settings.search, private)
        # The speller offers no word of an added column, and must not take one for a mistake either.
        added = added_words(view, separate, np.arange(len(view.visible)))
        query_rules = QueryRules([rule for rule in rules if not rule.hides_everywhere]).protecting(added)
        rewriter = Rewriter(view, query_rules, set(bundle.manifest.separate_fields) - set(separate))
        return cls(view, audience, rewriter, engine, embedder, relevance, settings.ranking, separate, multilingual)

    def with_ranking(self, ranking: Ranking) -> "Pipeline":
        return self.varied(ranking=ranking)

    def under(self, rules: Collection[Rule]) -> "Pipeline":
        """With these in place of its rules. It is made at once, but cannot show a course that its view hides."""
        applied = set(self.audience.rules.hiding_everywhere)
        query_rules = QueryRules([rule for rule in rules if rule not in applied])
        return self.varied(rewriter=self.rewriter.under(query_rules.protecting(self.rewriter.rules.also_protected)))

    def varied(self, **changes: Any) -> "Pipeline":
        """For the same courses, whose tables it shares."""
        other, made = replace(self, **changes), vars(self)
        vars(other).update({name: made[name] for name in (*_OF_COURSES, "_standings") if name in made})
        return other

    def restricted(self, restriction: Restriction) -> "Pipeline":
        """As if every course that fails it were hidden. It shares the tables that do not depend on which are.

        Edits are laid over the result, and not before.
        """
        audience = replace(self.audience, restrictions=(*self.audience.restrictions, restriction.allowed))
        visible = self.view.visible & restriction.allowed(self.bundle)
        view = CatalogueView(self.bundle, visible, audience.withheld_columns(self.bundle, visible))
        other = replace(self, view=view, audience=audience, rewriter=self.rewriter.restricted(view))
        shared = ["scorer", "prior", *_OF_COURSES]
        shared += ["_standings"] if view.roles == self.view.roles else []
        vars(other).update({name: getattr(self, name) for name in shared})
        return other

    def edited(self, bundle: EditedBundle) -> "Pipeline":
        """For its own bundle after more edits. It keeps all that it has worked out and that still holds."""
        visible = self.audience.visible(bundle)
        view = self.view.edited(bundle, visible, self.audience.withheld_columns(bundle, visible))
        rows = view.changed_since(self.view)
        rewriter = self.rewriter.edited(view, self.rewriter.rules.protecting(added_words(view, self.separate, rows)))
        other = replace(self, view=view, rewriter=rewriter, engine=EditedEngine(self.engine, bundle))
        if "levels" in vars(self):
            titles = {row: bundle.courses[row].title for row in rows.tolist()}
            vars(other)["levels"] = with_titles(self.levels, titles)
        return other

    def having(self, learned: Learned) -> "Pipeline":
        """As it would rank with this in place of what its bundle has learned."""
        return self.varied(view=self.view.of_bundle(self.bundle.having(learned)))

    @property
    def bundle(self) -> Bundle:
        return self.view.bundle

    @cached_property
    def scorer(self) -> Scorer:
        trained, learned = self.trained, self.bundle.learned.factors
        return Scorer(
            self.ranking, {name: trained.get(name, 1) * learned.get(name, 1) for name in {*trained, *learned}}
        )

    @cached_property
    def prior(self) -> Scores:
        """Each course's score before any query."""
        return self.scorer.score(self.course_features(np.arange(len(self.bundle.courses)))).scores

    def rank(
        self,
        request: Request,
        *,
        skip_rerank: bool = False,
        timer: StageTimer | None = None,
        work: SharedWork | None = None,
        also: Rows = NO_ROWS,
    ) -> Ranked:
        """`skip_rerank` sheds the cross-encoder under overload, and reports that in `degraded`.

        The rows in `also` are counted, filtered and sorted as if they matched, and rank last. A rule still hides them.
        """
        columns, timer, work, degraded = self.bundle.columns, timer or StageTimer(), work or SharedWork(), list[str]()
        filters, sort = self.view.parse_filters(request.filters), parse_sort(request.sort, self.view.fields)
        required = [parse_requirement(text, self.view.parse_filters) for text in request.require]
        rewrite, matrix = Matching(self, degraded, work).match(request, timer)
        matches, approximate = self.scorer.score(matrix), is_approximate(rewrite, matrix, self.view)
        if len(also) and len(others := also[~among(also, matrix.rows)]):
            others = others[self.visible_for(rewrite.corrected or request.text)[others]]
            matches = self.scorer.score(followed_by(matches, others))
        passing: Passing = {chosen: chosen.passes(matches.rows, columns) for chosen in filters + required}
        order = np.argsort(-matches.scores, kind="stable")
        for mask in passing.values():
            order = order[mask[order]]
        grouped, runs = request.group and columns.grouped, np.ones(len(order), np.int64)
        lessons = None
        if grouped:
            rows, standing = matches.rows[order], self._standings.on(date.today())
            firsts, runs = standing_runs(rows, matches.scores[order] - self.prior[rows], columns, standing)
            if columns.has_lessons:
                lessons = MatchedLessons.of(rows, matches.scores[order], self.view, filters, standing)
            order = order[firsts]
        if sort:
            places = sort.order(lessons.courses(matches.rows[order]) if lessons else matches.rows[order], columns)
            order, runs = order[places], runs[places]
        results = matches.take(order)
        timer.end("match")

        # The window is the same for every page, so a page that starts beyond it can skip the model.
        is_in_window = request.size and request.start < self.ranking.rerank_window
        if self.relevance and self.ranking.rerank and is_in_window and not sort and self.is_reranked(rewrite):
            results, order = self._reranked(rewrite.text, results, self.relevance, skip_rerank, degraded, work)
            results, runs = results.take(order), runs[order]
            timer.end("rerank")
        return Ranked(rewrite, matches.rows, passing, results, runs, grouped, tuple(degraded), approximate, lessons)

    def visible_for(self, text: str) -> Mask:
        """Less the courses that a rule hides for this query."""
        return self.merchandising.visible(self.rewriter.rules.on_courses.met_by(text))

    def is_reranked(self, rewrite: Rewrite) -> bool:
        """The default relevance model reads English alone."""
        return bool(rewrite.text) and not (rewrite.is_foreign and self.multilingual_for(rewrite))

    @cached_property
    def merchandising(self) -> Merchandising:
        return Merchandising(self.view)

    def multilingual_for(self, rewrite: Rewrite) -> LazyEmbedder | None:
        return self._multilingual if self._multilingual and self.languages.are_crossed_by(rewrite) else None

    @property
    def _multilingual(self) -> LazyEmbedder | None:
        """To switch meaning off switches it off in every language."""
        return self.multilingual if self.ranking.multilingual and self.ranking.meaning else None

    @cached_property
    def languages(self) -> CatalogueLanguages:
        return CatalogueLanguages(self.bundle.columns)

    def warm(self) -> None:
        """Makes the tables that only some queries need, so that no learner waits for one."""
        self.rewriter.warm()
        _ = self.levels
        if self._multilingual and self.languages.are_several:
            self._multilingual.query("a")

    @cached_property
    def levels(self) -> Scores:
        return estimated_levels(self.bundle)

    @cached_property
    def _standings(self) -> Standings:
        return Standings(self.bundle.columns, self.view.roles)

    @cached_property
    def _quality(self) -> Quality:
        return Quality.of(self.bundle.columns)

    def course_features(self, rows: Rows) -> FeatureMatrix:
        return FeatureMatrix.of(rows, COURSE_SIGNALS.compute(CourseContext(rows, self._quality), self.ranking))

    def _reranked(
        self, text: str, results: ScoredCourses, relevance: Relevance, skip: bool, degraded: list[str], work: SharedWork
    ) -> tuple[ScoredCourses, Rows]:
        unchanged = results, np.arange(len(results.rows))
        if len(results.rows) < 2:
            return unchanged
        if skip:
            degraded.append("rerank")
            return unchanged
        known = work.once("rerank", (id(relevance), text, self.ranking.rerank_tokens), dict[str, float])
        reranked = optional(
            "rerank", degraded, rerank, text, results, relevance, self.scorer, self.bundle.courses, known
        )
        return reranked or unchanged
