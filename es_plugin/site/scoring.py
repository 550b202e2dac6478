"""Our ranking as a clause that a cluster can run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from es_plugin.site.clauses import Node

#: The best course's score. BM25 seldom reaches it, and a site's added boosts still move courses.
_TOP = 60.0
_PER_DEVIATION = 8.0
_LEAST = 4.0
#: A clause for each course would cost more than the search, so after these they share scores in growing bands.
_SINGLY = 24
_GROWTH = 1.45
_STEP = 0.01
#: A pin or a typed code leads by far more than is needed here.
_MAX_GAP = 2.0
#: Elasticsearch refuses more in one clause.
_MAX_IDS = 10_000


@dataclass(frozen=True)
class Matched:
    """The ids of a text's match set, best first."""

    ids: Sequence[str]
    scores: Sequence[float]
    corrected: str | None


def all_of(matched: Matched) -> Node:
    return among(matched.ids)


def among(ids: Sequence[str]) -> Node:
    parts: list[Node] = [{"ids": {"values": ids[at : at + _MAX_IDS]}} for at in range(0, len(ids) or 1, _MAX_IDS)]
    return parts[0] if len(parts) == 1 else {"bool": {"should": parts}}


def scored(matched: Matched, min_score: float) -> Node:
    """Each band scores less than the one before, and the last still passes `min_score`."""
    bands = list(_bands(len(matched.ids)))
    clauses, boost, scale = [], _TOP, max(1, 1.01 * min_score / _LEAST)
    for number, (start, end) in enumerate(bands):
        gap = min(matched.scores[bands[number - 1][0]] - matched.scores[start], _MAX_GAP) if number else 0
        boost = max(boost - max(_PER_DEVIATION * gap, _STEP), _LEAST + _STEP * (len(bands) - number))
        ids = among(matched.ids[start:end])
        clauses.append({"constant_score": {"filter": ids, "boost": round(boost * scale, 3)}})
    return {"bool": {"should": clauses}}


def _bands(count: int) -> Iterator[tuple[int, int]]:
    start, size = 0, 1.0
    while start < count:
        size *= _GROWTH if start >= _SINGLY else 1
        yield start, start + int(size)
        start += int(size)
