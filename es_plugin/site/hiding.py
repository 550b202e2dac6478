"""Keeps the courses that the operator has hidden out of a learner's search, whether or not it is then widened."""

from collections.abc import Callable, Sequence
from typing import Any

from es_plugin.site.clauses import Node, as_list, is_learners, leaves, typed_text
from es_plugin.site.profile import Profile
from es_plugin.site.scoring import among


def hide(body: Any, ids_for: Callable[[str], Sequence[str]], index: str | None, profile: Profile) -> Node | None:
    """None for a search with no learner's text, or with nothing to hide for it.

    `index` is needed where others are searched too, as ids may repeat.
    """

    def has_text(node: Any) -> bool:
        return any(is_learners(found, profile) for _, found in leaves(node))

    texts = {typed_text(found) or found.text for _, found in leaves(body) if is_learners(found, profile)}
    if not isinstance(body, dict) or not (ids := [course for text in texts for course in ids_for(text)]):
        return None
    hidden = {"bool": {"filter": [among(ids), {"term": {"_index": index}}]}} if index else among(ids)

    def in_aggregations(node: Any) -> Any:
        """A `global` aggregation escapes the query, and its filters then repeat the text."""
        if not isinstance(node, dict):
            return node
        if has_text(node.get("filter")):
            return node | {"filter": _without(node["filter"], hidden)}
        return {key: in_aggregations(value) for key, value in node.items()}

    aggregations = {key: in_aggregations(body[key]) for key in ("aggs", "aggregations") if key in body}
    return body | aggregations | {"query": _without(body.get("query") or {"match_all": {}}, hidden)}


def _without(query: Any, hidden: Node) -> Node:
    """A `bool` keeps its shape, by which widening knows facets that can share one copy of the text."""
    if isinstance(query, dict) and query.keys() == {"bool"} and isinstance(query["bool"], dict):
        return {"bool": query["bool"] | {"must_not": [*as_list(query["bool"].get("must_not")), hidden]}}
    return {"bool": {"must": [query], "must_not": [hidden]}}
