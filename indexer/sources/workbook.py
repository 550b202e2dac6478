"""Spreadsheets."""

from collections.abc import Collection, Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from indexer.sources.grid import Line, find_header, grid_records
from indexer.sources.names import fold
from indexer.sources.report import Diagnostics
from indexer.sources.table import Record
from search_core.errors import SourceError


def workbook_records(path: Path, sheet: str, wanted: Collection[str], diagnostics: Diagnostics) -> Iterator[Record]:
    """The named sheet, or else the visible one whose header has the most known names."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [
                each.name
                for each in book.sheets_metadata
                if (fold(each.name) == fold(sheet) if sheet else each.visible == SheetVisibleEnum.Visible)
            ]
            if sheet and not names:
                raise SourceError(f"{path} has no sheet {sheet!r}. Give --sheet one of: {', '.join(book.sheet_names)}.")
            sheets = {name: lines for name in names if (lines := _lines(book, name))}
    except CalamineError as error:
        raise SourceError(
            f"{path} cannot be opened as a workbook ({error}). Save it again as xlsx, with no password."
        ) from error
    chosen = max(sheets, key=lambda name: find_header(sheets[name], wanted)[0], default="")
    if others := [name for name in sheets if name != chosen]:
        diagnostics.notes.append(f"Read the sheet {chosen!r}, not {', '.join(others)}; --sheet picks another.")
    return grid_records(sheets.get(chosen, []), wanted, diagnostics)


def _lines(book: CalamineWorkbook, name: str) -> list[Line]:
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    return [(f"row {n}", cells) for n, cells in enumerate(rows, 1) if any(cell != "" for cell in cells)]
