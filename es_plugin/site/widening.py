"""Replaces each clause that carries the learner's text, in place, with one that also matches our courses.

The site's clause stays as an alternative, so whatever matched before still does. Nothing around it changes, so
access rules, boosts and aggregations act on our courses as on any others.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from es_plugin.site.clauses import Leaf, Node, as_list, is_learners, leaves, only_text, typed_text, wants_any
from es_plugin.site.profile import Profile
from es_plugin.site.scoring import Matched, all_of, scored

#: Cursors and a site's own vector search would break, and an explanation would show ids that the caller may not see.
_HANDS_OFF = (
    "pit",
    "search_after",
    "slice",
    "knn",
    "retriever",
    "sub_searches",
    "search_pipeline",
    "explain",
    "profile",
)
_OWN_VECTORS = re.compile(rb'(?<!\\)"(?:knn|neural|neural_sparse|sparse_vector|semantic|text_expansion)":{')
_AGGREGATIONS = ("aggs", "aggregations")
_SEARCHED = ("query", "post_filter", *_AGGREGATIONS)
_WRAPPERS = {"function_score": "query", "script_score": "query", "boosting": "positive", "constant_score": "filter"}
#: With this many facets that each repeat the text, it is matched once for them all.
_SHARE_FROM = 4
SHARED = "moocsearch_text"
#: Orders the courses of one band by the site's own score, and is too small to cross bands.
_TIE_BREAKER = 0.0002


@dataclass(frozen=True)
class LearnerSearch:
    body: Node
    text: str
    sent: Leaf
    #: The identities of the clauses that the profile recognises.
    anchors: frozenset[int]


def recognise(body: Any, profile: Profile) -> LearnerSearch | None:
    if not isinstance(body, dict) or any(body.get(key) for key in _HANDS_OFF):
        return None
    if _OWN_VECTORS.search(msgspec.json.encode(body.get("query"))):
        return None
    found = [pair for pair in leaves([body.get(key) for key in _SEARCHED]) if is_learners(pair[1], profile)]
    if len({one.text for _, one in found}) != 1 or not (text := typed_text(found[0][1])) or not text.strip():
        return None
    return LearnerSearch(body, text, found[0][1], frozenset(id(node) for node, _ in found))


@dataclass(frozen=True)
class Widened:
    body: Node
    #: The aggregations whose reply must go through `unshare`.
    shared: tuple[str, ...]


def widen(
    search: LearnerSearch, matched: Matched, guards: list[Node], site_weight: float, *, scores: bool, may_share: bool
) -> Widened | None:
    """None if some copy of the text stands where it cannot be replaced, since all must have one match set.

    `guards` keep our ids from matching other kinds of document. Without `scores`, only `min_score` needs any.
    """
    widener = _Widener(search, matched, guards, site_weight, may_share)
    body, least = dict(search.body), _number(search.body.get("min_score"))
    if "query" in body:
        body["query"] = widener.clause(body["query"], _Place(scores or least > 0, least))
    if "post_filter" in body:
        body["post_filter"] = widener.clause(body["post_filter"], _Place())
    body = widener.aggregations(body, top=True)
    return Widened(body, tuple(widener.shared)) if widener.done == search.anchors else None


def unshare(reply: Node, names: tuple[str, ...]) -> None:
    """Gives the aggregations the shape that the site asked for."""
    for name, aggregation in reply.get("aggregations", {}).items():
        if name in names or name.removeprefix("global#") in names:
            inner = aggregation.pop(SHARED, None) or aggregation.pop(f"filter#{SHARED}")
            aggregation |= {key: value for key, value in inner.items() if key != "doc_count"}


@dataclass(frozen=True)
class _Place:
    """Whether a clause's score orders the hits, and the least score that something above it demands."""

    ranks: bool = False
    min_score: float = 0


class _Widener:
    def __init__(
        self, search: LearnerSearch, matched: Matched, guards: list[Node], site_weight: float, may_share: bool
    ) -> None:
        self._search = search
        self._matched = matched
        self._guards = guards
        self._site_weight = site_weight
        self._may_share = may_share
        self.done: set[int] = set()
        self.shared: list[str] = []

    def clause(self, node: Any, place: _Place) -> Any:
        if self._claim(node):
            return self._either(node, place)
        if not isinstance(node, dict) or len(node) != 1:
            return node
        ((kind, body),) = node.items()
        if not isinstance(body, dict):
            return node
        if kind == "bool":
            return {kind: self._bool(body, place)}
        if kind == "dis_max":
            return {kind: body | {"queries": [self.clause(one, place) for one in as_list(body.get("queries"))]}}
        if (key := _WRAPPERS.get(kind)) and key in body:
            inner = replace(place, min_score=max(place.min_score, _number(body.get("min_score"))))
            return {kind: body | {key: self.clause(body[key], _Place() if kind == "constant_score" else inner)}}
        return node

    def aggregations(self, holder: Node, *, top: bool = False) -> Node:
        own = {key: holder[key] for key in _AGGREGATIONS if isinstance(holder.get(key), dict)}
        return holder | {
            key: {name: self._aggregation(name, one, top) for name, one in each.items()} for key, each in own.items()
        }

    def _aggregation(self, name: str, node: Any, top: bool) -> Any:
        if not isinstance(node, dict):
            return node
        if top and self._may_share and "global" in node and (shared := self._share(node)):
            self.shared.append(name)
            return shared
        node = self.aggregations(node)
        if "filter" in node:
            return node | {"filter": self.clause(node["filter"], _Place())}
        if isinstance(buckets := _inside(node, "filters").get("filters"), dict):
            return node | {
                "filters": node["filters"]
                | {"filters": {key: self.clause(one, _Place()) for key, one in buckets.items()}}
            }
        return node

    def _share(self, node: Node) -> Node | None:
        """Where every facet is a filter that must have the same text clause, one filter above them all has it."""
        key = next((key for key in _AGGREGATIONS if key in node), None)
        if key is None or len(_inside(node, key)) < _SHARE_FROM or "meta" in node:
            return None
        facets: Node = {}
        units: list[Node] = []
        for name, facet in node[key].items():
            conditions = _inside(_inside(facet, "filter"), "bool")
            must = as_list(conditions.get("must"))
            at = next((at for at, one in enumerate(must) if (one == units[0] if units else self._anchors(one))), None)
            # Without a must, a should would become binding.
            if at is None or "should" in conditions:
                return None
            units.append(must[at])
            facets[name] = facet | {"filter": {"bool": conditions | {"must": must[:at] + must[at + 1 :]}}}
        self.done.update(id(one) for one, _ in leaves(units) if id(one) in self._search.anchors)
        # Any further copy of the text in a facet is then left undone, and the request goes as it came.
        return {"global": {}, key: {SHARED: {"filter": self._either(units[0], _Place()), key: facets}}}

    def _bool(self, body: Node, place: _Place) -> Node:
        changed = dict(body)
        for key, inner in (("must", place), ("filter", _Place())):
            if key in body:
                changed[key] = [self.clause(one, inner) for one in as_list(body[key])]
        if should := as_list(body.get("should")):
            is_text = [wants_any(body) and only_text(one, self._search.sent.text) for one in should]
            group = {"bool": {"should": [one for one, wanted in zip(should, is_text, strict=True) if wanted]}}
            if self._claim(group):
                others = [self.clause(one, place) for one, wanted in zip(should, is_text, strict=True) if not wanted]
                changed["should"] = [self._either(group, place), *others]
            else:
                changed["should"] = [self.clause(one, place) for one in should]
        return changed

    def _anchors(self, node: Any) -> set[int]:
        """The recognised clauses in a node that asks for the text alone."""
        if not only_text(node, self._search.sent.text):
            return set()
        return {id(one) for one, _ in leaves(node)} & self._search.anchors

    def _claim(self, node: Any) -> bool:
        self.done |= (anchors := self._anchors(node))
        return bool(anchors)

    def _either(self, original: Node, place: _Place) -> Node:
        matched = self._matched
        if not place.ranks:
            ours: Node = {
                "constant_score": {
                    "filter": {"bool": {"filter": [all_of(matched), *self._guards]}},
                    "boost": 2 * place.min_score or 1,
                }
            }
            return {"bool": {"should": [original, self._highlighting(ours)]}}
        ours = {"bool": {"must": [scored(matched, place.min_score)], "filter": self._guards}}
        # Under a min_score the site's own scores must stay, or what matched before would be cut.
        theirs = original if place.min_score else {"bool": {"must": [original], "boost": self._site_weight}}
        return {"dis_max": {"queries": [theirs, self._highlighting(ours)], "tie_breaker": _TIE_BREAKER}}

    def _highlighting(self, ours: Node) -> Node:
        """A highlighter marks the words that it finds in the query, so the corrected ones go in with no weight."""
        if not self._matched.corrected or "highlight" not in self._search.body:
            return ours
        words = {"query": self._matched.corrected, "fields": self._search.sent.fields, "lenient": True, "boost": 0}
        return {"bool": {"must": [ours], "should": [{"multi_match": words}]}}


def _inside(node: Any, key: str) -> Node:
    """Empty where the request has anything but an object, which is for the cluster to refuse."""
    return node[key] if isinstance(node, dict) and isinstance(node.get(key), dict) else {}


def _number(value: Any) -> float:
    try:
        number = float(value or 0)
    except (TypeError, ValueError, OverflowError):
        return 0
    return number if math.isfinite(number) else 0
