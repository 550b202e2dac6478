"""Facet counts. Each is the total that choosing that value, as the only one of its field, would give."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from search_core.columns import ORDERS, Columns, label_key
from search_core.filters import Filter, matching
from search_core.ragged import Rows, distinct
from search_service.reply import FacetValue


def count_facets(
    fields: Sequence[str],
    rows: Rows,
    passing: dict[Filter, NDArray[np.bool_]],
    columns: Columns,
    bands: Callable[[str], Sequence[str] | None],
    *,
    size: int,
    grouped: bool,
) -> dict[str, tuple[FacetValue, ...]]:
    """`bands` gives the values to offer for a typed field, and None for one whose labels are counted."""
    if not fields:
        return {}
    labels, owners = columns.labels_of(rows)

    def count(without: Filter | None) -> Rows:
        kept_labels, kept_owners = labels, owners
        if masks := [mask for other, mask in passing.items() if other is not without]:
            kept = np.logical_and.reduce(masks)[owners]
            kept_labels, kept_owners = labels[kept], owners[kept]
        if grouped:
            pairs = columns.groups[rows[kept_owners]] * columns.label_count + kept_labels
            kept_labels = distinct(pairs) % columns.label_count
        return np.bincount(kept_labels, minlength=columns.label_count)

    filters = {chosen.field: chosen for chosen in passing if not chosen.negated}
    shared = count(None)
    facets = {}
    for field in fields:
        own = filters.get(field)
        if (offered := bands(field)) is not None:
            masks = [mask for other, mask in passing.items() if other is not own]
            kept = rows[np.logical_and.reduce(masks)] if masks else rows
            if values := _count_bands(field, offered, own.values if own else (), kept, columns, size, grouped):
                facets[field] = values
            continue
        span = columns.ranges[field]
        counts = (count(own) if own else shared)[span.start : span.stop]
        selected = [number - span.start for number in own.label_numbers(columns)] if own else []
        present = counts.nonzero()[0]
        if field not in ORDERS:
            present = present[np.argsort(-counts[present], kind="stable")]
        if shown := list(dict.fromkeys(present[:size].tolist() + selected)):
            names = map(columns.labels[field].__getitem__, shown)
            facets[field] = tuple(map(FacetValue, names, counts[shown].tolist(), map(selected.__contains__, shown)))
    return facets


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
