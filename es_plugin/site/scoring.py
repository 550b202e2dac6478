"""Our ranking as a query that a cluster can run.

The site's whole query is kept, and its final score is multiplied by a weight for the course's place in our ranking.
Whatever the site adds or multiplies is then only a ratio between two courses. The weights fall exponentially, so such
a ratio reorders courses of like relevance, and cannot lift a loose match over a close one.
"""

import math
from collections.abc import Iterator, Sequence

from es_plugin.site.clauses import Node
from es_plugin.site.matches import Matches

#: What our matches score inside the site's query, at the least. It is a usual BM25 score, so that the site's added
#: boosts weigh about as much as they did.
_TEXT_SCORE = 10.0
#: A course with the exact title keeps the site's own score, so several of one title stay in the site's order.
_TITLE_SCORE = 0.001
#: A weight's logarithm falls by this much for each point of our score: gently among the best, and then steeply. A
#: boost of 30% is then worth a place or two, and one of 80 times is worth a point.
_FIRST_SLOPE, _SLOPE_GROWTH, _LAST_SLOPE = 2.0, 4.0, 6.0
#: As a logarithm, a lead of a million times, which no site's boost makes up.
_LEAD = 14.0
#: Scores are 32-bit floats, which end near 1e38. The greatest weight leaves room for a site's score of 1e20, where
#: Richie's reach 1e15. With two leads above the range, the least weight is then about 1e-11.
_CEILING, _RANGE = 41.0, 38.0
_LEAST_FALL = 0.002
#: A function for each course would cost more than the search, so after these they share weights in growing bands.
_SINGLY = 24
_GROWTH = 1.45
#: How far ahead of our loose matches a document is that has all the typed words, as a logarithm.
_ALL_WORDS_LEAD = 3.0
#: Elasticsearch refuses more in one clause.
_MAX_IDS = 10_000


def among(ids: Sequence[str]) -> Node:
    parts: list[Node] = [{"ids": {"values": ids[at : at + _MAX_IDS]}} for at in range(0, len(ids) or 1, _MAX_IDS)]
    return parts[0] if len(parts) == 1 else {"bool": {"should": parts}}


def matching(matches: Matches, guards: list[Node], min_score: float) -> Node:
    """Matches all our courses, with scores that pass `min_score`. `guards` keep other kinds of document out."""

    def scoring(ids: Sequence[str], score: float) -> Node:
        clause = {"bool": {"filter": [among(ids), *guards]}} if guards else among(ids)
        return {"constant_score": {"filter": clause, "boost": max(score, 2 * min_score)}}

    others = scoring([*matches.pinned, *matches.ranked, *matches.unranked], _TEXT_SCORE)
    return {"bool": {"should": [scoring(matches.titled, _TITLE_SCORE), others]}} if matches.titled else others


def weighted(
    query: Node, matches: Matches, guards: list[Node], in_title: Node | None, all_words: Node, *, may_lower: bool
) -> Node:
    """The site's query, in our order. Without `may_lower`, no weight is below 1.

    Our copy may lack a document, or be out of date. `in_title` and `all_words` ask the cluster itself whether such a
    document has the text in its title, or all its words anywhere.
    """
    bands = list(_bands(len(matches.ranked)))
    heights = _heights([matches.scores[start] for start, _ in bands])
    best = heights[0] if heights else 0
    place = matches.place_of_unknown
    unknown_height = next((height for (_, end), height in zip(bands, heights, strict=True) if place < end), 0.0)
    unknown_height += _ALL_WORDS_LEAD if not matches.complete else 0

    pins = [
        (among([course_id]), best + _LEAD * (2 - number / len(matches.pinned)))
        for number, course_id in enumerate(matches.pinned)
    ]
    titled = [(among(matches.titled), best + _LEAD)] if matches.titled else []
    ranked = [(among(matches.ranked[start:end]), height) for (start, end), height in zip(bands, heights, strict=True)]
    # Among so many matches that some are unranked, those too would be taken for unknown.
    unknown = [] if matches.unranked or matches.excludes else [(all_words, unknown_height)]
    foreign = []
    if guards:
        is_foreign = {"bool": {"must_not": [{"bool": {"filter": guards}}]}}
        foreign = [({"bool": {"filter": [is_foreign, all_words]}}, unknown_height), (is_foreign, 0.0)]

    first, late = list[tuple[Node, float]](), list[tuple[Node, float]]()
    if in_title:
        known = [*matches.pinned, *matches.title_holders]
        new_title = {"bool": {"filter": [in_title], "must_not": [among(known)]}}, best + _LEAD
        (first if matches.is_distinctive else late).append(new_title)
    rules = [*first, *foreign, *pins, *titled, *ranked, *late, *unknown]
    rules.append(({"match_all": {}}, 0))
    excess = max(max(height for _, height in rules) - _CEILING, 0) if may_lower else 0
    functions = [{"filter": clause, "weight": float(f"{math.exp(height - excess):.5g}")} for clause, height in rules]
    return {"function_score": {"query": query, "functions": functions, "score_mode": "first", "boost_mode": "multiply"}}


def _heights(scores: Sequence[float]) -> list[float]:
    """The logarithm of each band's weight. Each is less than the one before, and the last is above 0."""
    falls, fallen = [], 0.0
    for number, score in enumerate(scores):
        behind, gap = scores[0] - score, max(scores[max(number - 1, 0)] - score, 0)
        slope = min(_FIRST_SLOPE + _SLOPE_GROWTH * max(behind - gap / 2, 0), _LAST_SLOPE)
        fallen = min(fallen + min(slope * gap, _LEAD), _RANGE)
        falls.append(fallen + number * _LEAST_FALL)
    return [falls[-1] - fall + 1 for fall in falls]


def _bands(count: int) -> Iterator[tuple[int, int]]:
    start, size = 0, 1.0
    while start < count:
        size *= _GROWTH if start >= _SINGLY else 1
        yield start, start + int(size)
        start += int(size)
