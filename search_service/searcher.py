"""Replies from one bundle: pages of hits, courses and their neighbours."""

import threading
import uuid
from collections.abc import Sequence
from datetime import date
from functools import cache, lru_cache

import numpy as np
from cachetools import LRUCache
from msgspec.structs import astuple, replace

from concept_rl.concepts import Concepts
from course_ranking.ordering import first_of_each_group
from course_ranking.pipeline import Pipeline, Ranked
from course_ranking.request import Request, check_filters, check_size
from learning_paths.planner import Planner
from learning_paths.syllabus import Syllabus
from search_core.course import Course
from search_core.filters import field_named, find_field
from search_core.ragged import Rows
from search_core.settings import Search
from search_core.stages import StageTimer
from search_core.view import CatalogueView
from search_core.visibility import passing_any
from search_service.bands import bands
from search_service.completions import Completions
from search_service.facets import FacetCounter
from search_service.highlights import Highlighter, shortened
from search_service.reply import FacetValue, Highlights, Hit, Reply, RewriteSummary, Suggestion
from search_service.senses import agreeing_entities
from search_service.suggester import Suggester

#: The characters of a description in a hit, which is more than a result list shows.
_DESCRIPTION = 400
#: What a reply's facets take in the cache, counted in hits.
_FACET_COST = 10
#: Sets of filters whose views are kept. A site has a few, and each takes some bytes for every keyword.
_CACHED_VIEWS = 16
#: Lists of facets whose counters are kept. Each takes some bytes for every course.
_CACHED_COUNTERS = 8


class Searcher:
    """The cache lives and dies with the bundle and the rules, so it can never answer from others."""

    def __init__(
        self, pipeline: Pipeline, syllabus: Syllabus | None, concepts: Concepts | None, settings: Search
    ) -> None:
        self.pipeline = pipeline
        self.bundle = pipeline.bundle
        self._settings = settings
        self.view = pipeline.view
        self._narrowed = lru_cache(_CACHED_VIEWS)(self.view.narrowed)
        self._completions = Completions(self.view)
        self._suggester = lru_cache(_CACHED_VIEWS)(self._new_suggester)
        self._suggester(())
        self._facets = [field for name in settings.facets if (field := find_field(name, self.view.fields))]
        if settings.facets == Search().facets:
            self._facets += self.view.roles.facets
        self._bands = cache(self._new_bands)
        self._counter = lru_cache(_CACHED_COUNTERS)(self._new_counter)
        self._usual_counter = self._new_counter(self._facets)
        # Which run stands for a course depends on the day.
        self._cache = LRUCache[tuple[Request, date], Reply](
            settings.cache_hits, lambda reply: len(reply.hits) + _FACET_COST
        )
        self._caching = threading.Lock()
        self._restricted: dict[tuple[str, ...], Searcher] = {}
        self.syllabus, self.concepts = syllabus, concepts
        self.planner = Planner(self.bundle, syllabus, pipeline.prior, self.view) if syllabus else None

    def view_for(self, filters: tuple[str, ...]) -> CatalogueView:
        check_filters(filters)
        return self._narrowed(filters)

    def restricted(self, filters: tuple[str, ...]) -> "Searcher":
        """As if every course that passes none of the operator's filters were hidden. It lives as long as this one."""
        if filters not in self._restricted:
            pipeline = self.pipeline.restricted(passing_any(self.bundle, filters))
            self._restricted[filters] = Searcher(pipeline, self.syllabus, self.concepts, self._settings)
        return self._restricted[filters]

    def search(self, request: Request, *, skip_rerank: bool = False, timer: StageTimer | None = None) -> Reply:
        key = request, date.today()
        with self._caching:
            reply = self._cache.get(key)
        if reply is None:
            timer = timer or StageTimer()
            reply = self._answer(request, skip_rerank, timer)
            timer.end("present")
            if not reply.degraded and len(reply.hits) + _FACET_COST <= self._cache.maxsize:
                with self._caching:
                    self._cache[key] = reply
        return replace(reply, query_id=str(uuid.uuid4()))

    def suggest(self, text: str, size: int = 8, filters: tuple[str, ...] = ()) -> list[Suggestion]:
        request = Request(text, size, filters=filters)
        return self._suggester(filters).suggest(request.text, request.size)

    def course(self, course_id: str, filters: tuple[str, ...] = ()) -> Course:
        return self.view.course(self.view_for(filters).row(course_id))

    def runs(self, course_id: str) -> list[Course]:
        """The other runs or sections of the course."""
        row, groups = self.view.row(course_id), self.bundle.columns.groups
        rows = self.view.only_visible(np.flatnonzero(groups == groups[row]))
        return [self.view.course(other) for other in rows.tolist() if other != row]

    def similar(self, course_id: str, size: int = 6, filters: tuple[str, ...] = ()) -> list[Course]:
        """The nearest other courses that pass the filters, one run of each. None is as far as chance would be."""
        check_size(size)
        nearest = self.nearest(self.view.row(course_id), filters)
        return [self.view.course(other) for other in nearest[:size].tolist()]

    def nearest(self, row: int, filters: tuple[str, ...] = ()) -> Rows:
        vectors, columns = self.bundle.vectors, self.bundle.columns
        others = self.view_for(filters).visible & (columns.groups != columns.groups[row])
        opening, threshold = vectors.passages[vectors.starts[row]], self.bundle.manifest.calibration.threshold
        rows = self.pipeline.engine.nearest(opening, threshold, others)
        rows = vectors.by_likeness(row, rows)
        return rows[first_of_each_group(rows, columns)[0]]

    def _new_suggester(self, filters: tuple[str, ...]) -> Suggester:
        speller = self.pipeline.rewriter.speller
        return Suggester(self.view_for(filters), self._completions, speller, self.pipeline.prior)

    def _new_bands(self, field: str) -> list[str] | None:
        return bands(field, self.bundle.columns, np.flatnonzero(self.view.visible))

    def _new_counter(self, names: Sequence[str]) -> FacetCounter:
        return FacetCounter([field_named(name, self.view.fields) for name in names], self.bundle.columns, self._bands)

    def _answer(self, request: Request, skip_rerank: bool, timer: StageTimer) -> Reply:
        counter = self._usual_counter if request.facets is None else self._counter(request.facets)
        ranked = self.pipeline.rank(request, skip_rerank=skip_rerank, timer=timer)
        rewrite, view = ranked.rewrite, self.view
        facets = counter.count(ranked.matched, ranked.passing, size=self._settings.facet_size, grouped=ranked.grouped)
        if view.hides_any:
            facets = {field: tuple(one for one in own if self._may_list(field, one)) for field, own in facets.items()}
        return Reply(
            query_id="",
            total=len(ranked.results.rows),
            hits=self._hits(ranked, request),
            facets=facets,
            rewrite=RewriteSummary(
                text=rewrite.text,
                corrected=rewrite.corrected,
                preferences=rewrite.preferences,
                entities=agreeing_entities(ranked, view),
                expansions=rewrite.expansions,
                clauses=rewrite.clauses if request.explain else None,
                language=rewrite.language,
            ),
            degraded=ranked.degraded,
            bundle=self.bundle.manifest.version,
            approximate=ranked.approximate,
        )

    def _may_list(self, field: str, facet: FacetValue) -> bool:
        """A chosen value is listed even with no hits, which would confirm a guess at a hidden course's label."""
        return self.view.may_list(field, facet.value) and (facet.count > 0 or self.view.has_label(field, facet.value))

    def _hits(self, ranked: Ranked, request: Request) -> tuple[Hit, ...]:
        page, results = slice(request.start, request.start + request.size), ranked.results
        rows, scores, runs = results.rows[page].tolist(), results.scores[page].tolist(), ranked.runs[page].tolist()
        parts = results.take(np.arange(len(results.rows))[page]).parts() if request.explain else None
        highlighter, hits = Highlighter(ranked.rewrite, self.bundle.analyzer, self.bundle.word_forms), []
        for at, course in enumerate(list(map(self.view.course, rows))):
            explanation = None if parts is None else {name: round(float(part[at]), 4) for name, part in parts.items()}
            hits.append(
                Hit(
                    *astuple(replace(course, description=shortened(course.description, _DESCRIPTION))),
                    score=round(scores[at], 4),
                    highlights=Highlights(highlighter.whole(course.title), highlighter.snippet(course.description)),
                    runs=runs[at],
                    explanation=explanation,
                )
            )
        return tuple(hits)
