"""Replies from one bundle: pages of hits, courses and their neighbours."""

import threading
import uuid

import numpy as np
from cachetools import LRUCache
from msgspec.structs import asdict, replace

from query_rewriter.facets import count_facets
from query_rewriter.filters import field_named, find_field
from query_rewriter.highlights import Highlighter, shortened
from query_rewriter.ordering import first_of_each_group
from query_rewriter.pipeline import Pipeline, Ranked
from query_rewriter.reply import Highlights, Hit, Reply, RewriteSummary
from query_rewriter.request import Request, check_size
from search_core.course import Course
from search_core.errors import NotFoundError
from search_core.settings import Search
from search_core.vectors import cosines

_DESCRIPTION = 400
#: What a reply's facets take in the cache, counted in hits.
_FACET_COST = 10


class Searcher:
    """The cache lives and dies with the bundle, so it can never answer from another one."""

    def __init__(self, pipeline: Pipeline, settings: Search) -> None:
        self.pipeline = pipeline
        self.bundle = pipeline.bundle
        self._settings = settings
        self._facets = [field for name in settings.facets if (field := find_field(name, self.bundle.columns))]
        self._cache = LRUCache[Request, Reply](settings.cache_hits, lambda reply: len(reply.hits) + _FACET_COST)
        self._caching = threading.Lock()

    def search(self, request: Request) -> Reply:
        with self._caching:
            reply = self._cache.get(request)
        if reply is None:
            reply = self._answer(request)
            if not reply.degraded and len(reply.hits) + _FACET_COST <= self._cache.maxsize:
                with self._caching:
                    self._cache[request] = reply
        return replace(reply, query_id=str(uuid.uuid4()))

    def course(self, course_id: str) -> Course:
        return self.bundle.courses[self._row(course_id)]

    def runs(self, course_id: str) -> list[Course]:
        """The other runs or sections of the course."""
        row, groups = self._row(course_id), self.bundle.columns.groups
        return [self.bundle.courses[other] for other in np.flatnonzero(groups == groups[row]).tolist() if other != row]

    def similar(self, course_id: str, size: int = 6) -> list[Course]:
        """The nearest other courses, one run of each, leaving out any that are no nearer than chance."""
        check_size(size)
        row, vectors, columns = self._row(course_id), self.bundle.vectors, self.bundle.columns
        opening = vectors.openings(np.array([row]))[0]
        rows = vectors.within(opening, self.bundle.manifest.calibration.threshold)
        rows = rows[columns.groups[rows] != columns.groups[row]]
        likeness = cosines(opening, vectors.openings(rows)) + vectors.title_similarity(vectors.titles[row], rows)
        rows = rows[np.argsort(-likeness, kind="stable")]
        return [self.bundle.courses[other] for other in rows[first_of_each_group(rows, columns)[0][:size]]]

    def _row(self, course_id: str) -> int:
        if (row := self.bundle.columns.row_of.get(course_id)) is None:
            raise NotFoundError(f"There is no course {course_id[:200]!r}. It may have been removed: search for it.")
        return row

    def _answer(self, request: Request) -> Reply:
        columns = self.bundle.columns
        fields = self._facets if request.facets is None else [field_named(name, columns) for name in request.facets]
        ranked = self.pipeline.rank(request)
        rewrite = ranked.rewrite
        return Reply(
            query_id="",
            total=len(ranked.results.rows),
            hits=self._hits(ranked, request),
            facets=count_facets(
                fields,
                ranked.matched,
                ranked.passing,
                columns,
                size=self._settings.facet_size,
                grouped=ranked.grouped,
            ),
            rewrite=RewriteSummary(rewrite.text, slots=rewrite.slots if request.explain else None),
            degraded=ranked.degraded,
            bundle=self.bundle.manifest.version,
        )

    def _hits(self, ranked: Ranked, request: Request) -> tuple[Hit, ...]:
        positions = np.arange(len(ranked.runs))[request.start : request.start + request.size]
        page = ranked.results.take(positions)
        highlighter = Highlighter(ranked.rewrite, self.bundle.analyzer)
        hits = []
        for at, (row, score) in enumerate(zip(page.rows.tolist(), page.scores.tolist(), strict=True)):
            course = self.bundle.courses[row]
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
