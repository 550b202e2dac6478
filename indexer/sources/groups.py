"""The grouping of a course's runs or sections."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from indexer.sources.cells import as_line, is_null
from indexer.sources.identity import Entry, make_key
from indexer.sources.report import Diagnostics
from indexer.sources.table import SourceTable
from search_core.course import Course


def group_by_columns(courses: dict[int, Course], table: SourceTable, names: Sequence[str]) -> dict[int, Course]:
    def grouped(row: int, course: Course) -> Course:
        cells = (table.columns[name].get(row) for name in names)
        values = ["" if is_null(cell) else as_line(cell).casefold() for cell in cells]
        return replace(course, group=make_key(" ".join(values), values) if any(values) else "")

    return {row: grouped(row, course) for row, course in courses.items()}


def group_sections(entries: Sequence[Entry], diagnostics: Diagnostics) -> list[Course]:
    """Groups rows that have one title and the same id, URL or code. Rows with ids of their own get a hint."""
    keys = [(e.own_id, e.shared_id, e.course.code, e.course.title, e.course.org) for e in entries]
    # A cross-listed course has one id under several codes, and sections may have one code under several URLs.
    by_code = Counter((own, code, title, org) for own, _, code, title, org in keys if code)
    by_id = Counter((shared, title) for _, shared, _, title, _ in keys if shared)
    courses, alike = [], 0
    for entry, (own, shared, code, title, org) in zip(entries, keys, strict=True):
        group = ""
        if by_code[own, code, title, org] > 1:
            alike += own
            group = "" if own else make_key(f"{code} {title}", (code, title, org))
        elif by_id[shared, title] > 1:
            group = make_key(title, (shared, title))
        courses.append(replace(entry.course, group=group) if group else entry.course)
    if sizes := Counter(course.group for course in courses if course.group):
        diagnostics.notes.append(
            f"{sizes.total()} rows are sections of {len(sizes)} course(s) and were grouped; "
            "--group-by COLUMN groups them another way."
        )
    if alike * 20 > len(entries):
        diagnostics.notes.append(
            f"{alike} rows share a code and title with another; --group-by code --group-by title groups them."
        )
    return courses
