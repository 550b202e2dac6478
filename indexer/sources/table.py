"""The shape that every format is read into before its cells are interpreted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from indexer.sources.limits import MAX_COLUMNS, TOO_WIDE
from indexer.sources.report import Diagnostics
from search_core.errors import SourceError

#: Row number to value, without the empty cells, so that records with ever-changing keys stay cheap.
Column = dict[int, Any]
#: A place in the source and the cells found there.
Record = tuple[str, Mapping[str, Any]]


@dataclass(frozen=True)
class SourceTable:
    path: Path
    #: Where each row is in the source.
    places: list[str]
    columns: dict[str, Column]
    diagnostics: Diagnostics


def tabulate(path: Path, records: Iterable[Record], diagnostics: Diagnostics) -> SourceTable:
    places = []
    columns: dict[str, Column] = defaultdict(dict)
    layouts: Counter[tuple[str, ...]] = Counter()
    for row, (place, cells) in enumerate(records):
        places.append(place)
        layouts[tuple(cells)] += 1
        for name, value in cells.items():
            column = columns[name]
            if type(value) is str:
                value = value.strip()
            if value or value == 0:
                column[row] = value
        if len(columns) > MAX_COLUMNS:
            raise SourceError(f"{path}, up to {place}, has {TOO_WIDE}.")
    # The earlier of two like-named columns wins, so the commonest layout sets their order, whichever row is first.
    commonest = sorted(layouts, key=lambda layout: (-layouts[layout], layout))
    return SourceTable(path, places, {name: columns[name] for layout in commonest for name in layout}, diagnostics)
