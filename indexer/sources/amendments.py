"""Values of `extra` that are set once ids are settled.

The suffix of a shared id may be a digest of `extra`, so setting them sooner would rename courses that are being served.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import structs

from indexer.sources.cells import is_null
from indexer.sources.extras import are_quantities, extra_parser, text_or_list
from indexer.sources.identity import Entry
from indexer.sources.names import fold
from indexer.sources.outlines import spoken_text
from indexer.sources.table import Column, SourceTable
from learning_paths.stated import is_prerequisite_column

# French and Russian spreadsheets group thousands with a no-break space, and Swiss ones with an apostrophe.
_GROUPING = re.compile(r"(?<=\d)[\xa0\u202f\u2009'’](?=\d{3})")


def amend(entries: Sequence[Entry], table: SourceTable, kept: Sequence[str]) -> list[Entry]:
    by_place: dict[str, dict[str, Any]] = {}
    for name, column in table.columns.items():
        for row, value in _amended(name, column, name in kept).items():
            by_place.setdefault(table.places[row], {})[name] = value
    return [
        replace(entry, course=structs.replace(entry.course, extra=entry.course.extra | values))
        if (values := by_place.get(entry.place))
        else entry
        for entry in entries
    ]


def _amended(name: str, column: Column, is_kept: bool) -> Column:
    if not is_kept:
        # It is part of the description, and concept expansion looks for it in `extra`.
        is_transcript = fold(name) == "transcript"
        return {row: spoken_text(cell) for row, cell in column.items() if not is_null(cell)} if is_transcript else {}
    texts = {row: cell for row, cell in column.items() if isinstance(cell, str) and not is_null(cell)}
    if is_prerequisite_column(name):
        # "101,102" is two ids, and no number.
        return {row: text_or_list(text) for row, text in texts.items()}
    return _grouped_numbers(name, texts)


def _grouped_numbers(name: str, texts: Column) -> Column:
    if not are_quantities(name, (_GROUPING.sub(" ", text) for text in texts.values())):
        return {}
    spaced = {row: _GROUPING.sub(" ", text) for row, text in texts.items()}
    if spaced != texts:
        with suppress(ValueError):
            return dict(zip(spaced, map(extra_parser(name, spaced), spaced.values()), strict=True))
    return {}
