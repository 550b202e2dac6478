"""Search by meaning in the bundle's own vectors."""

from dataclasses import dataclass

from es_plugin.engine import NO_ROWS
from es_plugin.scope import Scope
from search_core.ragged import Rows
from search_core.vectors import Vector, Vectors

#: To read this share of the passages takes about as long as to read the sketches of them all.
_AS_SKETCHES = 0.1


@dataclass(frozen=True)
class Neighbours:
    """As in a `Retrieval`."""

    near: Rows
    nearby: Rows | None = None


NO_NEIGHBOURS = Neighbours(NO_ROWS)


def scan(vectors: Vectors, vector: Vector, threshold: float, scope: Scope) -> Neighbours:
    if scope.has_few_passages(vectors, _AS_SKETCHES * len(vectors.passages)):
        return scan_rows(vectors, vector, threshold, scope.rows)
    return Neighbours(vectors.within(vector, threshold, scope.visible))


def scan_rows(vectors: Vectors, vector: Vector, threshold: float, rows: Rows) -> Neighbours:
    """Reads every passage of these courses, and no other."""
    return Neighbours(rows[vectors.passage_similarity(vector, rows)[1] >= threshold], rows)
