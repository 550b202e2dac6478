"""Facet counts. Each is the total that choosing that value, as the only one of its field, would give."""

import copy
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from search_core.analysis import is_unspaced
from search_core.columns import ORDERS, Columns, label_key
from search_core.filters import Filter, Passing, Requirement, matching
from search_core.ragged import Rows, distinct, spans, starts_of
from search_service.reply import FacetValue


class FacetCounter:
    """It keeps the labels of its own fields apart, which are a small share of all that courses carry.

    `bands` gives the values to offer for a typed field, and None for one whose labels are counted.
    """

    def __init__(self, fields: Sequence[str], columns: Columns, bands: Callable[[str], Sequence[str] | None]) -> None:
        self._columns = columns
        self._bands = {field: bands(field) for field in fields}
        counted = [field for field, offered in self._bands.items() if offered is None]
        self._names = [label for field in counted for label in columns.labels[field]]
        self._bounds = starts_of(len(columns.labels[field]) for field in counted)
        self._ranges = {
            field: range(*ends) for field, ends in zip(counted, pairwise(self._bounds.tolist()), strict=True)
        }
        self._starts, self._labels = columns.labels_in(counted)
        # Less its count, this sorts a label within its field: by that count, or else in the field's own order.
        self._places = np.arange(len(self._names)) * (len(columns.ids) + 1)
        for field, span in self._ranges.items():
            if span and field not in ORDERS:
                self._places[span.start : span.stop] = self._places[span.start]

    def restricted(self, fields: Sequence[str], bands: Callable[[str], Sequence[str] | None]) -> "FacetCounter":
        """For a view of fewer courses. It shares the labels if it counts the same ones."""
        other = copy.copy(self)
        other._bands = {field: bands(field) for field in fields}
        is_same = [field for field, offered in other._bands.items() if offered is None] == list(self._ranges)
        return other if is_same else FacetCounter(fields, self._columns, bands)

    def count(
        self, rows: Rows, passing: Passing, *, size: int, grouped: bool, query: str = ""
    ) -> dict[str, tuple[FacetValue, ...]]:
        """With a `query`, only the values that have a word starting with each of its words are listed."""
        filters, selected, is_sought = own_filters(passing), _selected(passing), _seeking(query) if query else None
        counts = self._counts(kept_rows(rows, passing), grouped)
        for field, own in filters.items():
            if span := self._ranges.get(field):
                wider = self._counts(kept_rows(rows, passing, own), grouped)
                counts[span.start : span.stop] = wider[span.start : span.stop]
        if is_sought:
            counts[[number for number in counts.nonzero()[0].tolist() if not is_sought(self._keys[number])]] = 0
        facets, listed = {}, self._listed(counts, size)
        for field, offered in self._bands.items():
            chosen = selected.get(field, ())
            if is_sought:
                chosen = tuple(value for value in chosen if is_sought(label_key(value)))
                offered = offered and [band for band in offered if is_sought(label_key(band))]
            if offered is not None:
                kept = kept_rows(rows, passing, filters.get(field))
                values = _count_bands(field, offered, chosen, kept, self._columns, size, grouped)
            else:
                values = listed.get(field, ())
                values = self._with_selected(values, Filter(field, chosen), counts) if chosen else values
            if values:
                facets[field] = values
        return facets

    @cached_property
    def _keys(self) -> list[str]:
        return list(map(label_key, self._names))

    def _counts(self, rows: Rows, grouped: bool) -> Rows:
        if not self._names:
            return np.empty(0, np.int64)
        positions, lengths = spans(self._starts, rows)
        labels: NDArray[np.integer] = self._labels.take(positions)
        if grouped:
            pairs = self._columns.groups[rows].repeat(lengths) * len(self._names) + labels
            labels = distinct(pairs) % len(self._names)
        return np.bincount(labels, minlength=len(self._names))

    def _listed(self, counts: Rows, size: int) -> dict[str, tuple[FacetValue, ...]]:
        present = counts.nonzero()[0]
        bounds = present.searchsorted(self._bounds).tolist()
        present = present[(self._places[present] - counts[present]).argsort(kind="stable")]
        numbers, totals, name = present.tolist(), counts[present].tolist(), self._names.__getitem__
        return {
            field: tuple(map(FacetValue, map(name, numbers[start : min(end, start + size)]), totals[start:end]))
            for field, (start, end) in zip(self._ranges, pairwise(bounds), strict=True)
            if start < end
        }

    def _with_selected(self, listed: Sequence[FacetValue], own: Filter, counts: Rows) -> tuple[FacetValue, ...]:
        """A chosen label is listed whatever its count."""
        values = {one.value: one for one in listed}
        shift = self._ranges[own.field].start - self._columns.ranges[own.field].start
        for number in own.label_numbers(self._columns):
            name = self._names[number + shift]
            values[name] = FacetValue(name, int(counts[number + shift]), selected=True)
        return tuple(values.values())


def own_filters(passing: Passing) -> dict[str, Filter]:
    """By field, the filter that the field's own facet leaves out."""
    return {one.field: one for one in passing if isinstance(one, Filter) and not one.negated}


def kept_rows(rows: Rows, passing: Passing, without: Filter | None = None) -> Rows:
    masks = [mask for other, mask in passing.items() if other is not without]
    return rows[np.logical_and.reduce(masks)] if masks else rows


def _selected(passing: Passing) -> dict[str, tuple[str, ...]]:
    """By field, the values that are asked for."""
    values: dict[str, tuple[str, ...]] = {}
    for condition in passing:
        for one in condition.alternatives if isinstance(condition, Requirement) else (condition,):
            if not one.negated:
                values[one.field] = values.get(one.field, ()) + one.values
    return values


def _seeking(query: str) -> Callable[[str], object]:
    """Tests a `label_key`. In a script without spaces, a word may start anywhere."""
    words = dict.fromkeys(label_key(query).split())
    starts = (re.escape(word) if is_unspaced(word) else rf"(?<!\w){re.escape(word)}" for word in words)
    return re.compile("".join(f"(?=.*?{start})" for start in starts)).match


def _count_bands(
    field: str, offered: Sequence[str], chosen: Sequence[str], rows: Rows, columns: Columns, size: int, grouped: bool
) -> tuple[FacetValue, ...]:
    values, owners = columns.values_of(field, rows)
    courses = columns.groups[rows[owners]] if grouped else owners
    selected, found = set(map(label_key, chosen)), list[FacetValue]()
    for band in offered:
        is_selected = label_key(band) in selected
        if is_selected or len(found) < size:
            count = len(distinct(courses[matching(field, band, values, columns)]))
            if count or is_selected:
                found.append(FacetValue(band, count, is_selected))
    return tuple(found)
