"""One cell as text or as a list."""

import re
from collections.abc import Iterable
from typing import Any

from indexer.sources.literals import literal
from indexer.sources.markup import plain, tidy
from indexer.sources.names import field_of

_NULLS = frozenset(("", "-", "--", "–", "—", "/", "?", "[]", "\\n", "na", "n/a", "#n/a", "nan", "none", "null")) | {
    "{}",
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
_SEPARATOR = re.compile(r"[;|\n]")
# What follows a comma and still belongs to the name before it: initials, a degree or a generation.
_AFTER_NAME = re.compile(
    r"(?:[A-Z][. -]{0,2}){1,6}®?|(?i:[js]r|esq|(?:ph|ed|psy|pharm)\.? ?d|[bmd]\.? ?(?:sc|ed|eng|phil))\.?"
)


class PlainText(str):
    """Text that is already free of markup. A second pass would eat the tags that a lesson on HTML shows."""


def is_null(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 16 and value.lower() in _NULLS
    return value is None or value != value


def raw_text(value: Any) -> str:
    """Spreadsheets and data frames turn the id 12 into 12.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_text(value: Any) -> str:
    if isinstance(value, PlainText):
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


def as_list(value: Any, *, commas: bool = True) -> tuple[str, ...]:
    """Commas separate only where nothing stronger does."""
    value = literal(value)
    if not isinstance(value, str):
        return _distinct(as_line(item) for item in (value if isinstance(value, list) else [value]) if item)
    # Scrapers join tags with two spaces. A single such gap, or fewer than there are commas, is more likely a typo.
    by_gaps = value.count("  ") > max(1, len(_COMMA.findall(value)) if commas else 0)
    items = _SEPARATOR.split(as_text(value.replace("  ", "\n") if by_gaps else value))
    return _distinct(_COMMA.split(items[0]) if commas and len(items) == 1 else items)


def as_people(value: Any) -> tuple[str, ...]:
    """A comma also stands within a name, as in "Richards, Val" and "Carl Dunn, Ph.D."."""
    if not isinstance(value, str) or literal(value) is not value or not _COMMA.search(value):
        return as_list(value, commas=False)
    text, by_gaps = as_text(value), as_list(value, commas=False)
    # Two spaces within a name are where a template had no middle name.
    if _SEPARATOR.search(text) or (len(by_gaps) > 1 and all(" " in name and name[-1] != "," for name in by_gaps)):
        return by_gaps
    names: list[str] = []
    for part in filter(None, map(str.strip, _COMMA.split(text))):
        if names and _AFTER_NAME.fullmatch(part):
            names[-1] += f", {part}"
        else:
            names.append(part)
    are_whole = 2 * sum(" " in name for name in names) > len(names)
    return _distinct(names if are_whole else [text.strip(", ")])


def _distinct(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for item in map(str.strip, items) if not is_null(item)))
