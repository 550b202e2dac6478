"""Rows of a CSV file or a sheet to records: which row is the header, and which are not courses."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from indexer.sources.limits import MAX_COLUMNS, TOO_WIDE, past_limit
from indexer.sources.names import field_of, fold
from indexer.sources.report import Diagnostics, Problem
from indexer.sources.table import Record

Line = tuple[str, Sequence[Any]]

#: How far down a header is looked for.
HEAD = 30
_DATA = re.compile(r"https?://|[\d.,]+$|.{100}", re.DOTALL)
_TOTAL = re.compile(r"(grand |sub)?totals?:?( [\d.,]+)*", re.IGNORECASE)
_RULE = re.compile(r"[-=_*:+\s]*")


def _filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if (text := str(cell).strip())]


def find_header(lines: Sequence[Line], wanted: Collection[str]) -> tuple[int, int]:
    """How many known names the likeliest header has, and its index. `wanted`: folded names from options."""
    head = [_filled(cells[:MAX_COLUMNS]) for _, cells in lines[:HEAD]]
    width = max(map(len, head), default=0)
    best, below_wide_row = (0, 0), False
    for index, cells in enumerate(head):
        names = [cell for cell in cells if not _DATA.match(cell)]
        known = len({field_of(name) or name for name in names if field_of(name) or fold(name) in wanted})
        # A row of names as wide as the table, with data under it, is the header whatever later rows say.
        if (
            best[0]
            and not known
            and index == best[1] + 1
            and len(cells) == width
            and _heads(head[best[1]], width, wanted)
        ):
            break
        wide = 2 * len(cells) > width
        # One known word, such as "Course", also turns up in a title line or among the data.
        convincing = known > 1 or (wide and not below_wide_row and 2 * len(names) > len(cells))
        if convincing and known > best[0]:
            best = known, index
        below_wide_row |= wide
    return best


def _heads(cells: list[str], width: int, wanted: Collection[str]) -> bool:
    """Two cells may instead be a label and its value."""
    is_named = any(fold(cell) in wanted or (width > 2 and field_of(cell) == "title") for cell in cells)
    return is_named and len(cells) == width and not any(_DATA.match(cell) or cell.endswith(":") for cell in cells)


def grid_records(lines: Sequence[Line], wanted: Collection[str], diagnostics: Diagnostics) -> Iterator[Record]:
    lines = [line for line in lines if not all(_RULE.fullmatch(str(cell)) for cell in line[1])]
    if not lines:
        return
    known, start = find_header(lines, wanted)
    header: Sequence[Any] = lines[start][1]
    # A spreadsheet may save thousands of empty columns, which do not count.
    if _filled(header[MAX_COLUMNS:]):
        diagnostics.skipped.append(Problem(lines[start][0], TOO_WIDE))
        return
    if not known and any(name.isdecimal() for name in wanted):
        diagnostics.notes.append("No header: columns go by their numbers.")
        widths = [len(cells) for _, cells in lines[:HEAD]]
        header, start = [""] * max(widths, key=widths.count), -1
    elif start:
        diagnostics.notes.append(f"The header is on {lines[start][0]}; what is above it was ignored.")
    names = _column_names(header[:MAX_COLUMNS])
    named = max((n for n, cell in enumerate(header, 1) if cell != ""), default=len(header))
    for place, cells in lines[start + 1 :]:
        if cells == header:
            continue
        row = dict(zip(names, cells, strict=False))
        size = f"{len(cells)} of {named} cells"
        if _filled(cells[len(names) :]):
            reason = f"{len(cells)} cells for {len(names)} columns; quote any cell that holds the separator"
            diagnostics.skipped.append(Problem(place, reason))
        elif reason := past_limit(row):
            diagnostics.skipped.append(Problem(place, reason))
        elif len(cells) == 1 < named:
            diagnostics.skipped.append(Problem(place, f"only {size}"))
        elif "total" in str(cells[0])[:12].lower() and _TOTAL.fullmatch(" ".join(_filled(cells))):
            diagnostics.skipped.append(Problem(place, "a total, not a course"))
        else:
            if len(cells) < named:
                diagnostics.warnings.append(Problem(place, f"only {size}; the last ones were taken as empty"))
            yield place, row


def _column_names(header: Sequence[Any]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = " ".join(str(cell).split()) or str(number)
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)
