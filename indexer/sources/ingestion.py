"""From paths to courses and reports."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from indexer.sources.amendments import amend
from indexer.sources.columns import Choice, choose_columns, find_columns, listing, named_fields, row_numbers
from indexer.sources.fields import build_courses
from indexer.sources.formats import read_tables
from indexer.sources.groups import group_by_columns, group_sections
from indexer.sources.identity import Entry, identify
from indexer.sources.lessons import parent_columns, under_their_courses, with_lessons
from indexer.sources.names import field_of, fold
from indexer.sources.quantities import rating_scale
from indexer.sources.report import LoadedSources, Problem, SourceReport
from indexer.sources.sanity_checks import note_decimal_ids
from indexer.sources.table import SourceTable
from search_core.course import Course
from search_core.errors import SourceError


def read_sources(
    paths: Sequence[Path],
    *,
    mapping: Mapping[str, str] = MappingProxyType({}),
    group_by: Sequence[str] = (),
    encoding: str = "utf-8-sig",
    sheet: str = "",
) -> LoadedSources:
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
        note_decimal_ids(table, built)
        if grouping:
            built = group_by_columns(built, table, grouping)
        numbering = row_numbers(table, _kept(table, choice))
        entries += (Entry(course, table.places[row], source, numbering) for row, course in built.items())
        sizes.append(len(built))
    by_source = defaultdict(list)
    for entry in identify(entries, [table.diagnostics for table in tables]):
        by_source[entry.source].append(entry)

    courses: list[Course] = []
    reports = []
    for source, (table, choice, grouping) in enumerate(zip(tables, choices, groupings, strict=True)):
        own = amend(by_source[source], table, _kept(table, choice))
        own = with_lessons(own, table, choice, mapping, grouping)
        if repeats := sizes[source] - len(own):
            table.diagnostics.notes.append(f"{repeats} row(s) repeated another exactly and were merged.")
        settled = grouping or "group" in choice or mapping.get("group") == ""
        courses += [entry.course for entry in own] if settled else group_sections(own, table.diagnostics)
        reports.append(_report(table, own, choice, grouping))
    return LoadedSources(under_their_courses(courses), reports)


def _groupings(tables: list[SourceTable], choices: list[Choice], group_by: Sequence[str]) -> list[tuple[str, ...]]:
    """For each table, the columns that `--group-by` names. A field's name stands for its columns."""
    if not group_by:
        return [()] * len(tables)
    groupings = []
    for table, choice in zip(tables, choices, strict=True):
        found = [find_columns(table, spec) or choice.get(field_of(spec), ()) for spec in group_by]
        groupings.append(sum(found, ()) if all(found) else ())
    _require(tables, groupings, " ".join(f"--group-by {spec}" for spec in group_by))
    return groupings


def _require(tables: list[SourceTable], found: list[tuple[str, ...]], option: str) -> None:
    if not any(found):
        raise SourceError(f"{tables[0].path} has no column for {option}. Choose from {listing(tables[0])}.")
    for table, names in zip(tables, found, strict=True):
        if not names:
            table.diagnostics.notes.append(f"{option} was not applied: there is no such column here.")


def _kept(table: SourceTable, choice: Choice) -> tuple[str, ...]:
    used = {name for names in choice.values() for name in names}
    return tuple(name for name, column in table.columns.items() if column and name not in used)


def _empty(table: SourceTable) -> SourceError:
    if skipped := _in_order(table.diagnostics.skipped):
        return SourceError(f"{table.path} has no usable course. {skipped[0].where}: {skipped[0].reason}")
    return SourceError(f"{table.path} has no courses. Check that the export finished and is the right file.")


def _in_order(problems: list[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted(problems, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(12), p.where)))


def _report(table: SourceTable, entries: Sequence[Entry], choice: Choice, grouping: tuple[str, ...]) -> SourceReport:
    diagnostics = table.diagnostics
    return SourceReport(
        path=table.path,
        count=len(entries),
        columns=choice | {"group": grouping} if grouping else choice,
        kept=_kept(table, choice),
        notes=tuple(diagnostics.notes),
        skipped=_in_order(diagnostics.skipped),
        warnings=_in_order(diagnostics.warnings),
        parents=parent_columns(table, choice, grouping) if any(one.course.parent for one in entries) else (),
        rating_scale=rating_scale(table.columns[choice["rating"][0]].values()) if "rating" in choice else 5,
    )
