"""The columns of a catalogue after some of its courses have changed. Only what they touch is worked out again."""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np

from search_core.analysis import code_key
from search_core.columns import (
    DERIVED_FIELDS,
    MAX_LABEL,
    NUMBER_FIELDS,
    Columns,
    first_runs,
    label_key,
    label_order,
    own_cells,
    title_key,
)
from search_core.course import Course, group_key, shared_id
from search_core.lists import cell_labels, list_items
from search_core.ragged import Rows, replaced, with_values
from search_core.records import Records

#: By field, the labels of each changed course.
_Cells = dict[str, list[tuple[str, ...]]]


class EditedColumns(Columns):
    def __init__(
        self,
        earlier: Columns,
        before: Records[Course],
        changed: Mapping[int, Course],
        removed: Collection[int],
        extra_columns: Collection[str],
        new_columns: Collection[str],
    ) -> None:
        """`before` has the earlier courses. The `changed` ones are in order of row, and a row beyond those is new.

        A removed row keeps its values, and loses only its claim to its id. The `extra_columns` are the earlier ones.
        """
        vars(self).update(vars(earlier))
        old = {row: before[row] for row in changed if row < len(before)}
        self._set_ids(earlier, changed, removed)
        self._set_labels(earlier, changed, _cells(earlier, list(changed.values()), extra_columns, new_columns))
        self._set_numbers(earlier, changed)
        self._set_codes(old, changed)
        self._set_groups(earlier, before, old, changed)
        self._set_title_order(earlier, before, old, changed)

    def _set_ids(self, earlier: Columns, changed: Mapping[int, Course], removed: Collection[int]) -> None:
        added = {course.id: row for row, course in changed.items() if row >= len(earlier.ids)}
        self.ids, self.row_of = [*earlier.ids, *added], dict(earlier.row_of)
        for row in removed:
            del self.row_of[self.ids[row]]
        self.row_of |= added
        if "rows_sharing" in vars(earlier):
            self.rows_sharing = dict(earlier.rows_sharing)
            for course_id, row in added.items():
                if (shared := shared_id(course_id)) != course_id:
                    self.rows_sharing[shared] = [*self.rows_sharing.get(shared, ()), row]

    def _set_labels(self, earlier: Columns, changed: Mapping[int, Course], cells: _Cells) -> None:
        """A new label takes its place in its field's order, and so renumbers those after it."""
        self.labels, self._values, self._lacking = dict(earlier.labels), {}, {}
        self._label_numbers, self._scales = dict(earlier._label_numbers), dict(earlier._scales)
        positions, moved = dict[str, list[list[int]]](), dict[str, Rows]()
        for field, column in cells.items():
            stored = earlier.labels.get(field, [])
            self.labels[field], places, moved[field] = _merged(field, stored, dict.fromkeys(chain(*column)))
            positions[field] = [sorted({places[label] for label in cell}) for cell in column]
            if self.labels[field] is not stored:
                self._label_numbers.pop(field, None)
                self._scales.pop(field, None)
        self._number_labels()

        labels = earlier._labels
        if self.label_count != earlier.label_count:
            numbers = [moved[field] + self.ranges[field].start for field in earlier.labels]
            labels = np.concatenate(numbers).astype(labels.dtype).take(labels)
        carried = [
            [self.ranges[field].start + place for field, own in positions.items() for place in own[at]]
            for at in range(len(changed))
        ]
        self._starts, self._labels = replaced(earlier._starts, labels, dict(zip(changed, carried, strict=True)))
        for field, (starts, values) in list(earlier._values.items()):
            if self.labels[field] is earlier.labels[field]:
                self._values[field] = replaced(starts, values, dict(zip(changed, positions[field], strict=True)))

    def _set_numbers(self, earlier: Columns, changed: Mapping[int, Course]) -> None:
        self.numbers = {}
        for field in NUMBER_FIELDS:
            values = {row: getattr(course, field) for row, course in changed.items()}
            self.numbers[field] = with_values(earlier.numbers[field], values)
            self._scales.pop(field, None)
        self.currencies = earlier.currencies + [""] * (len(self.ids) - len(earlier.ids))
        for row, course in changed.items():
            self.currencies[row] = course.currency

    def _set_codes(self, old: Mapping[int, Course], changed: Mapping[int, Course]) -> None:
        self.codes = dict(self.codes)
        for row, course in old.items():
            if course.code:
                key = code_key(course.code)
                self.codes[key] = [other for other in self.codes.get(key, ()) if other != row]
        for row, course in changed.items():
            if course.code:
                key = code_key(course.code)
                self.codes[key] = sorted([*self.codes.get(key, ()), row])

    def _set_groups(
        self, earlier: Columns, before: Records[Course], old: Mapping[int, Course], changed: Mapping[int, Course]
    ) -> None:
        self.lessons = with_values(earlier.lessons, {row: bool(course.parent) for row, course in changed.items()})
        self.has_lessons = bool(self.lessons.any())
        if all(
            group_key(course) == group_key(old[row]) if row in old else not (course.group or self.has_lessons)
            for row, course in changed.items()
        ):
            self.groups = np.concatenate([earlier.groups, np.arange(len(earlier.ids), len(self.ids))])
            return
        keys, groups, parents = [""] * len(self.ids), before.values("group"), before.values("parent")
        for course_id, row in self.row_of.items():
            keys[row] = group_key(changed.get(row) or Course(course_id, "", group=groups[row], parent=parents[row]))
        self.groups = first_runs(keys)
        self.grouped = bool((self.groups != np.arange(len(self.groups))).any())

    def _set_title_order(
        self, earlier: Columns, before: Records[Course], old: Mapping[int, Course], changed: Mapping[int, Course]
    ) -> None:
        retitled = {row: one for row, one in changed.items() if row not in old or old[row].title != one.title}
        if not retitled:
            return
        order = np.empty(len(before), np.int64)
        order[earlier.title_order] = np.arange(len(before))
        keys = sorted((title_key(course.title), row) for row, course in retitled.items())
        order = order[~np.isin(order, list(retitled))]
        places = [bisect_left(order.data, key, key=lambda row: (title_key(before[row].title), row)) for key in keys]
        self.title_order = np.empty(len(self.ids), np.int64)
        self.title_order[np.insert(order, places, [row for _, row in keys])] = np.arange(len(self.ids))


def _cells(
    earlier: Columns, courses: Sequence[Course], extra_columns: Collection[str], new_columns: Collection[str]
) -> _Cells:
    """For every field that the catalogue has, and for any of the `new_columns` that holds short values."""
    cells = own_cells(courses)
    for name in (*earlier.labels, *new_columns):
        if name in cells:
            continue
        if name in DERIVED_FIELDS and name not in extra_columns:
            column = [cell_labels(getattr(course, name)) for course in courses]
        else:
            column = [_items(course.extra.get(name), name, earlier.labels.get(name, [])) for course in courses]
        if name in earlier.labels or 0 < max(map(len, chain(*column)), default=0) <= MAX_LABEL:
            cells[name] = column
    return cells


def _items(cell: object, field: str, labels: list[str]) -> tuple[str, ...]:
    """As `split_lists` would read it in the whole column: commas separate where they set off a known label."""
    if not isinstance(cell, str) or _place(field, labels, cell)[1]:
        return cell_labels(cell)
    items = list_items(cell, commas=True)
    return items if any(_place(field, labels, item)[1] for item in items) else list_items(cell, commas=False)


def _place(field: str, labels: list[str], label: str) -> tuple[int, bool]:
    """Where the label belongs among a field's, and whether it is there."""
    order, key = partial(label_order, field), label_key(label)
    at = bisect_left(labels, order(key), key=lambda other: order(label_key(other)))
    return at, at < len(labels) and label_key(labels[at]) == key


def _merged(field: str, stored: list[str], wanted: Collection[str]) -> tuple[list[str], dict[str, int], Rows]:
    """The labels with those that are wanted, the position of each of these, and the new one of each stored label."""
    places = {label: _place(field, stored, label) for label in wanted}
    new = {label_key(label): label for label in reversed(places) if not places[label][1]}
    keys = sorted(new, key=partial(label_order, field))
    gaps = np.array([places[new[key]][0] for key in keys], np.int64)
    moved = np.arange(len(stored))
    moved += gaps.searchsorted(moved, "right") if new else 0
    inserted = {key: int(gap) + count for count, (key, gap) in enumerate(zip(keys, gaps, strict=True))}
    labels = list(stored) if new else stored
    for key, at in inserted.items():
        labels.insert(at, new[key])
    found = {
        label: moved.item(at) if is_there else inserted[label_key(label)] for label, (at, is_there) in places.items()
    }
    return labels, found, moved
