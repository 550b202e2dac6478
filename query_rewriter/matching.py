"""A Rewrite to its match set: embed, link, expand and retrieve each clause, then join them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from es_plugin.engine import NO_ROWS, Engine, Probe, Retrieval
from query_rewriter.expansion import expand, typed_keywords
from query_rewriter.fusion import Matches, Reading, fuse, knows_a_word, probe_for, union
from query_rewriter.linking import link_entities
from query_rewriter.prior import course_prior
from query_rewriter.rewriter import Rewriter
from query_rewriter.stages import optional
from search_core.bundle import Bundle
from search_core.errors import EngineError
from search_core.filters import parse_filters
from search_core.inference.embedder import Embedder
from search_core.ragged import Rows, Scores
from search_core.rewrite import Clause, Preference, Rewrite
from search_core.settings import Ranking
from search_core.vectors import centred
from search_core.view import CatalogueView

log = logging.getLogger(__name__)

_AVOIDED = -2.0


@dataclass(frozen=True)
class Parts:
    """What a pipeline runs on."""

    bundle: Bundle
    view: CatalogueView
    rewriter: Rewriter
    engine: Engine
    embedder: Embedder


class Matcher:
    def __init__(self, parts: Parts, ranking: Ranking) -> None:
        self._parts = parts
        self._ranking = ranking
        self.prior = course_prior(parts.bundle.columns, ranking)

    def match(self, rewrite: Rewrite, degraded: list[str]) -> tuple[Rewrite, Matches]:
        """Also gives the rewrite with what the query's vectors added to it."""
        parts, ranking = self._parts, self._ranking
        readings = [self._read(clause, degraded) for clause in rewrite.clauses]
        avoided = {wish: parts.rewriter.literal(wish.avoid) for wish in rewrite.preferences if wish.avoid}
        exclusions = dict.fromkeys(other for clause in rewrite.clauses for other in _exclusions(clause))
        asked = [*readings, *(Reading(clause) for clause in (*exclusions, *avoided.values()))]
        probes = {
            id(reading): probe_for(reading, parts.bundle, parts.view, ranking)
            for reading in asked
            if any(slot.alternatives[0].terms for slot in reading.clause.slots)
        }
        found = dict(zip(probes, self._retrieve(list(probes.values()), bool(exclusions), degraded), strict=True))
        having = {
            reading.clause: found[id(reading)].complete for reading in asked[len(readings) :] if id(reading) in found
        }

        def without_excluded(clause: Clause) -> np.ndarray:
            allowed = parts.view.visible.copy()
            for other in clause.excluded:
                rows = having.get(other, np.arange(len(allowed)))
                allowed[rows[without_excluded(other)[rows]]] = False
            return allowed

        each = []
        for reading in readings:
            allowed = without_excluded(reading.clause)
            if probe := probes.get(id(reading)):
                each.append(fuse(reading, probe, found[id(reading)], allowed, parts.bundle, ranking, self.prior))
            else:
                each.append(Matches(np.flatnonzero(allowed), {"prior": self.prior[allowed]}))
        matches = union(each)
        if rewrite.preferences:
            shunned = {wish: having.get(clause, NO_ROWS) for wish, clause in avoided.items()}
            lifts = [self._lift(wish, matches.rows, shunned.get(wish, NO_ROWS)) for wish in rewrite.preferences]
            matches = Matches(
                matches.rows, {**matches.parts, "preferences": ranking.preferences * np.sum(lifts, axis=0)}
            )
        entities = {number: entity for reading in readings for number, entity in reading.entities.items()}
        expansions = {one.text: one for reading in readings if reading.expanded for one in reading.expanded.expansions}
        return replace(
            rewrite,
            clauses=tuple(reading.clause for reading in readings),
            entities=tuple(entities.values()),
            expansions=tuple(expansions.values()),
        ), matches

    def _read(self, clause: Clause, degraded: list[str]) -> Reading:
        parts, ranking = self._parts, self._ranking
        if not clause.slots or not (ranking.meaning or ranking.title_meaning):
            return Reading(clause)
        if (vector := optional("meaning", degraded, parts.embedder.query, clause.text)) is None:
            return Reading(clause)
        context, entities, rivals = (parts.bundle, parts.view), {}, tuple[int, ...]()
        if ranking.entities and (
            linked := optional("entities", degraded, link_entities, clause, vector, *context, parts.rewriter)
        ):
            clause, vector, entities, rivals = linked.clause, linked.vector, linked.entities, linked.rivals
        direction, expanded = centred(vector, parts.bundle.knowledge.centre), None
        seeds = typed_keywords(clause, *context)
        # Nonsense has near keywords too.
        if (ranking.graph_expansion or ranking.word_expansion) and knows_a_word(clause, parts.view):
            expanded = optional("expansion", degraded, expand, clause, seeds, direction, *context, ranking)
        return Reading(clause, vector, direction, entities, rivals, seeds, expanded)

    def _retrieve(self, probes: list[Probe], excludes: bool, degraded: list[str]) -> list[Retrieval]:
        """Without its cluster, a search goes on by meaning alone, unless it has words that must or must not occur."""
        try:
            return self._parts.engine.retrieve(probes)
        except EngineError as error:
            if excludes or any(probe.vector is None or any(slot.required for slot in probe.slots) for probe in probes):
                raise
            log.error("Searching by meaning alone: %s", error)
        degraded.append("words")
        near = (self._parts.bundle.vectors.within(p.vector, p.threshold) for p in probes if p.vector is not None)
        return [Retrieval(NO_ROWS, np.empty(0, np.float32), NO_ROWS, rows) for rows in near]

    def _lift(self, wish: Preference, rows: Rows, avoided: Rows) -> Scores:
        """1 for a course that meets the wish, and a half for one whose record does not say."""
        if wish.filter is None:
            return _AVOIDED * np.isin(rows, avoided).astype(np.float32)
        columns = self._parts.bundle.columns
        (wanted,) = parse_filters([wish.filter], columns.labels)
        stated = replace(wanted, values=tuple(label for label in columns.labels[wanted.field] if label != "All levels"))
        return np.where(wanted.passes(rows, columns), 1, 0.5 * ~stated.passes(rows, columns)).astype(np.float32)


def _exclusions(clause: Clause) -> Iterator[Clause]:
    for other in clause.excluded:
        yield other
        yield from _exclusions(other)
