"""One record to a course, read as the catalogue's source was. A record alone is too little to judge its columns by."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from indexer.sources import SourceReport
from indexer.sources.columns import Choice, choose_columns, find_columns, named_fields
from indexer.sources.dates import DOUBTFUL_ORDER
from indexer.sources.extras import json_safe
from indexer.sources.fields import build_courses
from indexer.sources.groups import group_by_columns
from indexer.sources.identity import Entry, identify
from indexer.sources.json_records import flatten
from indexer.sources.lessons import as_lessons, with_outlines
from indexer.sources.limits import past_limit
from indexer.sources.names import field_of, fold
from indexer.sources.report import Diagnostics
from indexer.sources.table import SourceTable, tabulate
from search_core.course import Course, without_enrichment
from search_core.errors import BadRequestError, SourceError
from search_core.settings import Source
from search_core.tables import Tables

#: Only a course as moocsearch gives it has all of these.
_OWN_SHAPE = frozenset(("id", "title", "extra", "keyphrases", "topic_id"))


@dataclass(frozen=True, eq=False)
class Reading(Tables):
    """What the index run made of its sources' columns. In an earlier bundle it is empty."""

    FOLDER = "reading"

    columns: Choice = field(default_factory=dict)
    #: The columns that fill no field.
    kept: tuple[str, ...] = ()
    rating_scale: int = 5
    #: The columns that named the course of a lesson.
    parents: tuple[str, ...] = ()

    @classmethod
    def of(cls, reports: Sequence[SourceReport]) -> "Reading":
        columns: Choice = {}
        for report in reports:
            for name, own in report.columns.items():
                columns[name] = tuple(dict.fromkeys((*columns.get(name, ()), *own)))
        kept = tuple(dict.fromkeys(name for report in reports for name in report.kept))
        scales = {report.rating_scale for report in reports if "rating" in report.columns}
        parents = next((report.parents for report in reports if report.parents), ())
        return cls(columns, kept, scales.pop() if len(scales) == 1 else 5, parents)


def is_own_shape(record: Mapping[str, Any]) -> bool:
    return record.keys() >= _OWN_SHAPE


def read_record(record: Mapping[str, Any], reading: Reading, source: Source) -> tuple[Course, list[str]]:
    """Also gives the warnings. The id is empty if the record has none."""
    if reason := past_limit(record):
        raise BadRequestError(f"The record has {reason}.")
    if is_own_shape(record):
        return _as_given_out(record), []
    mapping = named_fields(source.map)
    wanted = {fold(part) for spec in (*mapping.values(), *source.group_by) for part in spec.split("+")} - {""}
    table = tabulate(Path("record"), [("", flatten(dict(record), wanted))], Diagnostics())
    choice = _choice(table, reading, mapping, source.group_by)
    for name in choice.get("rating", ()) if reading.rating_scale != 5 else ():
        table.columns[name].update(
            {row: _out_of(cell, reading.rating_scale) for row, cell in table.columns[name].items()}
        )
    used = {name for names in choice.values() for name in names}
    courses = build_courses(table, choice, tuple(name for name in table.columns if name not in used))
    if not courses:
        raise _no_title(reading)
    grouping = [find_columns(table, spec) or choice.get(field_of(spec), ()) for spec in source.group_by]
    grouped_by = sum(grouping, ()) if all(grouping) else ()
    if grouped_by:
        courses = group_by_columns(courses, table, grouped_by)
    # One record shows no sign that rows are lessons, so the source's word is taken for it.
    if named_by := tuple(filter(table.columns.get, reading.parents)):
        choice |= {"parent": named_by}
    courses = as_lessons(with_outlines(courses, table, choice), table, choice, mapping, grouped_by)
    warnings = [problem.reason for problem in table.diagnostics.warnings]
    # It would stop every date in its column from being compared.
    if doubtful := next((line for line in warnings if line.endswith(DOUBTFUL_ORDER)), None):
        raise BadRequestError(f"{doubtful}.")
    return courses[0], warnings


def derived_id(course: Course) -> str:
    """The id that an index run gives a record with none."""
    return identify([Entry(course, "", 0)], [Diagnostics()])[0].course.id


def _as_given_out(record: Mapping[str, Any]) -> Course:
    try:
        course = msgspec.convert(record, Course)
    except msgspec.ValidationError as error:
        raise BadRequestError(f"The record is not a course as this API gives one: {str(error)[:200]}.") from None
    if not course.title.strip():
        raise BadRequestError("The course has an empty title. Give it one.")
    return replace(without_enrichment(course), extra=json_safe(course.extra), outline=None)


def _choice(table: SourceTable, reading: Reading, mapping: Mapping[str, str], group_by: Collection[str]) -> Choice:
    """A column that the source had keeps its meaning, and any other is judged by its name."""
    known = {name: tuple(filter(table.columns.__contains__, own)) for name, own in reading.columns.items()}
    known = {name: own for name, own in known.items() if own and not (name == "group" and group_by)}
    try:
        guessed = choose_columns(table, {**mapping, **{name: own[0] for name, own in known.items()}})
    except SourceError:
        raise _no_title(reading) from None
    settled = {*reading.kept, *(column for own in known.values() for column in own)}
    guessed = {name: tuple(column for column in own if column not in settled) for name, own in guessed.items()}
    return {name: own for name, own in (guessed | known).items() if own}


def _out_of(cell: object, scale: int) -> object:
    return f"{cell}/{scale}" if str(cell).replace(",", ".").replace(".", "", 1).isdecimal() else cell


def _no_title(reading: Reading) -> BadRequestError:
    name = reading.columns.get("title", ("title",))[0]
    return BadRequestError(
        f"The record has no title. Send the whole course, with its {name!r}, and not only what changed."
    )
