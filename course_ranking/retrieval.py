"""Asks the engine about a query's clauses, and about the words that it excludes or avoids, in one round trip."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from es_plugin.engine import NO_ROWS, Engine, EngineQuery, Retrieval, separate_field
from query_rewriter.enrichment import EnrichedClause
from search_core.errors import EngineError
from search_core.manifest import Calibration
from search_core.ragged import Rows
from search_core.rewrite import Clause
from search_core.searched_fields import TAG_WEIGHT
from search_core.settings import Ranking
from search_core.vectors import Vectors
from search_core.view import CatalogueView
from search_core.visibility import Mask

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class QueryRetrieval:
    #: For each clause, what the engine found. None for one with no words, which every course matches.
    of_clauses: list[Retrieval | None]
    #: For each excluded or avoided clause that has words, the courses that have them all.
    containing: dict[Clause, Rows]

    def allowed(self, clause: Clause, visible: Mask) -> Mask:
        """The visible courses, less those that the clause excludes. An exclusion may have exclusions of its own."""
        allowed = visible.copy()
        for other in clause.excluded:
            rows = self.containing.get(other, np.arange(len(visible)))
            allowed[rows[self.allowed(other, visible)[rows]]] = False
        return allowed


def retrieve(
    clauses: Sequence[EnrichedClause],
    avoided: Sequence[Clause],
    engine: Engine,
    view: CatalogueView,
    ranking: Ranking,
    separate: dict[str, float],
    degraded: list[str],
) -> QueryRetrieval:
    excluded = [other for one in clauses for other in _exclusions(one.clause)]
    unwanted = [clause for clause in dict.fromkeys((*excluded, *avoided)) if _has_words(clause)]
    asked = [*(one for one in clauses if _has_words(one.clause)), *map(EnrichedClause, unwanted)]
    queries = [_engine_query(one, view, ranking, separate) for one in asked]
    try:
        answers = iter(engine.retrieve(queries))
    except EngineError as error:
        if excluded or not all(map(_can_do_without_words, queries)):
            raise
        log.error("Searching by meaning alone: %s", error)
        degraded.append("words")
        answers = (_by_meaning_alone(query, view.bundle.vectors) for query in queries)
    of_clauses = [next(answers) if _has_words(one.clause) else None for one in clauses]
    return QueryRetrieval(of_clauses, {clause: found.complete for clause, found in zip(unwanted, answers, strict=True)})


def similarity_threshold(clause: EnrichedClause, calibration: Calibration, ranking: Ranking) -> float:
    """The cosine at which a course matches by meaning alone."""
    threshold = calibration.threshold if clause.has_known_word else calibration.nonsense_threshold
    return threshold + ranking.strictness * calibration.cosine_spread


def _engine_query(
    clause: EnrichedClause, view: CatalogueView, ranking: Ranking, separate: dict[str, float]
) -> EngineQuery:
    manifest = view.bundle.manifest
    weights = {"title": ranking.title_words, "body": 1.0, "tags": TAG_WEIGHT}
    weights |= {separate_field(manifest.separate_fields.index(field)): weight for field, weight in separate.items()}
    threshold = similarity_threshold(clause, manifest.calibration, ranking)
    return EngineQuery(clause.clause.slots, weights, clause.vector, threshold, view.visible if view.hides_any else None)


def _can_do_without_words(query: EngineQuery) -> bool:
    return query.vector is not None and not any(slot.required for slot in query.slots)


def _by_meaning_alone(query: EngineQuery, vectors: Vectors) -> Retrieval:
    near = NO_ROWS if query.vector is None else vectors.within(query.vector, query.threshold)
    return Retrieval(NO_ROWS, np.empty(0, np.float32), NO_ROWS, near)


def _has_words(clause: Clause) -> bool:
    return any(slot.alternatives[0].terms for slot in clause.slots)


def _exclusions(clause: Clause) -> Iterator[Clause]:
    for other in clause.excluded:
        yield other
        yield from _exclusions(other)
