"""What the rules come to in one bundle: which courses and columns learners may see, and which rules do nothing."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from search_core.bundle import Bundle
from search_core.columns import DERIVED_FIELDS, LABEL_FIELDS, NUMBER_FIELDS, label_key
from search_core.errors import BadRequestError
from search_core.facts import is_catalogue_fact
from search_core.filters import Filter, check_plain, find_field, is_only_a_label, split_filter, split_negation
from search_core.lessons import with_their_lessons
from search_core.lists import cell_labels, column_labels
from search_core.ragged import Rows
from search_core.rules import Rules
from search_core.scales import scale_of

Mask = NDArray[np.bool_]


def hidden_courses(bundle: Bundle, rules: Rules) -> Mask:
    hidden = passing_any(bundle, rules.hidden_where)
    hidden[rows_of(bundle, rules.hidden)] = True
    return with_their_lessons(hidden, bundle.columns)


def hidden_ids(bundle: Bundle, rules: Rules) -> tuple[str, ...]:
    """With those that the rules name and the bundle lacks, which a site's own index may have."""
    found = (bundle.columns.ids[row] for row in np.flatnonzero(hidden_courses(bundle, rules)).tolist())
    return tuple(dict.fromkeys([*map(str, rules.hidden), *found]))


def private_courses(bundle: Bundle) -> Rows:
    """Those of a site's index that its profile does not call public."""
    return rows_of(bundle, bundle.manifest.site.private_ids if bundle.manifest.site else ())


def passing_any(bundle: Bundle, filters: Iterable[str]) -> Mask:
    """An operator's filters read every column, private or not, however long or varied its cells."""
    passing = np.zeros(len(bundle.courses), np.bool_)
    for text in filters:
        # One that cannot apply must not stop a server. `idle_rules` reports it.
        with suppress(BadRequestError):
            passing |= _passing(bundle, text)
    return passing


def rule_field(bundle: Bundle, name: str) -> str | None:
    fields = _rule_fields(bundle)
    return find_field(split_negation(name, fields)[0], fields)


def rows_of(bundle: Bundle, ids: Iterable[str | int]) -> Rows:
    """In the order given, less the ids that the bundle lacks. An id that several rows of the source had names all."""
    columns, rows = bundle.columns, []
    for course_id in map(str, ids):
        row = columns.row_of.get(course_id)
        rows += columns.rows_sharing.get(course_id, []) if row is None else [row]
    return np.array(list(dict.fromkeys(rows)), np.int64)


def private_columns(columns: Collection[str], rules: Rules, facets: Iterable[str]) -> list[str]:
    """Those of a source's other columns that learners may not see. To ask for a facet is to publish its column."""
    published = {find_field(name, columns) for name in (*rules.public_columns, *facets)}
    withheld = {find_field(name, columns) for name in rules.private_columns}
    return [name for name in columns if name in withheld or not (name in published or is_catalogue_fact(name))]


def idle_rules(bundle: Bundle, rules: Rules) -> Iterator[str]:
    """A line for each rule that matches nothing. It names hidden courses and private columns, so is for operators."""
    for course_id in map(str, rules.hidden):
        if not len(rows_of(bundle, [course_id])):
            yield f"hidden: there is no course {course_id!r}."
    for text in rules.hidden_where:
        if rule_field(bundle, split_filter(text)[0]) is None:
            yield f"hidden_where: {text!r} names none of the fields {', '.join(_rule_fields(bundle))}."
            continue
        try:
            if not _passing(bundle, text).any():
                yield f"hidden_where: no course has {text!r}."
        except BadRequestError as error:
            yield f"hidden_where: {text!r} hides nothing. {error}"
    for key, names in (("public_columns", rules.public_columns), ("private_columns", rules.private_columns)):
        for name in names:
            if find_field(name, bundle.extra_columns) is None:
                yield f"{key}: {name!r} is not among the columns that `index` lists as also kept."
    for query, ids in rules.pins.items():
        for course_id in map(str, ids):
            if not len(rows_of(bundle, [course_id])):
                yield f"pins: there is no course {course_id!r} to pin for {query!r}."


def _rule_fields(bundle: Bundle) -> list[str]:
    return list(dict.fromkeys((*LABEL_FIELDS, *NUMBER_FIELDS, *bundle.extra_columns, *DERIVED_FIELDS)))


def _passing(bundle: Bundle, text: str) -> Mask:
    name, value = split_filter(text)
    if (field := rule_field(bundle, name)) is None:
        return np.zeros(len(bundle.courses), np.bool_)
    rows = np.arange(len(bundle.courses))
    if field in NUMBER_FIELDS and (scale := bundle.columns.scale(field)):
        # An amount with no currency holds in each, so that a new currency in the source reveals no course.
        passing = scale.overlapping(scale.wanted(value), rows)
    elif field in LABEL_FIELDS or field not in bundle.extra_columns:
        passing = Filter(field, (value,)).passes(rows, bundle.columns)
    else:
        passing = _passing_cells(field, bundle.extra_column(field), value)
    return ~passing if split_negation(name, _rule_fields(bundle))[1] else passing


def _passing_cells(field: str, cells: list[object], value: str) -> Mask:
    """A rule may name an item of a list, or the cell's whole text."""
    items = column_labels(cells)
    labels, wanted = sorted(set().union(*items)), label_key(value)
    chosen = {label for label in set(labels).union(*map(cell_labels, cells)) if label_key(label) == wanted}
    scale = scale_of(field, labels)
    if scale and not (chosen and is_only_a_label(value, scale)):
        chosen.update(compress(labels, scale.overlapping(scale.wanted(value), np.arange(len(labels)))))
    elif not chosen:
        check_plain(field, value)
    return np.array([not chosen.isdisjoint((*own, *cell_labels(cell))) for own, cell in zip(items, cells, strict=True)])
