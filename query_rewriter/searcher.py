"""Replies from one bundle: pages of hits, courses and their neighbours."""

import threading
import uuid

import numpy as np
from cachetools import LRUCache
from msgspec.structs import asdict, replace

from learning_paths.planner import Planner
from query_rewriter.facets import count_facets
from query_rewriter.filters import field_named, find_field
from query_rewriter.guides import Guides
from query_rewriter.highlights import Highlighter, shortened
from query_rewriter.ordering import first_of_each_group
from query_rewriter.pipeline import Pipeline, Ranked
from query_rewriter.reply import FacetValue, Highlights, Hit, Reply, RewriteSummary, Suggestion
from query_rewriter.request import Request, check_size
from query_rewriter.stages import Laps
from query_rewriter.suggester import Suggester
from search_core.course import Course
from search_core.errors import NotFoundError
from search_core.ragged import Rows
from search_core.settings import Search

_DESCRIPTION = 400
#: What a reply's facets take in the cache, counted in hits.
_FACET_COST = 10
#: Fields whose labels are made from many courses, hidden ones too.
_LABELLED = ("topic", "cluster")


class Searcher:
    """The cache lives and dies with the bundle and the rules, so it can never answer from others."""

    def __init__(self, pipeline: Pipeline, guides: Guides, settings: Search) -> None:
        self.pipeline = pipeline
        self.bundle = pipeline.bundle
        self._settings = settings
        self._curation = pipeline.parts.curation
        self._suggester = Suggester(pipeline.parts, pipeline.prior)
        #: Hidden courses do not count.
        self.size = int(self._curation.visible.sum())
        self._facets = [field for name in settings.facets if (field := find_field(name, self.bundle.columns))]
        self._cache = LRUCache[Request, Reply](settings.cache_hits, lambda reply: len(reply.hits) + _FACET_COST)
        self._caching = threading.Lock()
        self.guides = guides
        self.planner = (
            Planner(self.bundle, guides.syllabus, pipeline.prior, self._curation) if guides.syllabus else None
        )

    def search(self, request: Request, *, hurried: bool = False, laps: Laps | None = None) -> Reply:
        with self._caching:
            reply = self._cache.get(request)
        if reply is None:
            laps = laps or Laps()
            reply = self._answer(request, hurried, laps)
            laps.end("present")
            if not reply.degraded and len(reply.hits) + _FACET_COST <= self._cache.maxsize:
                with self._caching:
                    self._cache[request] = reply
        return replace(reply, query_id=str(uuid.uuid4()))

    def suggest(self, text: str, size: int = 8) -> list[Suggestion]:
        request = Request(text, size)
        return self._suggester.suggest(request.text, request.size)

    def course(self, course_id: str) -> Course:
        return self.shown(self.row(course_id))

    def runs(self, course_id: str) -> list[Course]:
        """The other runs or sections of the course."""
        row, groups = self.row(course_id), self.bundle.columns.groups
        rows = np.flatnonzero((groups == groups[row]) & self._curation.visible)
        return [self.shown(other) for other in rows.tolist() if other != row]

    def similar(self, course_id: str, size: int = 6) -> list[Course]:
        """The nearest other courses, one run of each, leaving out any that are no nearer than chance."""
        check_size(size)
        return [self.shown(other) for other in self.nearest(self.row(course_id))[:size].tolist()]

    def nearest(self, row: int) -> Rows:
        vectors, columns = self.bundle.vectors, self.bundle.columns
        rows = vectors.within(vectors.passages[vectors.starts[row]], self.bundle.manifest.calibration.threshold)
        rows = vectors.by_likeness(
            row, rows[(columns.groups[rows] != columns.groups[row]) & self._curation.visible[rows]]
        )
        return rows[first_of_each_group(rows, columns)[0]]

    def shown(self, row: int) -> Course:
        course = self.bundle.courses[row]
        if not (unnamed := self._curation.withheld_entities).isdisjoint(course.entities):
            course = replace(course, entities=tuple(one for one in course.entities if one not in unnamed))
        withheld = [field for field in _LABELLED if not self._curation.may_show(getattr(course, field))]
        return replace(course, **dict.fromkeys(withheld, "")) if withheld else course

    def row(self, course_id: str) -> int:
        if (row := self.bundle.columns.row_of.get(course_id)) is None or not self._curation.visible[row]:
            raise NotFoundError(f"There is no course {course_id[:200]!r}. It may have been removed: search for it.")
        return row

    def _answer(self, request: Request, hurried: bool, laps: Laps) -> Reply:
        columns = self.bundle.columns
        fields = self._facets if request.facets is None else [field_named(name, columns) for name in request.facets]
        ranked = self.pipeline.rank(request, hurried=hurried, laps=laps)
        rewrite, size = ranked.rewrite, self._settings.facet_size
        facets = count_facets(fields, ranked.matched, ranked.passing, columns, size=size, grouped=ranked.grouped)
        if self.size < len(self._curation.visible):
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
                entities=rewrite.entities,
                expansions=rewrite.expansions,
                clauses=rewrite.clauses if request.explain else None,
            ),
            degraded=ranked.degraded,
            bundle=self.bundle.manifest.version,
        )

    def _may_list(self, field: str, facet: FacetValue) -> bool:
        """A chosen value is listed even with no hits, which would confirm a guess at a hidden course's label."""
        curation = self._curation
        if field in _LABELLED and not curation.may_show(facet.value):
            return False
        if field == "entities" and facet.value in curation.withheld_entities:
            return False
        return facet.count > 0 or field in self.bundle.columns.numbers or curation.has_label(field, facet.value)

    def _hits(self, ranked: Ranked, request: Request) -> tuple[Hit, ...]:
        positions = np.arange(len(ranked.runs))[request.start : request.start + request.size]
        page = ranked.results.take(positions)
        highlighter = Highlighter(ranked.rewrite, self.bundle.analyzer)
        hits = []
        for at, (row, score) in enumerate(zip(page.rows.tolist(), page.scores.tolist(), strict=True)):
            course = self.shown(row)
            parts = {name: round(float(part[at]), 4) for name, part in page.parts.items()} if request.explain else None
            hits.append(
                Hit(
                    **asdict(replace(course, description=shortened(course.description, _DESCRIPTION))),
                    score=round(score, 4),
                    highlights=Highlights(highlighter.whole(course.title), highlighter.snippet(course.description)),
                    runs=int(ranked.runs[positions[at]]),
                    explanation=parts,
                )
            )
        return tuple(hits)
