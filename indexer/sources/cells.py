"""One cell as text or as a list."""

import ast
import json
import re
import warnings
from typing import Any

from indexer.sources.markup import plain, tidy
from indexer.sources.names import field_of

_NULLS = frozenset(("", "-", "--", "–", "—", "/", "?", "[]", "\\n", "na", "n/a", "#n/a", "nan", "none", "null")) | {
    "unknown",
    "not calibrated",
    "not rated",
    "tba",
    "tbd",
}
#: The keys that name an object, best first. A person's `title` is an honorific.
_NAME_KEYS = (
    *(("name",), ("display_name",), ("full_name",), ("given_name", "family_name"), ("first_name", "last_name")),
    *(("title",), ("label",), ("value",), ("text",), ("skill",)),
)
_COMMA = re.compile(r"[,，、](?![^()]{0,200}\))")


class Plain(str):
    """Text that is already free of markup. A second pass would eat the tags that a lesson on HTML shows."""


def is_null(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 16 and value.lower() in _NULLS
    return value is None or value != value


def literal(value: Any) -> Any:
    """The list or object that a cell spells in JSON or Python, or else the cell."""
    if not isinstance(value, str) or value[:1] + value[-1:] not in ("[]", "{}"):
        return value
    with warnings.catch_warnings(action="ignore"):  # Python warns of odd escapes in the data.
        for parse in json.loads, ast.literal_eval:
            try:
                return parse(value)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


def raw_text(value: Any) -> str:
    """Spreadsheets and data frames turn the id 12 into 12.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_text(value: Any) -> str:
    if isinstance(value, Plain):
        return str(value)
    if isinstance(value, list | tuple):
        return "\n".join(filter(None, (as_text(item) for item in value if not is_null(item))))
    if isinstance(value, dict):
        names = ([value[key] for key in keys if value.get(key)] for keys in _NAME_KEYS)
        return " ".join(map(as_text, next(filter(None, names), [list(value.values())])))
    return plain(raw_text(value))


def as_line(value: Any) -> str:
    return as_text(value).replace("\n", " ")


def as_verbatim(value: Any) -> str:
    """One line that is not read as markup."""
    return tidy(raw_text(value)).replace("\n", " ")


def as_prose(value: Any) -> str:
    return as_text(_in_full(literal(value)))


def _in_full(value: Any) -> Any:
    """An object, such as one week of a syllabus, as its heading, its text and the objects listed in it."""
    if isinstance(value, list):
        return list(map(_in_full, value))
    if not isinstance(value, dict):
        return value
    parts = [
        _in_full(part)
        for key, part in value.items()
        if (key,) in _NAME_KEYS
        or field_of(str(key)) in ("title", "description")
        or (isinstance(part, list) and part and isinstance(part[0], dict))
    ]
    return parts or value


def as_list(value: Any, *, commas: bool = True, least_words: int = 1) -> tuple[str, ...]:
    """Commas separate only where nothing stronger does, and only if every item has `least_words`."""
    value = literal(value)
    if isinstance(value, str):
        # Scrapers join tags with two spaces; a single such gap is more likely a slip.
        text = as_text(value.replace("  ", "\n") if value.count("  ") > 1 else value)
        items = re.split(r"[;|\n]", text)
        if commas and len(items) == 1:
            parts = _COMMA.split(text)
            items = parts if all(len(part.split()) >= least_words for part in parts if part) else items
    else:
        items = [as_line(item) for item in (value if isinstance(value, list) else [value]) if item]
    return tuple(dict.fromkeys(item for item in map(str.strip, items) if not is_null(item)))
