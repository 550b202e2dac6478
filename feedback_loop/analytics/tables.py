"""The one shape of every figure that is shown or exported."""

import csv
import io
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

Cell = str | int | float | datetime | None
#: A `query` is text that a learner typed, and a `share` runs from 0 to 1.
Kind = Literal["text", "query", "time", "count", "number", "share"]

#: The most rows that a page shows of one table.
SHOWN_ROWS = 1000
#: Where a spreadsheet would start a formula. In many countries it also splits cells at a semicolon.
_FORMULA = re.compile(r"^(?=[\t\r\n])|(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@＝＋－＠])")


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "count"


@dataclass(frozen=True)
class Export:
    row_count: int
    csv: bytes


@dataclass(frozen=True)
class ReportTable:
    name: str
    title: str
    note: str
    #: What to say when there are no rows.
    empty: str
    columns: tuple[Column, ...]
    rows: list[tuple[Cell, ...]]
    #: The whole table, where `rows` holds only its first rows.
    whole: Export | None = None

    @property
    def row_count(self) -> int:
        return self.whole.row_count if self.whole else len(self.rows)


def abridged(table: ReportTable) -> ReportTable:
    """Rows that no page shows are kept only as CSV, which takes a fraction of the memory and no work to export."""
    if len(table.rows) <= SHOWN_ROWS:
        return table
    return replace(table, rows=table.rows[:SHOWN_ROWS], whole=Export(len(table.rows), to_csv(table)))


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def to_csv(table: ReportTable) -> bytes:
    """The byte order mark makes Excel read it as UTF-8."""
    if table.whole:
        return table.whole.csv
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(column.name for column in table.columns)
    writer.writerows(map(_exported, row) for row in table.rows)
    return text.getvalue().encode("utf-8-sig")


def _exported(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return _FORMULA.sub("'", cell)
    if isinstance(cell, datetime):
        return f"{cell.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    return round(cell, 4) if isinstance(cell, float) else cell
