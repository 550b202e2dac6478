"""Facet counts. Each is the total that choosing that value, as the only one of its field, would give."""

import copy
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from search_core.columns import ORDERS, Columns, label_key
from search_core.filters import Filter, matching
from search_core.ragged import Rows, distinct, spans, starts_of
from search_core.visibility import Mask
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
        self, rows: Rows, passing: dict[Filter, Mask], *, size: int, grouped: bool
    ) -> dict[str, tuple[FacetValue, ...]]:
        """`passing` tells which of the rows pass each filter."""

        def kept(without: Filter | None) -> Rows:
            masks = [mask for other, mask in passing.items() if other is not without]
            return rows[np.logical_and.reduce(masks)] if masks else rows

        filters = {chosen.field: chosen for chosen in passing if not chosen.negated}
        counts = self._counts(kept(None), grouped)
        for field, chosen in filters.items():
            if span := self._ranges.get(field):
                counts[span.start : span.stop] = self._counts(kept(chosen), grouped)[span.start : span.stop]
        facets, listed = {}, self._listed(counts, size)
        for field, offered in self._bands.items():
            own = filters.get(field)
            if offered is not None:
                values = _count_bands(
                    field, offered, own.values if own else (), kept(own), self._columns, size, grouped
                )
            else:
                values = self._with_selected(listed.get(field, ()), own, counts) if own else listed.get(field, ())
            if values:
                facets[field] = values
        return facets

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
