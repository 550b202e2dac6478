"""How large a row may be. These are checked before its cells are interpreted, which is what costs time and memory."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from indexer.sources.literals import looks_literal

#: About 35 hours of speech. Indexing takes some 120 bytes of memory for each character of its longest course.
MAX_CHARACTERS = 2_000_000
#: Leaves room for the scripts and pictures that a saved page holds beside its text.
MAX_DOCUMENT_BYTES = 20_000_000
#: Wide exports have a few hundred. It is also the default limit on fields in OpenSearch and Elasticsearch.
MAX_COLUMNS = 1_000
#: Rich text saved as JSON reaches about 25 levels. The readers recurse, and this keeps them well within Python's stack.
MAX_NESTING = 64

TOO_LONG = f"more than {MAX_CHARACTERS:,} characters; split it into lessons or chapters"
TOO_LARGE = f"the file is larger than {MAX_DOCUMENT_BYTES // 10**6} MB; split it into lessons or chapters"
TOO_WIDE = f"more than {MAX_COLUMNS:,} columns; export only those that describe a course"
TOO_DEEP = f"nested more than {MAX_NESTING} levels deep; flatten it, or leave that field out"

# An editor may embed a whole picture in its tag, and the tag never becomes text.
_PICTURE = re.compile(r"<img\s+[\w-]+=[\"'][^<>]*+>")
_STRING_OR_BRACKET = re.compile(r""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|([\[{(])|([\]})])""", re.DOTALL)


def past_limit(row: Mapping[str, Any]) -> str:
    """Why a row is refused, if it is. It stops at the limit, since YAML's aliases can spell a value without end."""
    if len(row) > MAX_COLUMNS:
        return TOO_WIDE
    characters = 0
    pending: list[tuple[Any, int]] = [(row, 1)]
    while pending:
        value, depth = pending.pop()
        if isinstance(value, dict | list):
            if depth > MAX_NESTING:
                return TOO_DEEP
            characters += len(value)
            if isinstance(value, dict):
                characters += sum(len(str(key)) for key in value)
            if characters <= MAX_CHARACTERS:
                pending += ((item, depth + 1) for item in (value.values() if isinstance(value, dict) else value))
        elif isinstance(value, str):
            characters += len(value) - sum(found.end() - found.start() for found in _PICTURE.finditer(value))
            if characters <= MAX_CHARACTERS and _spells_deeper_than(value.strip(), MAX_NESTING - depth + 1):
                return TOO_DEEP
        if characters > MAX_CHARACTERS:
            return TOO_LONG
    return ""


def _spells_deeper_than(text: str, levels: int) -> bool:
    return looks_literal(text) and sum(map(text.count, "[{(")) > levels and any(_deeper_than(text, levels))


def without_depths(text: str) -> str:
    """JSON that a parser can read, with null for its deepest values. A row that lost one is still too deep."""
    parts, kept_from = [], 0
    for start, end in _deeper_than(text, 2 * MAX_NESTING):
        parts.append(text[kept_from:start])
        kept_from = end
    return "null".join([*parts, text[kept_from:]])


def _deeper_than(text: str, levels: int) -> Iterator[tuple[int, int]]:
    """The spans of the bracketed values that lie below so many levels."""
    depth = start = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[1]:
            depth += 1
            if depth == levels + 1:
                start = token.start()
        elif token[2]:
            depth -= 1
            if depth == levels:
                yield start, token.end()
    if depth > levels:
        yield start, len(text)
