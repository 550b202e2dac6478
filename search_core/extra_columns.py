"""One of a source's other columns as an operator's filters read it, private or not, however long or varied."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import msgspec
import numpy as np
from numpy.typing import NDArray

from search_core.columns import label_key
from search_core.course import Course
from search_core.filters import check_plain, is_only_a_label
from search_core.lists import cell_labels, column_labels
from search_core.ragged import Rows, with_values
from search_core.scales import Scale, scale_of


@dataclass(frozen=True)
class _Cells:
    """The different cells of a column, in the order in which they were met."""

    name: str
    #: By their JSON.
    numbers: dict[bytes, int] = field(default_factory=dict)

    def passing(self, value: str) -> list[int]:
        """A filter may name an item of a list, or the cell's whole text."""
        keys, scale = [label_key(value)], self._scale
        if scale and not (keys[0] in self._having and is_only_a_label(value, scale)):
            overlapping = scale.overlapping(scale.wanted(value), np.arange(len(self._labels)))
            keys += map(label_key, compress(self._labels, overlapping))
        elif keys[0] not in self._having:
            check_plain(self.name, value)
        return [number for key in keys for number in self._having.get(key, ())]

    def having(self, value: str, is_exact: Callable[[object], bool]) -> list[int]:
        return [number for number in self._having.get(label_key(value), ()) if is_exact(self._values[number])]

    @cached_property
    def _values(self) -> list[object]:
        return list(map(msgspec.json.decode, self.numbers))

    @cached_property
    def _items(self) -> list[tuple[str, ...]]:
        return column_labels(self._values)

    @cached_property
    def _labels(self) -> list[str]:
        return sorted(set().union(*self._items))

    @cached_property
    def _scale(self) -> Scale | None:
        return scale_of(self.name, self._labels)

    @cached_property
    def _having(self) -> dict[str, list[int]]:
        having: dict[str, list[int]] = {}
        for number, (items, cell) in enumerate(zip(self._items, self._values, strict=True)):
            for key in set(map(label_key, (*items, *cell_labels(cell)))):
                having.setdefault(key, []).append(number)
        return having


@dataclass(frozen=True)
class ExtraColumn:
    _cells: _Cells
    #: The number of each course's cell.
    _numbers: Rows

    @classmethod
    def of(cls, name: str, values: Iterable[object]) -> "ExtraColumn":
        cells = _Cells(name)
        numbers = [cells.numbers.setdefault(text, len(cells.numbers)) for text in map(msgspec.json.encode, values)]
        return cls(cells, np.array(numbers, np.int64))

    def changed(self, courses: Mapping[int, Course]) -> "ExtraColumn":
        cells = self._cells
        texts = {row: msgspec.json.encode(course.extra.get(cells.name)) for row, course in courses.items()}
        if new := [text for text in dict.fromkeys(texts.values()) if text not in cells.numbers]:
            cells = _Cells(cells.name, cells.numbers | {text: n for n, text in enumerate(new, len(cells.numbers))})
        return ExtraColumn(cells, with_values(self._numbers, {row: cells.numbers[text] for row, text in texts.items()}))

    def passing(self, value: str) -> NDArray[np.bool_]:
        return self._with_cells(self._cells.passing(value))

    def having(self, value: str, is_exact: Callable[[object], bool]) -> NDArray[np.bool_]:
        """The courses that have the value as a label, in a cell that passes a closer look."""
        return self._with_cells(self._cells.having(value, is_exact))

    def _with_cells(self, numbers: list[int]) -> NDArray[np.bool_]:
        chosen = np.zeros(len(self._cells.numbers), np.bool_)
        chosen[numbers] = True
        return chosen.take(self._numbers)
