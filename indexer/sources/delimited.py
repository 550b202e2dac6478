"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from indexer.sources.grid import HEAD, Line, find_header, grid_records
from indexer.sources.limits import MAX_CHARACTERS
from indexer.sources.report import Diagnostics, Problem
from indexer.sources.table import Record

_SEPARATORS = ",\t;|"


def delimited_records(text: str, wanted: Collection[str], diagnostics: Diagnostics) -> Iterator[Record]:
    # The limit is global to the process, and its default is less than a long syllabus.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = text.split("\n")
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    else:
        opening = _opening(lines)
        separator = max(_SEPARATORS, key=lambda separator: _fit(opening, separator, wanted))
    return grid_records(list(split_rows(lines, separator, diagnostics)), wanted, diagnostics)


def _opening(lines: list[str]) -> list[str]:
    """Enough to tell the separator by. It is parsed once for each, so a line past the limit is cut."""
    return [line[:MAX_CHARACTERS] for line in lines[:2000]]


def _fit(lines: list[str], separator: str, wanted: Collection[str]) -> tuple[int, int, int]:
    """csv.Sniffer is misled by prose and by title lines; known names, then an even width, are not."""
    rows = list(islice(split_rows(lines, separator, Diagnostics()), HEAD))
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return find_header(rows, wanted)[0], count, width


def split_rows(lines: list[str], separator: str, diagnostics: Diagnostics) -> Iterator[Line]:
    """After a broken quote, reading goes on from the next line, so that one row is lost at most."""
    start = 0
    while start < len(lines):
        first = start
        rest = (lines[n] + "\n" for n in range(first, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                place, end = f"line {start + 1}", first + reader.line_num
                if end > start + 1 and _holds_a_row(cells, separator):
                    reason = f"a cell runs on to line {end} and seems to hold another row; check its quotes"
                    diagnostics.warnings.append(Problem(place, reason))
                if cells:
                    yield place, cells
                start = end
        except csv.Error:
            place, line = f"line {start + 1}", lines[start]
            if line.count('"') % 2:
                reason = 'a quote is not closed; close it, and write a quote inside a cell as ""'
                diagnostics.skipped.append(Problem(place, reason))
            else:
                # Tab-separated files are often written with no quoting, so their quotes are text.
                literal = separator == "\t" and '"\t' not in line
                yield place, line.split("\t") if literal else next(csv.reader([line], delimiter=separator))
            start += 1


def _holds_a_row(cells: list[str], separator: str) -> bool:
    """Two stray quotes make valid CSV of the rows between them. In prose, a space follows a comma."""
    bare = re.compile(rf"{re.escape(separator)}[^\s]")
    least = max(len(cells) * 2 // 3, 1)
    return any("\n" in cell and len(bare.findall(cell)) >= least for cell in cells)
