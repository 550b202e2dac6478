"""Course attributes as arrays, so that filters, facets and sorts cost no more than the rows they act on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from search_core.analysis import code_key, fold
from search_core.course import AVAILABILITIES, LEVELS, Course, group_key, languages_of, shared_id
from search_core.lists import cell_labels, column_labels, split_lists
from search_core.ragged import Rows, spans, starts_of
from search_core.records import Records
from search_core.scales import Numbers, Scale, scale_of

LABEL_FIELDS = ("level", "language", "org", "subjects", "skills", "instructors", "availability")
#: What indexing works out. A source's own column of the same name takes its place as a field.
DERIVED_FIELDS = ("topic", "cluster", "keyphrases", "entities")
NUMBER_FIELDS = ("price", "rating", "popularity")
_OWN_FIELDS = (*LABEL_FIELDS, *NUMBER_FIELDS, *DERIVED_FIELDS)
#: The facet values of number fields. `4..` is 4 and more.
BANDS: dict[str, dict[str, tuple[float, float]]] = {
    "price": {"Free": (0.0, 0.0), "Paid": (1e-9, np.inf)},
    "rating": {f"{low:g}..": (low, np.inf) for low in (4.5, 4, 3.5, 3)},
    "popularity": {f"{low}..": (low, np.inf) for low in (100_000, 10_000, 1_000)},
}
#: Values of these fields keep this order; all others are alphabetical.
ORDERS = {"level": LEVELS, "availability": AVAILABILITIES, **{field: tuple(BANDS[field]) for field in BANDS}}

_TITLE_PART = re.compile(r"(\d+)|[^\W\d_]+(?:\+\+|#)?")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d])[-_](?=[^\W\d])")
#: A source's own column is a field only if its values are this short, and typed or this few. Others are prose or ids.
MAX_LABEL = 100
_MAX_EXTRA_VALUES = 2000


class _ColumnLabels(msgspec.Struct):
    labels: dict[str, list[str]]
    ids: list[str]
    codes: dict[str, list[int]]
    #: Each course's. Earlier bundles lack them, and their lists are not split nor their titles in natural order.
    currencies: list[str] | None = None


class _Listing(msgspec.Struct):
    title: str
    currency: str = ""


class Columns:
    """Labels of all fields are numbered in one sequence, so one pass counts every facet."""

    def __init__(self, folder: Path) -> None:
        tables = msgspec.json.decode((folder / "columns.json").read_bytes(), type=_ColumnLabels)
        with np.load(folder / "columns.npz") as stored:
            arrays = dict(stored)
        self._earlier = Records(folder, "courses", Course) if tables.currencies is None else None
        if self._earlier and any(split_lists(own) for field, own in tables.labels.items() if field not in _OWN_FIELDS):
            (tables, arrays), self._earlier = _tabulate(list(self._earlier)), None
        self.labels, self.ids, self.codes = tables.labels, tables.ids, tables.codes
        self._number_labels()
        self._label_numbers: dict[str, dict[str, int]] = {}
        self._values: dict[str, tuple[Rows, Rows]] = {}
        self._lacking: dict[int, NDArray[np.bool_]] = {}
        self._scales: dict[str, Scale | None] = {}
        self._starts, self._labels = arrays["starts"], arrays["labels"]
        self._currencies, self._title_order = tables.currencies or [], arrays["title_order"]
        self.numbers: dict[str, Numbers] = {field: arrays[field] for field in NUMBER_FIELDS}
        #: The row of the first run of each course.
        self.groups: Rows = arrays["groups"]
        self.grouped = bool((self.groups != np.arange(len(self.groups))).any())
        #: Whether each row is a lesson. It is in the group of its course. Earlier bundles have none.
        self.lessons: NDArray[np.bool_] = arrays.get("lessons", np.zeros(len(self.ids), np.bool_))
        self.has_lessons = bool(self.lessons.any())

    def _number_labels(self) -> None:
        bounds = starts_of(map(len, self.labels.values())).tolist()
        self.ranges = {field: range(*bounds[n : n + 2]) for n, field in enumerate(self.labels)}
        self.label_count: int = bounds[-1]

    @cached_property
    def currencies(self) -> list[str]:
        return [one.currency for one in self._earlier.projected(_Listing)] if self._earlier else self._currencies

    @cached_property
    def title_order(self) -> Rows:
        if self._earlier:
            return _title_order(course.title for course in self._earlier.projected(_Listing))
        return self._title_order

    def scale(self, field: str) -> Scale | None:
        """None for a field that holds plain labels."""
        if field not in self._scales:
            if field == "price":
                self._scales[field] = Scale.of_money(field, self.numbers[field], self.numbers[field], self.currencies)
            elif field in NUMBER_FIELDS:
                self._scales[field] = Scale(field, "number", self.numbers[field], self.numbers[field])
            else:
                self._scales[field] = None if field in _OWN_FIELDS else scale_of(field, self.labels[field])
        return self._scales[field]

    def values_of(self, field: str, rows: Rows) -> tuple[Rows, Rows]:
        """The rows' values in one field, as positions in its labels or its scale, and each one's owner in `rows`."""
        if field in NUMBER_FIELDS:
            return rows, np.arange(len(rows))
        if field not in self._values:
            self._values[field] = self.labels_in([field])
        starts, values = self._values[field]
        positions, lengths = spans(starts, rows)
        return values[positions], np.arange(len(rows)).repeat(lengths)

    def with_only_others(self, field: str, label: int) -> NDArray[np.bool_]:
        """Whether each course has labels in the field, and not this one."""
        if label not in self._lacking:
            values, owners = self.values_of(field, np.arange(len(self.ids)))
            lacking = np.zeros(len(self.ids), np.bool_)
            lacking[owners] = True
            lacking[owners[values == label - self.ranges[field].start]] = False
            self._lacking[label] = lacking
        return self._lacking[label]

    def labels_in(self, fields: Sequence[str]) -> tuple[Rows, Rows]:
        """The starts and the values of a list for each course: its labels in these fields, numbered through them."""
        numbers, first = np.full(self.label_count, -1, np.int32), 0
        for span in map(self.ranges.__getitem__, fields):
            numbers[span.start : span.stop] = np.arange(first, first + len(span))
            first += len(span)
        labels = numbers.take(self._labels)
        kept = (labels >= 0).nonzero()[0]
        return kept.searchsorted(self._starts), labels.take(kept)

    def lowest(self, field: str) -> Numbers:
        """Each course's lowest measure in a typed field, or NaN."""
        found = np.full(len(self.ids), np.nan)
        if field in self.labels and (scale := self.scale(field)):
            values, owners = self.values_of(field, np.arange(len(found)))
            np.fmin.at(found, owners, scale.low[values])
        return found

    def labels_of(self, rows: Rows) -> tuple[Rows, Rows]:
        """Every label number that the rows carry, and for each its owner's position in `rows`."""
        positions, lengths = spans(self._starts, rows)
        return self._labels[positions], np.arange(len(rows)).repeat(lengths)

    def label_number(self, field: str, label: str) -> int | None:
        if field not in self._label_numbers:
            self._label_numbers[field] = {label_key(one): at for at, one in enumerate(self.labels[field])}
        at = self._label_numbers[field].get(label_key(label))
        return None if at is None else self.ranges[field][at]

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {course_id: row for row, course_id in enumerate(self.ids)}

    @cached_property
    def rows_sharing(self) -> dict[str, list[int]]:
        """By the id that they had in the source, the courses whose ids were given a suffix to tell them apart."""
        rows = defaultdict(list)
        for course_id, row in self.row_of.items():
            if (shared := shared_id(course_id)) != course_id:
                rows[shared].append(row)
        return dict(rows)


@lru_cache(1 << 14)
def label_key(label: str) -> str:
    """Labels that differ only in case, accents, spacing or hyphens are one label."""
    return " ".join(_BETWEEN_WORDS.sub(" ", fold(label)).split())


def label_order(field: str, key: str) -> tuple[int, str]:
    """What a field's labels are sorted by, from the `label_key` of one."""
    usual = _ORDER_KEYS.get(field, ())
    return usual.index(key) if key in usual else len(usual), key


_ORDER_KEYS = {field: tuple(map(label_key, labels)) for field, labels in ORDERS.items()}


def own_cells(courses: Sequence[Course]) -> dict[str, list[tuple[str, ...]]]:
    """Each course's labels in the fields that every catalogue has, but for those that indexing works out."""
    cells = {field: [cell_labels(getattr(course, field)) for course in courses] for field in LABEL_FIELDS}
    cells["language"] = [tuple(languages_of(course)) for course in courses]
    return cells | {field: [_bands(field, getattr(course, field)) for course in courses] for field in NUMBER_FIELDS}


def first_runs(groups: Iterable[str]) -> Rows:
    """From each course's `group_key`, the row of the first course that has it. An empty one is shared by none."""
    firsts: dict[str, int] = {}
    return np.array([firsts.setdefault(group, row) if group else row for row, group in enumerate(groups)], np.int64)


def write_columns(courses: Sequence[Course], folder: Path) -> None:
    tables, arrays = _tabulate(courses)
    (folder / "columns.json").write_bytes(msgspec.json.encode(tables))
    np.savez(folder / "columns.npz", allow_pickle=False, **arrays)


def _tabulate(courses: Sequence[Course]) -> tuple[_ColumnLabels, dict[str, NDArray[Any]]]:
    numbers = {field: np.array([getattr(c, field) for c in courses], np.float64) for field in NUMBER_FIELDS}
    cells = own_cells(courses)
    cells |= {name: column for name, column in _extra_cells(courses).items() if name not in cells}
    cells |= {
        field: [cell_labels(getattr(c, field)) for c in courses] for field in DERIVED_FIELDS if field not in cells
    }

    labels: dict[str, list[str]] = {}
    carried: list[list[int]] = [[] for _ in courses]
    for field, column in cells.items():
        keys = {label: label_key(label) for label in dict.fromkeys(label for cell in column for label in cell)}
        # "Computer Science" is shown rather than "computer-science".
        spellings = {keys[label]: label for label in sorted(keys, key=str.islower)[::-1]}
        order = sorted(spellings, key=partial(label_order, field))
        numbered = {key: n for n, key in enumerate(order, sum(map(len, labels.values())))}
        labels[field] = [spellings[key] for key in order]
        for row, cell in enumerate(column):
            if cell:
                carried[row] += {numbered[keys[label]] for label in cell}

    codes = defaultdict(list)
    for row, course in enumerate(courses):
        if course.code:
            codes[code_key(course.code)].append(row)
    tables = _ColumnLabels(labels, [course.id for course in courses], dict(codes), [c.currency for c in courses])
    return tables, {
        "starts": starts_of(map(len, carried)),
        "labels": np.array([number for row in carried for number in row], np.int32),
        "title_order": _title_order(course.title for course in courses),
        "groups": first_runs(map(group_key, courses)),
        "lessons": np.array([bool(course.parent) for course in courses], np.bool_),
        **numbers,
    }


def _title_order(titles: Iterable[str]) -> Rows:
    keys = list(map(title_key, titles))
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))


def title_key(title: str) -> str:
    """Its words without case or accents. A number is led by its length, so that "Unit 2" is before "Unit 10"."""
    parts = _TITLE_PART.finditer(fold(title + " ").replace("'", ""))
    return " ".join(f"{len(digits := part[0].lstrip('0')):03}{digits}" if part[1] else part[0] for part in parts)


def _bands(field: str, number: float | None) -> tuple[str, ...]:
    return tuple(band for band, (low, high) in BANDS[field].items() if number is not None and low <= number <= high)


def _extra_cells(courses: Sequence[Course]) -> dict[str, list[tuple[str, ...]]]:
    """The source's other columns that hold short values, which are measures or modest in number."""
    cells = {}
    for name in dict.fromkeys(name for course in courses for name in course.extra):
        column = column_labels([course.extra.get(name) for course in courses])
        values = sorted({label for cell in column for label in cell})
        if (
            values
            and max(map(len, values)) <= MAX_LABEL
            and (len(values) <= _MAX_EXTRA_VALUES or scale_of(name, values))
        ):
            cells[name] = column
    return cells
