"""Replaces each clause that carries the learner's text, in place, with one that also matches our courses.

The site's clause stays as an alternative, so whatever matched before still does. Nothing around it changes, so
access rules, boosts and aggregations act on our courses as on any others.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from es_plugin.site.clauses import (
    Leaf,
    Node,
    NotPlainSearchError,
    as_list,
    is_learners,
    leaves,
    only_text,
    typed_text,
    wants_any,
)
from es_plugin.site.matches import Matches
from es_plugin.site.profile import Profile
from es_plugin.site.scoring import matching, weighted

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
class TextSearch:
    body: Node
    text: str
    sent: Leaf
    #: The identities of the clauses that the profile recognises.
    anchors: frozenset[int]


def recognise(body: Any, profile: Profile) -> TextSearch:
    if not isinstance(body, dict):
        raise NotPlainSearchError("Its body is not a JSON object.")
    if key := next((key for key in _HANDS_OFF if body.get(key)), None):
        raise NotPlainSearchError(f"Its body has `{key}`.")
    if _OWN_VECTORS.search(msgspec.json.encode(body.get("query"))):
        raise NotPlainSearchError("It has a vector search of its own.")
    every = list(leaves([body.get(key) for key in _SEARCHED]))
    if not (found := [pair for pair in every if is_learners(pair[1], profile)]):
        raise NotPlainSearchError(_misfit([one for _, one in every]))
    if len({one.text for _, one in found}) > 1:
        raise NotPlainSearchError("Two clauses that fit the profile have different texts.")
    if (text := typed_text(found[0][1])) is None:
        raise NotPlainSearchError("Its text uses query syntax, such as field:value, a range, +word or -word.")
    if not text.strip():
        raise NotPlainSearchError("It has no text.")
    return TextSearch(body, text, found[0][1], frozenset(id(node) for node, _ in found))


def _misfit(clauses: list[Leaf]) -> str:
    if not clauses:
        return "It has no text."
    widest = max(clauses, key=lambda clause: (not clause.prefix, len(clause.fields)))
    if widest.prefix:
        return "It is a prefix query, for a word still being typed."
    fields = ", ".join(widest.fields) or "no named field"
    return f"No [[text]] table of the profile fits its `{widest.kind}` on {fields}."


@dataclass(frozen=True)
class Widening:
    """How one search may be widened."""

    #: They keep our ids from matching other kinds of document.
    guards: list[Node]
    title_fields: Sequence[str]
    site_weight: float
    #: Without them, only a `min_score` needs any.
    needs_scores: bool
    #: Whether aggregations may be reshaped, which needs a reply that we can read and write again.
    may_share: bool


@dataclass(frozen=True)
class Widened:
    body: Node
    #: The aggregations whose reply must go through `unshare`.
    shared: tuple[str, ...]


def widen(search: TextSearch, matches: Matches, how: Widening) -> Widened | None:
    """None if some copy of the text stands where it cannot be replaced, since all must have one match set."""
    widener = _Widener(search, matches, how)
    body, least = dict(search.body), _number(search.body.get("min_score"))
    if "query" in body:
        body["query"] = widener.clause(body["query"], _Place(how.needs_scores, least))
        if widener.text_ranks:
            body["query"] = _in_our_order(body["query"], least, search, matches, how)
    if "post_filter" in body:
        body["post_filter"] = widener.clause(body["post_filter"], _Place())
    body = widener.aggregations(body, top=True)
    return Widened(body, tuple(widener.shared)) if widener.done == search.anchors else None


def _in_our_order(query: Node, min_score: float, search: TextSearch, matches: Matches, how: Widening) -> Node:
    if min_score:  # what the site would cut must be cut before our weights lift it
        query = {"function_score": {"query": query, "min_score": min_score}}
    text = {"query": search.text, "lenient": True}
    in_title = {"multi_match": text | {"fields": how.title_fields, "type": "phrase"}} if how.title_fields else None
    all_words = {"multi_match": text | {"fields": search.sent.fields, "operator": "and"}}
    return weighted(query, matches, how.guards, in_title, all_words, may_lower=not min_score)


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
    def __init__(self, search: TextSearch, matches: Matches, how: Widening) -> None:
        self._search = search
        self._matches = matches
        self._how = how
        self.done: set[int] = set()
        self.shared: list[str] = []
        #: Whether the score of some copy of the text orders the hits.
        self.text_ranks = False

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
            inner = _Place(
                place.ranks and not _ignores_score(body), max(place.min_score, _number(body.get("min_score")))
            )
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
        if top and self._how.may_share and "global" in node and (shared := self._share(node)):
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
        ours = self._highlighting(matching(self._matches, self._how.guards, place.min_score))
        if not place.ranks:
            return {"bool": {"should": [original, ours]}}
        self.text_ranks = True
        # Under a min_score the site's own scores must stay, or what matched before would be cut.
        theirs = original if place.min_score else {"bool": {"must": [original], "boost": self._how.site_weight}}
        return {"dis_max": {"queries": [theirs, ours], "tie_breaker": _TIE_BREAKER}}

    def _highlighting(self, ours: Node) -> Node:
        """A highlighter marks the words that it finds in the query, so the corrected ones go in with no weight."""
        if not self._matches.corrected or "highlight" not in self._search.body:
            return ours
        words = {"query": self._matches.corrected, "fields": self._search.sent.fields, "lenient": True, "boost": 0}
        return {"bool": {"must": [ours], "should": [{"multi_match": words}]}}


def _ignores_score(wrapper: Node) -> bool:
    """A site that replaces the text's score by a date or a count has chosen its order. A script may read the score."""
    functions = [wrapper, *(one for one in as_list(wrapper.get("functions")) if isinstance(one, dict))]
    return wrapper.get("boost_mode") == "replace" and not any("script_score" in one for one in functions)


def _inside(node: Any, key: str) -> Node:
    """Empty where the request has anything but an object, which is for the cluster to refuse."""
    return node[key] if isinstance(node, dict) and isinstance(node.get(key), dict) else {}


def _number(value: Any) -> float:
    try:
        number = float(value or 0)
    except (TypeError, ValueError, OverflowError):
        return 0
    return number if math.isfinite(number) else 0
