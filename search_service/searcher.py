"""Replies from one bundle: pages of hits, courses and their neighbours."""

import copy
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache

import numpy as np
from cachetools import LRUCache, cached

from concept_rl.concepts import Concepts
from course_ranking.interleaving import Challenger, interleaved
from course_ranking.ordering import first_of_each_group
from course_ranking.pipeline import Pipeline, Ranked
from course_ranking.request import Request, check_filters, check_size
from learning_paths.planner import Planner
from learning_paths.syllabus import Syllabus
from search_core.bundle import Bundle
from search_core.caching import cached_method
from search_core.course import Course
from search_core.edits.layer import EditedBundle
from search_core.filters import field_named, find_field
from search_core.ragged import Rows
from search_core.restriction import Restriction
from search_core.settings import Search
from search_core.stages import StageTimer
from search_core.view import CatalogueView
from search_service.bands import bands
from search_service.challenge import Challenge
from search_service.completions import Completions
from search_service.facets import FacetCounter
from search_service.hits import page_of_hits
from search_service.reply import FacetValue, Reply, RewriteSummary, Suggestion
from search_service.senses import agreeing_entities
from search_service.stats import field_stats
from search_service.suggester import Suggester
from search_service.tossing import CachedReply, LearnersReply, reach

#: What a reply's facets take in the cache at least, counted in hits, and how many of their values take as much as one.
_FACET_COST = 10
_VALUES_PER_HIT = 25
#: Sets of filters whose views are kept. A site has a few, and each takes some bytes for every keyword.
_CACHED_VIEWS = 16
#: Lists of facets whose counters are kept. Each takes some bytes for every course.
_CACHED_COUNTERS = 8


def _cache_cost(answer: CachedReply) -> int:
    reply = answer.reply
    return len(reply.hits) + max(_FACET_COST, sum(map(len, reply.facets.values())) // _VALUES_PER_HIT)


@dataclass
class _Tenant:
    #: With the edits as of its last request.
    latest: "Searcher"


class Searcher:
    """The cache lives and dies with the bundle and the rules, so it can never answer from others."""

    def __init__(
        self,
        pipeline: Pipeline,
        syllabus: Syllabus | None,
        concepts: Concepts | None,
        settings: Search,
        challenge: Challenge | None = None,
    ) -> None:
        self._settings = settings
        self._syllabus, self._concepts, self._challenge = syllabus, concepts, challenge
        self._completions = Completions(pipeline.view)
        # Every searcher that is made from this one shares it. Which run stands for a course depends on the day.
        self._cache = LRUCache[tuple[Request, str, date, int, tuple[Restriction, ...]], CachedReply](
            settings.cache_hits, _cache_cost
        )
        self._caching = threading.Lock()
        #: Those that it was made by.
        self._restrictions: tuple[Restriction, ...] = ()
        #: The one without edits that it was made from, if it is not that one.
        self._unedited: Searcher | None = None
        self._rank_with(pipeline)

    def _rank_with(self, pipeline: Pipeline) -> None:
        """Starts afresh all that depends on the pipeline's view."""
        self.pipeline, self.view, self.bundle, settings = pipeline, pipeline.view, pipeline.bundle, self._settings
        self._narrowed = lru_cache(_CACHED_VIEWS)(self.view.narrowed)
        self._suggester = cached_method(self._new_suggester, _CACHED_VIEWS)
        self._facets = [field for name in settings.facets if (field := find_field(name, self.view.fields))]
        if settings.facets == Search().facets:
            self._facets += self.view.roles.facets
        self._bands = cached_method(self._new_bands, None)
        self._counter = cached_method(self._new_counter, _CACHED_COUNTERS)
        for name in ("syllabus", "concepts", "planner", "challenger", "_usual_counter", "_restricted"):
            vars(self).pop(name, None)

    def edited(self, bundle: Bundle) -> "Searcher":
        """For its own bundle after edits. It takes milliseconds, where a new one would take a second to warm."""
        if bundle.last_edit <= self.bundle.last_edit or not isinstance(bundle, EditedBundle):
            return self
        other = copy.copy(self)
        other._rank_with(self.pipeline.edited(bundle))
        other._unedited, other._completions = self._unedited or self, self._completions.edited(other.view)
        return other

    def challenged_by(self, challenge: Challenge | None) -> "Searcher":
        """In another experiment, or in none. It keeps its pipeline, and so is made at once."""
        other = copy.copy(self)
        other._challenge, other._unedited = challenge, self._unedited and self._unedited.challenged_by(challenge)
        other._rank_with(self.pipeline)
        return other

    def warm(self) -> None:
        self.pipeline.warm()
        self._suggester(())
        _ = self._usual_counter, self.planner
        if self.challenger:
            self.challenger.pipeline.warm()

    @cached_property
    def challenger(self) -> Challenger | None:
        return self._challenge.beside(self.pipeline) if self._challenge else None

    @cached_property
    def syllabus(self) -> Syllabus | None:
        return self._syllabus and self._syllabus.padded(len(self.bundle.courses))

    @cached_property
    def concepts(self) -> Concepts | None:
        return self._concepts and self._concepts.padded(len(self.bundle.courses))

    @cached_property
    def planner(self) -> Planner | None:
        return Planner(self.bundle, self.syllabus, self.pipeline.prior, self.view) if self.syllabus else None

    def view_for(self, filters: tuple[str, ...]) -> CatalogueView:
        check_filters(filters)
        return self._narrowed(filters)

    def restricted(self, restriction: Restriction) -> "Searcher":
        """As if every course that the restriction does not allow were hidden. It is made from the bundle as stored."""
        tenant = (self._unedited or self)._restricted(restriction)
        searcher = tenant.latest = tenant.latest.edited(self.bundle)
        return searcher

    def search(self, request: Request) -> Reply:
        """By the served ranking alone, whatever experiment is live."""
        return self._cached_answer(request, None, False, StageTimer()).for_learner(request, "").reply

    def serve(
        self, request: Request, learner: str = "", *, skip_rerank: bool = False, timer: StageTimer | None = None
    ) -> LearnersReply:
        """A learner's search, which takes part in any experiment. `learner` is any lasting name of theirs, or empty."""
        challenger = self.challenger if request.text.strip() else None
        return self._cached_answer(request, challenger, skip_rerank, timer or StageTimer()).for_learner(
            request, learner
        )

    def suggest(self, text: str, size: int = 8, filters: tuple[str, ...] = ()) -> list[Suggestion]:
        request = Request(text, size, filters=filters)
        found = self._suggester(filters).suggest(request.text, request.size)
        visible = self.pipeline.visible_for(request.text)
        return [one for one in found if one.id is None or visible[self.bundle.columns.row_of[one.id]]]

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
        self.bundle.manifest.require("similar")
        nearest = self.nearest(self.view.row(course_id), filters)
        return [self.view.course(other) for other in nearest[:size].tolist()]

    def nearest(self, row: int, filters: tuple[str, ...] = ()) -> Rows:
        vectors, columns = self.bundle.vectors, self.bundle.columns
        others = self.view_for(filters).visible & (columns.groups != columns.groups[row])
        opening, threshold = vectors.of_course(row)[1], self.bundle.manifest.calibration.threshold
        rows = self.pipeline.engine.nearest(opening, threshold, others)
        rows = vectors.by_likeness(row, rows)
        return rows[first_of_each_group(rows, columns)[0]]

    @cached_property
    def _restricted(self) -> Callable[[Restriction], _Tenant]:
        """Concurrent requests of a new tenant wait for one build, and hold up no other tenant."""
        kept = LRUCache[object, _Tenant](self._settings.cache_tenants)
        return cached(kept, condition=threading.Condition())(self._new_restricted)

    def _new_restricted(self, restriction: Restriction) -> _Tenant:
        other = copy.copy(self)
        other._restrictions += (restriction,)
        other._rank_with(self.pipeline.restricted(restriction))
        other._usual_counter = self._usual_counter.restricted(other._facets, other._bands)
        other.planner = self.planner and self.planner.restricted(other.view)
        return _Tenant(other)

    def _new_suggester(self, filters: tuple[str, ...]) -> Suggester:
        speller = self.pipeline.rewriter.speller
        return Suggester(self.view_for(filters), self._completions, speller, self.pipeline.prior)

    def _new_bands(self, field: str) -> list[str] | None:
        return bands(field, self.bundle.columns, np.flatnonzero(self.view.visible))

    @cached_property
    def _usual_counter(self) -> FacetCounter:
        return self._new_counter(self._facets)

    def _new_counter(self, names: Sequence[str]) -> FacetCounter:
        return FacetCounter([field_named(name, self.view.fields) for name in names], self.bundle.columns, self._bands)

    def _cached_answer(
        self, request: Request, challenger: Challenger | None, skip_rerank: bool, timer: StageTimer
    ) -> CachedReply:
        experiment = challenger.experiment if challenger else ""
        key = request, experiment, date.today(), self.bundle.last_edit, self._restrictions
        with self._caching:
            answer = self._cache.get(key)
        if answer is None:
            ranked, draft = interleaved(self.pipeline, challenger, request, skip_rerank=skip_rerank, timer=timer)
            reply = self._reply(request, ranked, reach(request, draft.pairs))
            answer = CachedReply(reply, ranked.nearness, experiment, draft)
            timer.end("present")
            if not reply.degraded and _cache_cost(answer) <= self._cache.maxsize:
                with self._caching:
                    self._cache[key] = answer
        return answer

    def _reply(self, request: Request, ranked: Ranked, page: slice) -> Reply:
        counter = self._usual_counter if request.facets is None else self._counter(request.facets)
        rewrite, view = ranked.rewrite, self.view
        size = request.facet_size or self._settings.facet_size
        facets = counter.count(
            ranked.matched, ranked.passing, size=size, grouped=ranked.grouped, query=request.facet_query
        )
        if view.hides_any:
            facets = {field: tuple(one for one in own if self._may_list(field, one)) for field, own in facets.items()}
        return Reply(
            query_id="",
            total=len(ranked.results.rows),
            hits=page_of_hits(ranked, page, view, explain=request.explain),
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
            degraded=(*ranked.degraded, "meaning") if self.bundle.manifest.pending else ranked.degraded,
            bundle=self.bundle.manifest.version,
            approximate=ranked.approximate,
            stats=field_stats(request.stats, ranked.matched, ranked.passing, view) if request.stats else {},
            pending=self.bundle.manifest.pending,
        )

    def _may_list(self, field: str, facet: FacetValue) -> bool:
        """A chosen value is listed even with no hits, which would confirm a guess at a hidden course's label."""
        return self.view.may_list(field, facet.value) and (facet.count > 0 or self.view.has_label(field, facet.value))
