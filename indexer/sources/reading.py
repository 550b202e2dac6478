"""From paths to courses and reports."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from indexer.sources.amendments import amend
from indexer.sources.columns import Choice, choose_columns, find_columns, listing, named_fields, row_numbers
from indexer.sources.doubts import report_doubts
from indexer.sources.fields import build_courses
from indexer.sources.formats import read_tables
from indexer.sources.groups import group_by_columns, group_sections
from indexer.sources.identity import Entry, identify
from indexer.sources.names import field_of, fold
from indexer.sources.report import Problem, Reading, SourceReport
from indexer.sources.table import Table
from search_core.course import Course
from search_core.errors import SourceError


def read_sources(
    paths: Sequence[Path],
    *,
    mapping: Mapping[str, str] = MappingProxyType({}),
    group_by: Sequence[str] = (),
    encoding: str = "utf-8-sig",
    sheet: str = "",
) -> Reading:
    """Raises SourceError if any source is unreadable or empty, so a part is never taken for the whole.

    `mapping` and `group_by` apply to each source that has the columns they name.
    """
    if not paths:
        raise SourceError("There is nothing to index. Give a file or a folder.")
    mapping = named_fields(mapping)
    wanted = {fold(part) for spec in (*mapping.values(), *group_by) for part in spec.split("+")} - {""}
    tables = [table for path in paths for table in read_tables(path, wanted, encoding, sheet)]
    for table in tables:
        if not table.places:
            raise _empty(table)
    for field, spec in mapping.items():
        if spec:
            _require(tables, [find_columns(table, spec) for table in tables], f"--map {field}={spec}")
    choices = [choose_columns(table, mapping) for table in tables]
    groupings = _groupings(tables, choices, group_by)

    entries: list[Entry] = []
    sizes = []
    for source, (table, choice, grouping) in enumerate(zip(tables, choices, groupings, strict=True)):
        built = build_courses(table, choice, _kept(table, choice))
        if not built:
            raise _empty(table)
        report_doubts(table, built)
        if grouping:
            built = group_by_columns(built, table, grouping)
        numbering = row_numbers(table, _kept(table, choice))
        entries += (Entry(course, table.places[row], source, numbering) for row, course in built.items())
        sizes.append(len(built))
    by_source = defaultdict(list)
    for entry in identify(entries, [table.remarks for table in tables]):
        by_source[entry.source].append(entry)

    courses: list[Course] = []
    reports = []
    for source, (table, choice, grouping) in enumerate(zip(tables, choices, groupings, strict=True)):
        own = amend(by_source[source], table, _kept(table, choice))
        if repeats := sizes[source] - len(own):
            table.remarks.notes.append(f"{repeats} row(s) repeated another exactly and were merged.")
        settled = grouping or "group" in choice or mapping.get("group") == ""
        courses += [entry.course for entry in own] if settled else group_sections(own, table.remarks)
        reports.append(_report(table, len(own), choice, grouping))
    return Reading(courses, reports)


def _groupings(tables: list[Table], choices: list[Choice], group_by: Sequence[str]) -> list[tuple[str, ...]]:
    """For each table, the columns that `--group-by` names. A field's name stands for its columns."""
    if not group_by:
        return [()] * len(tables)
    groupings = []
    for table, choice in zip(tables, choices, strict=True):
        found = [find_columns(table, spec) or choice.get(field_of(spec), ()) for spec in group_by]
        groupings.append(sum(found, ()) if all(found) else ())
    _require(tables, groupings, " ".join(f"--group-by {spec}" for spec in group_by))
    return groupings


def _require(tables: list[Table], found: list[tuple[str, ...]], option: str) -> None:
    if not any(found):
        raise SourceError(f"{tables[0].path} has no column for {option}. Choose from {listing(tables[0])}.")
    for table, names in zip(tables, found, strict=True):
        if not names:
            table.remarks.notes.append(f"{option} was not applied: there is no such column here.")


def _kept(table: Table, choice: Choice) -> tuple[str, ...]:
    used = {name for names in choice.values() for name in names}
    return tuple(name for name, column in table.columns.items() if column and name not in used)


def _empty(table: Table) -> SourceError:
    if skipped := _in_order(table.remarks.skipped):
        return SourceError(f"{table.path} has no usable course. {skipped[0].where}: {skipped[0].reason}")
    return SourceError(f"{table.path} has no courses. Check that the export finished and is the right file.")


def _in_order(problems: list[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted(problems, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(12), p.where)))


def _report(table: Table, count: int, choice: Choice, grouping: tuple[str, ...]) -> SourceReport:
    remarks = table.remarks
    return SourceReport(
        path=table.path,
        count=count,
        columns=choice | {"group": grouping} if grouping else choice,
        kept=_kept(table, choice),
        notes=tuple(remarks.notes),
        skipped=_in_order(remarks.skipped),
        warnings=_in_order(remarks.warnings),
    )
