"""Search by meaning on a cluster, at a cost that follows the number of matching courses and not of their passages.

The cluster names the courses with the closest means of their passages, as many as the query is broad, and a fixed
number of the closest passages, which finds the lesson that is unlike the rest of its course. The bundle's vectors of
those courses then say which of them reach the threshold.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from es_plugin.cluster import bitmaps
from es_plugin.cluster.dialects import Dialect
from es_plugin.scanning import Neighbours, scan_rows
from es_plugin.scope import Scope
from search_core.ragged import among, distinct
from search_core.vectors import Vector, Vectors, cosines

#: No cluster returns more neighbours.
_MOST_COURSES = 10_000
#: The courses by whose openings a query's breadth is judged.
_SAMPLE = 2048
#: A mean says only roughly how close a course's closest passage is, so this many are asked for each expected match.
_WIDENING = 3
#: If more than this share of the courses that were named match, so do many that were not.
_TRUSTED_SHARE = 0.7
#: With this share of the courses visible, a reply holds enough of them, and a filter would double its cost.
_UNFILTERED = 0.15


def is_filtered(scope: Scope) -> bool:
    """Otherwise every course that reaches the threshold is sought, and the hidden ones are dropped."""
    return scope.share < _UNFILTERED


class MeaningSearch:
    def __init__(self, dialect: Dialect, vectors: Vectors, candidates: int) -> None:
        self._dialect = dialect
        self._vectors = vectors
        self._candidates = candidates
        count = len(vectors.titles)
        self._sampled = np.linspace(0, count - 1, min(count, _SAMPLE), dtype=np.int64)
        self._sample = vectors.openings(self._sampled)

    def breadth(self, vector: Vector, threshold: float, scope: Scope) -> int:
        """How many courses to ask for. Judging it beforehand spares most broad queries a second round trip."""
        close = self._sampled[cosines(vector, self._sample) >= threshold]
        expected = (
            len(scope.keep(close) if is_filtered(scope) else close) * len(self._vectors.titles) / len(self._sampled)
        )
        return min(max(round(_WIDENING * expected), self._candidates), _MOST_COURSES)

    def bodies(self, vector: Vector, breadth: int, only: dict[str, Any] | None) -> list[dict[str, Any]]:
        """Of the searches whose replies `read` takes. To filter the passages too would take four times as long."""
        numbers, nearest = vector.tolist(), self._dialect.nearest
        searches = {
            "row": nearest("mean_vector", numbers, breadth, only),
            "passage": nearest("vector", numbers, self._candidates, None),
        }
        return [{"size": 0, **one, "aggs": {"found": bitmaps.aggregation(name)}} for name, one in searches.items()]

    def read(
        self, replies: Sequence[Any], vector: Vector, threshold: float, scope: Scope, breadth: int
    ) -> tuple[Neighbours, int | None]:
        """Also gives the breadth to ask again with, if this one fell short."""
        courses, passages = (bitmaps.numbers(reply["aggregations"]["found"]) for reply in replies)
        rows = distinct(courses, self._vectors.owners[passages])
        near = scan_rows(self._vectors, vector, threshold, rows).near
        found = Neighbours(scope.keep(near), scope.keep(rows))
        is_short = among(courses, near).sum() > _TRUSTED_SHARE * len(courses)
        can_widen = breadth < min(_MOST_COURSES, len(scope.rows if is_filtered(scope) else self._vectors.titles))
        return found, min(_WIDENING * breadth, _MOST_COURSES) if is_short and can_widen else None
