"""FIELD:VALUE filters. Values of one field are alternatives, and every field must hold."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.columns import BANDS, Columns, label_key
from search_core.errors import BadRequestError
from search_core.ragged import Rows

_ALIASES = {
    "organisation": "org",
    "organization": "org",
    "subject": "subjects",
    "skill": "skills",
    "instructor": "instructors",
}


@dataclass(frozen=True)
class Filter:
    field: str
    values: tuple[str, ...]

    def passes(self, rows: Rows, columns: Columns) -> NDArray[np.bool_]:
        passing = np.zeros(len(rows), np.bool_)
        if self.field in columns.numbers:
            numbers = columns.numbers[self.field][rows]
            for low, high in (bounds(self.field, value) for value in self.values):
                passing |= (low <= numbers) & (numbers <= high)
        else:
            labels, owners = columns.labels_of(rows)
            passing[owners[np.isin(labels, self.label_numbers(columns))]] = True
        return passing

    def label_numbers(self, columns: Columns) -> list[int]:
        return [number for value in self.values if (number := columns.label_number(self.field, value)) is not None]


def parse_filters(texts: Sequence[str], fields: Collection[str]) -> list[Filter]:
    values = defaultdict(list)
    for name, value in map(split_filter, texts):
        values[field_named(name, fields)].append(value)
    return [Filter(field, tuple(chosen)) for field, chosen in values.items()]


def split_filter(text: str) -> tuple[str, str]:
    name, _, value = text.partition(":")
    if not value.strip():
        raise BadRequestError(f"The filter {text!r} has no value. Write FIELD:VALUE, such as level:Beginner.")
    return name, value.strip()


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


def bounds(field: str, value: str) -> tuple[float, float]:
    """The lowest and highest number that a value of a number field allows."""
    if band := BANDS[field].get(value.capitalize()):
        return band
    low, dots, high = value.partition("..")
    try:
        found = (float(low or "-inf"), float(high or "inf")) if dots else (float(low), float(low))
        if not any(map(math.isnan, found)):
            return found
    except ValueError:
        pass
    raise BadRequestError(f"{value!r} is not a value of {field}. Give a number, or a range such as 4.. or 10..50.")
