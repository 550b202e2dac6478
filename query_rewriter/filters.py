"""FIELD:VALUE filters. Values of one field are alternatives, and every field must hold."""

import math
from collections import defaultdict
from collections.abc import Sequence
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
            for low, high in (_bounds(self.field, value) for value in self.values):
                passing |= (low <= numbers) & (numbers <= high)
        else:
            labels, owners = columns.labels_of(rows)
            passing[owners[np.isin(labels, self.label_numbers(columns))]] = True
        return passing

    def label_numbers(self, columns: Columns) -> list[int]:
        return [number for value in self.values if (number := columns.label_number(self.field, value)) is not None]


def parse_filters(texts: Sequence[str], columns: Columns) -> list[Filter]:
    values = defaultdict(list)
    for text in texts:
        name, _, value = text.partition(":")
        if not value.strip():
            raise BadRequestError(f"The filter {text!r} has no value. Write FIELD:VALUE, such as level:Beginner.")
        values[field_named(name, columns)].append(value.strip())
    return [Filter(field, tuple(chosen)) for field, chosen in values.items()]


def find_field(name: str, columns: Columns) -> str | None:
    if name in columns.labels:
        return name
    key = label_key(name)
    return _ALIASES.get(key) or next((field for field in columns.labels if label_key(field) == key), None)


def field_named(name: str, columns: Columns) -> str:
    if (field := find_field(name, columns)) is None:
        raise BadRequestError(f"There is no field {name!r}. Use one of: {', '.join(columns.labels)}.")
    return field


def _bounds(field: str, value: str) -> tuple[float, float]:
    if band := BANDS[field].get(value.capitalize()):
        return band
    low, dots, high = value.partition("..")
    try:
        bounds = (float(low or "-inf"), float(high or "inf")) if dots else (float(low), float(low))
        if not any(map(math.isnan, bounds)):
            return bounds
    except ValueError:
        pass
    raise BadRequestError(f"{value!r} is not a value of {field}. Give a number, or a range such as 4.. or 10..50.")
