"""Tells which clauses of a site's query carry a learner's text."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from es_plugin.site.profile import Profile

Node = dict[str, Any]

_ONE_FIELD = ("match", "match_phrase", "match_phrase_prefix", "match_bool_prefix")
_PARSED = ("query_string", "simple_query_string")
_MANY_FIELDS = ("multi_match", *_PARSED)
#: Their documents are not the courses, so our ids mean nothing inside them.
OTHER_DOCUMENTS = ("nested", "has_child", "has_parent")
#: Fields, ranges, boosts, fuzziness and regular expressions are no learner's plain text. An exclusion may rest on
#: fields that we do not copy.
_COMPOSED = re.compile(r"(?<!\\)[:\[\]{}^~]|(?:^|[\s(])(?:[/+!-]\S|NOT\b)|&&|\|")
#: Moodle puts one before each word, after it, or both.
_WILDCARDS = re.compile(r"(?<!\S)\*(?=\S)|(?<=\S)\*(?!\S)")


class NotPlainSearchError(Exception):
    """Says, in a sentence for the operator, why a request is not taken for a learner's search."""


class Leaf(NamedTuple):
    kind: str
    text: str
    fields: tuple[str, ...]
    #: It is for a word still being typed.
    prefix: bool


def leaf(node: Any) -> Leaf | None:
    if not isinstance(node, dict) or len(node) != 1:
        return None
    ((kind, body),) = node.items()
    if kind in _MANY_FIELDS and isinstance(body, dict):
        fields, text = as_list(body.get("fields", body.get("default_field"))), body.get("query")
        prefix = body.get("type") in ("phrase_prefix", "bool_prefix")
    elif kind in _ONE_FIELD and isinstance(body, dict) and len(body) == 1:
        ((field, text),) = body.items()
        fields, text, prefix = [field], text.get("query") if isinstance(text, dict) else text, kind.endswith("prefix")
    else:
        return None
    return (
        Leaf(kind, text, tuple(str(one).partition("^")[0] for one in fields), prefix) if isinstance(text, str) else None
    )


def is_learners(found: Leaf, profile: Profile) -> bool:
    return not found.prefix and any(
        found.kind in shape.kinds
        and all(field in found.fields for field in shape.fields)
        and not any(field in found.fields for field in shape.not_fields)
        for shape in profile.text
    )


def leaves(node: Any) -> Iterator[tuple[Node, Leaf]]:
    """Every text clause on the courses themselves, wherever it stands."""
    stack = [node]
    while stack:
        node = stack.pop()
        if type(node) is list:
            stack += node
        elif type(node) is dict:
            if found := leaf(node):
                yield node, found
            else:
                stack += [value for key, value in node.items() if key not in OTHER_DOCUMENTS]


def only_text(node: Any, text: str) -> bool:
    """Whether the clause asks for nothing but this text, in one field or another."""
    if found := leaf(node):
        return found.text == text
    if not isinstance(node, dict) or len(node) != 1:
        return False
    ((kind, body),) = node.items()
    if not isinstance(body, dict):
        return False
    if kind in OTHER_DOCUMENTS:
        return only_text(body.get("query"), text)
    if kind == "bool" and body.keys() <= {"should", "minimum_should_match", "boost"} and wants_any(body):
        members = as_list(body.get("should"))
    else:
        members = as_list(body.get("queries")) if kind == "dis_max" else []
    return bool(members) and all(only_text(member, text) for member in members)


def wants_any(body: Node) -> bool:
    return str(body.get("minimum_should_match", 1)) in ("0", "1")


def typed_text(found: Leaf) -> str | None:
    """What the learner typed, without the escapes and wildcards that the site added. None if it is no plain text."""
    if found.kind not in _PARSED:
        return found.text
    if _COMPOSED.search(found.text):
        return None
    return _WILDCARDS.sub("", re.sub(r"\\(.)", r"\1", found.text))


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
