"""The one pipeline behind the API, the command, the proxy, evaluation and the refresh."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np

from course_ranking.approximation import is_approximate
from course_ranking.candidates import find_candidates
from course_ranking.constraints import ALL_WORDS, below_exact_matches, union, with_pins
from course_ranking.features import FeatureMatrix
from course_ranking.lessons import MatchedLessons
from course_ranking.levels import estimated_levels, with_titles
from course_ranking.ordering import parse_sort
from course_ranking.preference_fit import meeting_all
from course_ranking.quality import Quality
from course_ranking.request import Request
from course_ranking.reranking import rerank
from course_ranking.retrieval import retrieve
from course_ranking.runs import Standings, standing_runs
from course_ranking.scorer import TRAINED_FACTORS, ScoredCourses, Scorer
from course_ranking.signals import (
    CLAUSE_SIGNALS,
    COURSE_SIGNALS,
    QUERY_SIGNALS,
    SECOND_PASS_SIGNALS,
    ClauseContext,
    CourseContext,
    QueryContext,
    SecondPassContext,
)
from es_plugin.edited import EditedEngine
from es_plugin.engine import NO_ROWS, Engine, Retrieval
from query_rewriter.clauses import quoted_slot
from query_rewriter.cross_language import CatalogueLanguages, with_accents, with_multilingual
from query_rewriter.enrichment import EnrichedClause, enrich, enriched_rewrite
from query_rewriter.forms import QueryForms
from query_rewriter.query_rules import QueryRules
from query_rewriter.rewriter import Rewriter
from rerank_server.relevance import Relevance
from search_core.bundle import Bundle
from search_core.edits.layer import EditedBundle
from search_core.filters import Passing, parse_requirement
from search_core.inference.embedder import Embedder
from search_core.inference.lazy import LazyEmbedder
from search_core.learned import Learned
from search_core.ragged import Rows, Scores
from search_core.restriction import Restriction
from search_core.rewrite import Clause, Rewrite
from search_core.rules import Rules
from search_core.searched_fields import added_words, separate_weights
from search_core.settings import Ranking, Settings
from search_core.stages import StageTimer, optional
from search_core.view import CatalogueView
from search_core.visibility import Audience, Mask, rows_of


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
        query_rules = QueryRules(rules).protecting(added_words(view, separate, np.arange(len(view.visible))))
        rewriter = Rewriter(view, query_rules, set(bundle.manifest.separate_fields) - set(separate))
        return cls(view, audience, rewriter, engine, embedder, relevance, settings.ranking, separate, multilingual)

    def with_ranking(self, ranking: Ranking) -> "Pipeline":
        return replace(self, ranking=ranking)

    def restricted(self, restriction: Restriction) -> "Pipeline":
        """As if every course that fails it were hidden. It shares the tables that do not depend on which are.

        Edits are laid over the result, and not before.
        """
        audience = replace(self.audience, restrictions=(*self.audience.restrictions, restriction.allowed))
        visible = self.view.visible & restriction.allowed(self.bundle)
        view = CatalogueView(self.bundle, visible, audience.withheld_columns(self.bundle, visible))
        other = replace(self, view=view, audience=audience, rewriter=self.rewriter.restricted(view))
        shared = ["scorer", "prior", "_languages", "_levels", "_quality"]
        shared += ["_standings"] if view.roles == self.view.roles else []
        vars(other).update({name: getattr(self, name) for name in shared})
        return other

    def edited(self, bundle: EditedBundle) -> "Pipeline":
        """For its own bundle after more edits. It keeps all that it has worked out and that still holds."""
        visible = self.audience.visible(bundle)
        view = self.view.edited(bundle, visible, self.audience.withheld_columns(bundle, visible))
        rows = view.changed_since(self.view)
        rewriter = self.rewriter.edited(view, self.rewriter.rules.protecting(added_words(view, self.separate, rows)))
        other = replace(self, view=view, rewriter=rewriter, engine=EditedEngine(self.engine, bundle, view.visible))
        if "_levels" in vars(self):
            titles = {row: bundle.courses[row].title for row in rows.tolist()}
            vars(other)["_levels"] = with_titles(self._levels, titles)
        return other

    def having(self, learned: Learned) -> "Pipeline":
        """As it would rank with this in place of what its bundle has learned."""
        return replace(self, view=self.view.of_bundle(self.bundle.having(learned)))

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
        return self.scorer.score(self._course_features(np.arange(len(self.bundle.courses)))).scores

    def rank(self, request: Request, *, skip_rerank: bool = False, timer: StageTimer | None = None) -> Ranked:
        """`skip_rerank` sheds the cross-encoder under overload, and reports that in `degraded`."""
        columns, timer, degraded = self.bundle.columns, timer or StageTimer(), list[str]()
        filters, sort = self.view.parse_filters(request.filters), parse_sort(request.sort, self.view.fields)
        required = [parse_requirement(text, self.view.parse_filters) for text in request.require]
        rewrite, matrix = self.match(request.text, degraded, spell=request.spell, lang=request.lang, timer=timer)
        matches, approximate = self.scorer.score(matrix), is_approximate(rewrite, matrix, self.view)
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
            results, order = self._reranked(rewrite.text, results, self.relevance, skip_rerank, degraded)
            results, runs = results.take(order), runs[order]
            timer.end("rerank")
        return Ranked(rewrite, matches.rows, passing, results, runs, grouped, tuple(degraded), approximate, lessons)

    def is_reranked(self, rewrite: Rewrite) -> bool:
        """The default relevance model reads English alone."""
        return bool(rewrite.text) and not (rewrite.is_foreign and self._multilingual_for(rewrite))

    def match(
        self, typed: str, degraded: list[str], *, spell: bool = True, lang: str = "", timer: StageTimer | None = None
    ) -> tuple[Rewrite, FeatureMatrix]:
        """A name that is also a word is read as the word if no course of its bearer fits the query's other words."""
        rewrite = self.rewriter.rewrite(typed, self.ranking, degraded, spell=spell, lang=lang)
        if timer:
            timer.end("rewrite")
        rewrite, matrix = self.features(typed, rewrite, degraded)
        if rewrite.tentative:
            complete = matrix.rows[matrix.column(ALL_WORDS.name) > 0]
            is_borne_out = meeting_all(rewrite.tentative, complete, self.bundle.columns).any()
            if not is_borne_out and (not len(matrix.rows) or is_approximate(rewrite, matrix, self.view)):
                as_words = self.rewriter.rewrite(typed, self.ranking, degraded, spell=spell, tentative=False, lang=lang)
                return self.features(typed, as_words, degraded)
        return rewrite, matrix

    def features(self, typed: str, rewrite: Rewrite, degraded: list[str]) -> tuple[Rewrite, FeatureMatrix]:
        """The match set with its raw features, and the rewrite with what the query's vectors added to it."""
        bundle, text = self.bundle, rewrite.corrected or typed
        clauses = self._enriched(rewrite, degraded)
        avoided = {one: self._phrase(one.avoid, rewrite.language) for one in rewrite.preferences if one.avoid}
        found = retrieve(clauses, list(avoided.values()), self.engine, self.view, self.ranking, self.separate, degraded)

        visible, named = self.view.visible, np.array([*rewrite.titled, *rewrite.likely_titled], np.int64)
        if strict := [one for one in rewrite.preferences if one.strict]:
            visible = visible & meeting_all(strict, np.arange(len(visible)), bundle.columns)
        sides = [
            self._clause_features(clause, retrieval, found.allowed(clause.clause, visible), named)
            for clause, retrieval in zip(clauses, found.of_clauses, strict=True)
        ]
        matrix = sides[0] if len(sides) == 1 else union([self.scorer.score(side) for side in sides])

        preferences = dict.fromkeys(rewrite.preferences, NO_ROWS)
        preferences |= {one: found.containing.get(clause, NO_ROWS) for one, clause in avoided.items()}
        complete = matrix.column(ALL_WORDS.name) > 0
        context = QueryContext(
            matrix.rows,
            text,
            preferences,
            bundle,
            complete,
            lambda: self._levels,
            rewrite.titled,
            rewrite.likely_titled,
            rewrite.language,
            rewrite.is_foreign,
        )
        matrix = matrix.having(QUERY_SIGNALS.compute(context, self.ranking))
        if not any(clause.excluded for clause in rewrite.clauses):
            matrix = with_pins(matrix, self.view.only_visible(rows_of(bundle, self.rewriter.rules.pinned(text))))
        return enriched_rewrite(rewrite, clauses), matrix

    def _phrase(self, text: str, language: str) -> Clause:
        return Clause(text, (quoted_slot(text, self.bundle.analyzer, QueryForms.of(self.view, language)),))

    def _enriched(self, rewrite: Rewrite, degraded: list[str]) -> list[EnrichedClause]:
        multilingual, embedder = self._multilingual_for(rewrite), self.embedder
        if multilingual and rewrite.is_foreign:
            rewrite = with_accents(rewrite, self.bundle)
            # The English model can match a foreign text to courses in the same language, and otherwise only misleads.
            if not self._languages.is_main(rewrite.language):
                embedder = None
        clauses = [enrich(clause, self.view, embedder, self.ranking, degraded) for clause in rewrite.clauses]
        if multilingual is None:
            return clauses
        return [with_multilingual(one, rewrite.is_foreign, multilingual, self.bundle, degraded) for one in clauses]

    def _multilingual_for(self, rewrite: Rewrite) -> LazyEmbedder | None:
        return self._multilingual if self._multilingual and self._languages.are_crossed_by(rewrite) else None

    @property
    def _multilingual(self) -> LazyEmbedder | None:
        """To switch meaning off switches it off in every language."""
        return self.multilingual if self.ranking.multilingual and self.ranking.meaning else None

    @cached_property
    def _languages(self) -> CatalogueLanguages:
        return CatalogueLanguages(self.bundle.columns)

    def warm(self) -> None:
        """Makes the tables that only some queries need, so that no learner waits for one."""
        self.rewriter.warm()
        _ = self._levels
        if self._multilingual and self._languages.are_several:
            self._multilingual.query("a")

    @cached_property
    def _levels(self) -> Scores:
        return estimated_levels(self.bundle)

    @cached_property
    def _standings(self) -> Standings:
        return Standings(self.bundle.columns, self.view.roles)

    @cached_property
    def _quality(self) -> Quality:
        return Quality.of(self.bundle.columns)

    def _course_features(self, rows: Rows) -> FeatureMatrix:
        return FeatureMatrix.of(rows, COURSE_SIGNALS.compute(CourseContext(rows, self._quality), self.ranking))

    def _clause_features(
        self, clause: EnrichedClause, found: Retrieval | None, allowed: Mask, named: Rows
    ) -> FeatureMatrix:
        if found is None:
            return self._course_features(np.flatnonzero(allowed))
        candidates = find_candidates(clause, found, allowed, self.bundle, self.ranking, named)
        if not len(candidates.rows):
            return FeatureMatrix.of(NO_ROWS, {})
        visible = self.view.visible if self.view.hides_any else None
        first_pass = CLAUSE_SIGNALS.compute(
            ClauseContext(clause, candidates, self.bundle, visible=visible), self.ranking
        )
        matrix = self._course_features(candidates.rows).having(first_pass)
        context = SecondPassContext(clause, candidates, self.bundle, self.scorer.score(matrix).scores)
        matrix = matrix.having(SECOND_PASS_SIGNALS.compute(context, self.ranking))
        matrix = below_exact_matches(self.scorer.score(matrix), candidates)
        matrix = matrix.having({ALL_WORDS: candidates.has_all_words.astype(np.float32)})
        return matrix.take(np.flatnonzero(candidates.matches))

    def _reranked(
        self, text: str, results: ScoredCourses, relevance: Relevance, skip: bool, degraded: list[str]
    ) -> tuple[ScoredCourses, Rows]:
        unchanged = results, np.arange(len(results.rows))
        if len(results.rows) < 2:
            return unchanged
        if skip:
            degraded.append("rerank")
            return unchanged
        reranked = optional("rerank", degraded, rerank, text, results, relevance, self.scorer, self.bundle.courses)
        return reranked or unchanged
