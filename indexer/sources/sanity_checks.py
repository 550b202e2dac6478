"""Input that is valid but probably not what was meant, and so is reported."""

import re
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser

from indexer.sources.grid import HEAD
from indexer.sources.names import field_of
from indexer.sources.table import SourceTable
from search_core.course import Course


def holds_a_table(text: str, suffix: str) -> bool:
    """Whether a document has a catalogue's header near its top."""
    rows: Iterable[list[str]]
    if suffix in (".html", ".htm"):
        rows = ([cell.text() for cell in row.css("th,td")] for row in LexborHTMLParser(text).css("tr")[:HEAD])
    else:
        rows = (re.split(r"[,;\t|]", line[:2000]) for line in text.split("\n", HEAD)[:HEAD])
    return any("title" in (fields := set(map(field_of, cells)) - {""}) and len(fields) > 1 for cells in rows)


def note_decimal_ids(table: SourceTable, courses: dict[int, Course]) -> None:
    if all(re.fullmatch(r"\d+\.0", course.id) for course in courses.values()):
        table.diagnostics.notes.append(
            "Every id ends in .0 and is kept so. If your site's ids do not, export the column as whole numbers."
        )
