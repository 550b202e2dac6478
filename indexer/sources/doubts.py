"""Readings that follow the rules but are probably not what was meant, and so are reported."""

import re
from collections.abc import Iterable, Sequence

from selectolax.lexbor import LexborHTMLParser

from indexer.sources.columns import Choice
from indexer.sources.grid import HEAD
from indexer.sources.names import field_of
from indexer.sources.report import Problem
from indexer.sources.table import Table
from search_core.course import Course

# A count has no fraction, so one that has is in thousands or millions.
_SCALED = re.compile(
    r"(?<![\d.,])(?:\d+[.,](?!0+\b)\d\d?(?![\d.,])|\d+(?:[.,]0)?(?= ?(?:b|bn|mil|mio|mn|lakhs?|crores?|tsd)\b))", re.I
)


def holds_a_table(text: str, suffix: str) -> bool:
    """Whether a document has a catalogue's header near its top."""
    rows: Iterable[list[str]]
    if suffix in (".html", ".htm"):
        rows = ([cell.text() for cell in row.css("th,td")] for row in LexborHTMLParser(text).css("tr")[:HEAD])
    else:
        rows = (re.split(r"[,;\t|]", line[:2000]) for line in text.split("\n", HEAD)[:HEAD])
    return any("title" in (fields := set(map(field_of, cells)) - {""}) and len(fields) > 1 for cells in rows)


def report_doubts(table: Table, choice: Choice, courses: dict[int, Course]) -> None:
    if all(re.fullmatch(r"\d+\.0", course.id) for course in courses.values()):
        table.remarks.notes.append(
            "Every id ends in .0 and is kept so. If your site's ids do not, export the column as whole numbers."
        )
    _report_counts(table, choice.get("popularity", ()), courses)


def _report_counts(table: Table, names: Sequence[str], courses: dict[int, Course]) -> None:
    for name in names:
        for row, cell in table.columns[name].items():
            if row not in courses or not isinstance(cell, str) or not (found := _SCALED.search(cell[:60])):
                continue
            count = courses[row].popularity
            if count and count == round(float(found[0].replace(",", "."))):
                reason = f"{name}: {cell[:60]!r} was read as {count}; write it in full, or with k or M"
                table.remarks.warnings.append(Problem(table.places[row], reason))
