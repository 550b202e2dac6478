"""FIELD:VALUE filters. Values of one field are alternatives, and every field must hold. -FIELD:VALUE excludes."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.columns import NUMBER_FIELDS, Columns, label_key
from search_core.errors import BadRequestError
from search_core.lists import list_items
from search_core.measures import read_measure
from search_core.ragged import Rows
from search_core.scales import Scale

_ALIASES = {
    "organisation": "org",
    "organization": "org",
    "subject": "subjects",
    "skill": "skills",
    "instructor": "instructors",
}
#: Three dots are an ellipsis in a name.
_RANGE = re.compile(r"(?<!\.)\.\.(?!\.)")


@dataclass(frozen=True)
class Filter:
    field: str
    values: tuple[str, ...]
    #: Keeps the courses that have none of the values, and so also those that lack the field.
    negated: bool = False

    def passes(self, rows: Rows, columns: Columns) -> NDArray[np.bool_]:
        values, owners = columns.values_of(self.field, rows)
        passing = np.zeros(len(rows), np.bool_)
        for text in self.values:
            if items := self._whole_list(text, columns):
                passing |= np.logical_and.reduce([Filter(self.field, (one,)).passes(rows, columns) for one in items])
            elif self.field in NUMBER_FIELDS:
                passing |= matching(self.field, text, values, columns)
            else:
                passing[owners[matching(self.field, text, values, columns)]] = True
        return ~passing if self.negated else passing

    def label_numbers(self, columns: Columns) -> list[int]:
        return [number for value in self.values if (number := columns.label_number(self.field, value)) is not None]

    def _whole_list(self, text: str, columns: Columns) -> tuple[str, ...]:
        """A cell's own text, such as "North; Riverside", asks for all its items."""
        if self.field in NUMBER_FIELDS or columns.label_number(self.field, text) is not None:
            return ()
        items = list_items(text, commas=True)
        return (
            items if len(items) > 1 and all(columns.label_number(self.field, one) is not None for one in items) else ()
        )


@dataclass(frozen=True)
class Requirement:
    """It must hold on its own, whatever else names its fields, and so it narrows their facets too."""

    alternatives: tuple[Filter, ...]

    def passes(self, rows: Rows, columns: Columns) -> NDArray[np.bool_]:
        return np.logical_or.reduce([one.passes(rows, columns) for one in self.alternatives])


#: Which of some rows pass each condition of a request.
Passing = dict[Filter | Requirement, NDArray[np.bool_]]


def matching(field: str, text: str, values: Rows, columns: Columns) -> NDArray[np.bool_]:
    """Which of the `values` that `Columns.values_of` gave are what the text asks for."""
    scale = columns.scale(field)
    label = None if field in NUMBER_FIELDS else columns.label_number(field, text)
    if label is not None and (scale is None or is_only_a_label(text, scale)):
        return np.equal(values, label - columns.ranges[field].start)
    if scale is None:
        check_plain(field, text)
        return np.zeros(len(values), np.bool_)
    wanted = scale.wanted(text)
    if scale.needs_currency(wanted):
        raise BadRequestError(
            f"{field} is in several currencies, which are not converted. Name one, as in {field}:{text} EUR."
        )
    return scale.overlapping(wanted, values)


def is_only_a_label(text: str, scale: Scale) -> bool:
    """Choosing "1-3 months" must not bring "3-6 months" with it, whereas 3 credits are among "1 to 4"."""
    found = None if scale.obstacle else read_measure(scale.kind, text, scale.unit)
    return found is None or (scale.kind != "date" and found.low < found.high)


def check_plain(field: str, text: str) -> None:
    if _RANGE.search(text):
        raise BadRequestError(
            f"{field} does not hold numbers, dates, times or lengths, so it has no range {text!r}. "
            f"Repeat the filter for each value, as in {field}:A and {field}:B."
        )


def parse_filters(texts: Sequence[str], fields: Collection[str]) -> list[Filter]:
    values = defaultdict(list)
    for name, value in map(split_filter, texts):
        name, negated = split_negation(name, fields)
        values[field_named(name, fields), negated].append(value)
    return [Filter(field, tuple(chosen), negated) for (field, negated), chosen in values.items()]


def parse_requirement(text: str, parse: Callable[[Sequence[str]], list[Filter]]) -> Requirement:
    """Filters joined by OR, each read by `parse`. An OR with no field after it is part of a value: "4 OR 8 credits"."""
    texts = list[str]()
    for part in text.split(" OR "):
        texts.append(part if ":" in part or not texts else f"{texts.pop()} OR {part}")
    return Requirement(tuple(parse([one])[0] for one in texts))


def split_filter(text: str) -> tuple[str, str]:
    name, _, value = text.partition(":")
    if not value.strip():
        raise BadRequestError(f"The filter {text!r} has no value. Write FIELD:VALUE, such as level:Beginner.")
    return name, value.strip()


def split_negation(name: str, fields: Collection[str]) -> tuple[str, bool]:
    """A field's name without the minus before it, unless the minus is part of the name."""
    return (name[1:], True) if name.startswith("-") and name not in fields else (name, False)


def find_field(name: str, fields: Collection[str]) -> str | None:
    if name in fields:
        return name
    key = label_key(name)
    if _ALIASES.get(key) in fields:
        return _ALIASES[key]
    return next((field for field in fields if label_key(field) == key), None)


def field_named(name: str, fields: Collection[str]) -> str:
    if (field := find_field(name, fields)) is None:
        raise BadRequestError(f"There is no field {name!r}. Use one of: {', '.join(fields)}.")
    return field
