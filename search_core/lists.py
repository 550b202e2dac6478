"""The labels in a column's cells. A cell such as "North; Riverside" has two."""

import re
from collections.abc import Collection, Iterable

_SEPARATOR = re.compile(r"[;|\n](?![^()]{0,200}\))")
_COMMA = re.compile(r",(?!\d)(?![^()]{0,200}\))")
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_WEEKDAYS = re.compile(rf"{_WEEKDAY}(?:[ ,/]+{_WEEKDAY})+", re.IGNORECASE)


def cell_labels(value: object) -> tuple[str, ...]:
    values: Iterable[object] = value if isinstance(value, list | tuple) else (value,)
    return tuple(str(one) for one in values if isinstance(one, str | int | float) and one != "")


def list_items(text: str, *, commas: bool) -> tuple[str, ...]:
    """Commas separate only where nothing stronger does."""
    if _WEEKDAYS.fullmatch(text):
        return tuple(re.findall(r"\w+", text))
    items = _SEPARATOR.split(text)
    return tuple(filter(None, map(str.strip, _COMMA.split(text) if commas and len(items) == 1 else items)))


def split_lists(texts: Collection[str]) -> dict[str, tuple[str, ...]]:
    """The items of those of a column's different texts that are lists.

    Commas separate in a column with no stronger mark, if most texts that have them hold an item which is also a
    whole cell. So "North, Riverside" is a list beside "North", and "Cambridge, MA" is one place.
    """
    whole = set(texts)
    known = [not whole.isdisjoint(list_items(text, commas=True)) for text in whole if _COMMA.search(text)]
    commas = 2 * sum(known) > len(known) and not any(map(_SEPARATOR.search, whole))
    return {text: items for text in whole if len(items := list_items(text, commas=commas)) > 1}


def column_labels(cells: Collection[object]) -> list[tuple[str, ...]]:
    """The items of a list that the source wrote as one, in JSON for instance, are not split again."""
    lists = split_lists({cell for cell in cells if isinstance(cell, str)})
    return [lists[cell] if isinstance(cell, str) and cell in lists else cell_labels(cell) for cell in cells]
