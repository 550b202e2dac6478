"""One text to its match set with raw features: rewriting, enriching, retrieval and the signals."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from course_ranking.approximation import is_approximate
from course_ranking.candidates import find_candidates
from course_ranking.constraints import ALL_WORDS, below_exact_matches, union
from course_ranking.features import Feature, FeatureMatrix
from course_ranking.preference_fit import meeting_all
from course_ranking.request import Request
from course_ranking.retrieval import QueryRetrieval, retrieve
from course_ranking.sharing import SharedWork
from course_ranking.signals import (
    CLAUSE_SIGNALS,
    QUERY_SIGNALS,
    SECOND_PASS_SIGNALS,
    ClauseContext,
    QueryContext,
    SecondPassContext,
)
from es_plugin.engine import NO_ROWS, Retrieval
from query_rewriter.clauses import quoted_slot
from query_rewriter.cross_language import with_accents, with_multilingual
from query_rewriter.enrichment import EnrichedClause, enrich, enriched_rewrite
from query_rewriter.forms import QueryForms
from search_core.inference.embedder import Embedder
from search_core.ragged import Rows, Scores
from search_core.rewrite import Clause, Rewrite
from search_core.stages import StageTimer
from search_core.vectors import Vector
from search_core.visibility import Mask

if TYPE_CHECKING:
    from course_ranking.pipeline import Pipeline


class Matching:
    """For one request. A stage that fails is named in `degraded`, and a step that `work` has is not done again."""

    def __init__(self, pipeline: "Pipeline", degraded: list[str], work: SharedWork) -> None:
        self._pipeline, self._degraded, self._work = pipeline, degraded, work
        self._view, self._bundle, self._ranking = pipeline.view, pipeline.bundle, pipeline.ranking

    def match(self, request: Request, timer: StageTimer) -> tuple[Rewrite, FeatureMatrix]:
        """A name that is also a word is read as the word if no course of its bearer fits the query's other words."""
        typed, ranking, rewriter = request.text, self._ranking, self._pipeline.rewriter

        def rewritten(tentative: bool) -> Rewrite:
            inputs = rewriter, ranking.spelling, bool(ranking.preferences), ranking.phrases, tentative
            rewrite = partial(rewriter.rewrite, spell=request.spell, tentative=tentative, lang=request.lang)
            return self._work.once("rewrite", inputs, lambda: rewrite(typed, ranking, self._degraded))

        rewrite = rewritten(tentative=True)
        timer.end("rewrite")
        rewrite, matrix = self._features(typed, rewrite)
        if rewrite.tentative:
            complete = matrix.rows[matrix.column(ALL_WORDS.name) > 0]
            is_borne_out = meeting_all(rewrite.tentative, complete, self._bundle.columns).any()
            if not is_borne_out and (not len(matrix.rows) or is_approximate(rewrite, matrix, self._view)):
                return self._features(typed, rewritten(tentative=False))
        return rewrite, matrix

    def _features(self, typed: str, rewrite: Rewrite) -> tuple[Rewrite, FeatureMatrix]:
        """The match set with its raw features, and the rewrite with what the query's vectors added to it."""
        bundle, text = self._bundle, rewrite.corrected or typed
        clauses = self._enriched(rewrite)
        avoided = {one: self._phrase(one.avoid, rewrite.language) for one in rewrite.preferences if one.avoid}
        found = self._retrieved(clauses, list(avoided.values()))

        rules = self._pipeline.rewriter.rules.on_courses.met_by(text)
        visible = self._pipeline.merchandising.visible(rules)
        named = np.array([*rewrite.titled, *rewrite.likely_titled], np.int64)
        if strict := [one for one in rewrite.preferences if one.strict]:
            visible = visible & meeting_all(strict, np.arange(len(visible)), bundle.columns)
        sides = [
            self._clause_features(clause, retrieval, found.allowed(clause.clause, visible), named)
            for clause, retrieval in zip(clauses, found.of_clauses, strict=True)
        ]
        matrix = sides[0] if len(sides) == 1 else union([self._pipeline.scorer.score(side) for side in sides])

        preferences = dict.fromkeys(rewrite.preferences, NO_ROWS)
        preferences |= {one: found.containing.get(clause, NO_ROWS) for one, clause in avoided.items()}
        complete = matrix.column(ALL_WORDS.name) > 0
        context = QueryContext(
            matrix.rows,
            text,
            preferences,
            bundle,
            complete,
            lambda: self._pipeline.levels,
            rewrite.titled,
            rewrite.likely_titled,
            rewrite.language,
            rewrite.is_foreign,
        )
        matrix = matrix.having(QUERY_SIGNALS.compute(context, self._ranking))
        if any(clause.excluded for clause in rewrite.clauses):  # a pinned course may be just what is ruled out
            rules = tuple(rule for rule in rules if rule.action != "pin")
        return enriched_rewrite(rewrite, clauses), self._pipeline.merchandising.applied(matrix, rules)

    def _phrase(self, text: str, language: str) -> Clause:
        return Clause(text, (quoted_slot(text, self._bundle.analyzer, QueryForms.of(self._view, language)),))

    def _enriched(self, rewrite: Rewrite) -> list[EnrichedClause]:
        pipeline, ranking = self._pipeline, self._ranking
        multilingual, embedder = pipeline.multilingual_for(rewrite), pipeline.embedder
        if multilingual and rewrite.is_foreign:
            rewrite = with_accents(rewrite, self._bundle)
            # The English model can match a foreign text to courses in the same language, and otherwise only misleads.
            if not pipeline.languages.is_main(rewrite.language):
                embedder = None

        def vector(model: Embedder, text: str) -> Vector:
            return self._work.once("embed", (model, text), lambda: model.query(text))

        def enriched() -> list[EnrichedClause]:
            clauses = [enrich(clause, self._view, embed, ranking, self._degraded) for clause in rewrite.clauses]
            if multilingual is None:
                return clauses
            return [
                with_multilingual(one, rewrite.is_foreign, multilingual, self._bundle, self._degraded)
                for one in clauses
            ]

        embed = partial(vector, embedder) if embedder and (ranking.meaning or ranking.title_meaning) else None
        models, weights = (embed and embedder, multilingual), (ranking.graph_expansion, ranking.word_expansion)
        inputs = self._bundle.keywords, models, weights, bool(ranking.entities), rewrite
        return self._work.once("enrich", inputs, enriched)

    def _retrieved(self, clauses: list[EnrichedClause], avoided: list[Clause]) -> QueryRetrieval:
        engine, separate, ranking = self._pipeline.engine, self._pipeline.separate, self._ranking
        asked = [(one.clause, None if one.vector is None else one.vector.tobytes()) for one in clauses]
        inputs = id(engine), ranking.title_words, ranking.strictness, separate, asked, avoided
        work = partial(retrieve, clauses, avoided, engine, self._view, ranking, separate, self._degraded)
        return self._work.once("retrieve", inputs, work)

    def _clause_features(
        self, clause: EnrichedClause, found: Retrieval | None, allowed: Mask, named: Rows
    ) -> FeatureMatrix:
        if found is None:
            return self._pipeline.course_features(np.flatnonzero(allowed))

        def begun() -> tuple[ClauseContext, dict[Feature, Scores | None]]:
            candidates = find_candidates(clause, found, allowed, self._bundle, self._ranking, named)
            visible = self._view.visible if self._view.hides_any else None
            return ClauseContext(clause, candidates, self._bundle, visible=visible), {}

        first, known = self._work.once("candidates", (id(clause), id(found), allowed.tobytes()), begun)
        if not len((candidates := first.candidates).rows):
            return FeatureMatrix.of(NO_ROWS, {})
        first_pass = CLAUSE_SIGNALS.compute(first, self._ranking, known)
        matrix = self._pipeline.course_features(candidates.rows).having(first_pass)
        context = SecondPassContext(clause, candidates, self._bundle, self._pipeline.scorer.score(matrix).scores)
        matrix = matrix.having(SECOND_PASS_SIGNALS.compute(context, self._ranking))
        matrix = below_exact_matches(self._pipeline.scorer.score(matrix), candidates)
        matrix = matrix.having({ALL_WORDS: candidates.has_all_words.astype(np.float32)})
        return matrix.take(np.flatnonzero(candidates.matches))
