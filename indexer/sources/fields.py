"""A table's cells to the typed fields of courses."""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from babel.numbers import is_currency

from indexer.sources.cells import as_line, as_list, as_people, as_prose, as_verbatim, is_null
from indexer.sources.columns import Choice
from indexer.sources.extras import extra_parser, json_safe
from indexer.sources.labels import as_availability, as_language, as_level
from indexer.sources.quantities import as_count, as_price, as_rating, currency_in, decimal_mark, rating_scale
from indexer.sources.report import Problem
from indexer.sources.table import SourceTable
from search_core.course import Course

Parser = Callable[[Any], Any]

#: Of a title that is made from a course's first sentence, so that it fits one line of a result list.
_TITLE_LENGTH = 80


_PARSERS: dict[str, Parser] = {
    "id": as_verbatim,
    "parent": as_verbatim,
    "url": as_verbatim,
    "description": as_prose,
    # "University of California, Berkeley" is one name.
    "org": partial(as_list, commas=False),
    "instructors": as_people,
    "subjects": as_list,
    "skills": as_list,
    "level": as_level,
    "language": as_language,
    "availability": as_availability,
    "popularity": as_count,
}


def build_courses(table: SourceTable, choice: Choice, kept: tuple[str, ...]) -> dict[int, Course]:
    """Courses by row number. A row with no id of its own has an empty one."""
    rows: list[dict[str, Any]] = [{"extra": {}} for _ in table.places]
    for field, names in choice.items():
        for name in names:
            for row, value in _parse_column(table, name, _parser(table, field, name), rows, field).items():
                values = rows[row]
                values[field] = _join(field, values[field], value) if field in values else value
    for name in choice.get("price", ()):
        _add_currency(table, name, rows)
    for name in kept:
        for row, value in _parse_column(table, name, extra_parser(name, _known(table, name)), rows).items():
            rows[row]["extra"][name] = value
    if "title" not in choice:
        table.diagnostics.notes.append("Titles are the start of the text; --map title=COLUMN names a column.")
    courses = {}
    for row, values in enumerate(rows):
        if "title" not in values:
            if "description" not in values:
                table.diagnostics.skipped.append(Problem(table.places[row], "no title and no description"))
                continue
            values["title"] = _opening(values["description"])
            if "title" in choice:
                table.diagnostics.warnings.append(Problem(table.places[row], "no title; its text gave it one"))
        courses[row] = Course(values.pop("id", ""), **values)
    return courses


def _parser(table: SourceTable, field: str, name: str) -> Parser:
    values = table.columns[name].values()
    if field == "price":
        return partial(as_price, mark=decimal_mark(values))
    if field == "rating":
        scale = rating_scale(values)
        if scale != 5:
            table.diagnostics.notes.append(f"{name!r} is taken to be out of {scale}, and rescaled to 5.")
        return partial(as_rating, scale=scale)
    if field == "subjects" and re.search("department|dept", name, re.IGNORECASE):
        return partial(as_list, commas=False)
    return _PARSERS.get(field, as_line)


def _known(table: SourceTable, name: str) -> dict[int, Any]:
    return {row: value for row, value in table.columns[name].items() if not is_null(value)}


def _parse_column(
    table: SourceTable, name: str, parse: Parser, rows: list[dict[str, Any]], field: str = ""
) -> dict[int, Any]:
    """The values that are understood and not empty. Any other goes to `extra` as it is, with a warning."""
    # Most columns repeat a few values.
    parse_text = cache(parse)
    parsed = {}
    for row, cell in table.columns[name].items():
        # A course may well be called "Null" or "Unknown".
        if is_null(cell) and not (field == "title" and cell in ("Null", "None", "Unknown")):
            continue
        try:
            value = parse_text(cell) if type(cell) is str else parse(cell)
        except ValueError as error:
            rows[row]["extra"][name] = json_safe(cell)
            table.diagnostics.warnings.append(Problem(table.places[row], f"{name}: {str(cell)[:60]!r} {error}"))
        else:
            if value or value == 0:
                parsed[row] = value
    return parsed


def _join(field: str, first: Any, second: Any) -> Any:
    if isinstance(first, tuple):
        return tuple(dict.fromkeys(first + second))
    if field == "description":
        return first if second in first else second if first in second else f"{first}\n{second}"
    if field in ("id", "title", "code", "group", "url", "parent", "parent_title"):
        return first + {"id": "-", "parent": "-", "url": ""}.get(field, " ") + second
    return first


def _add_currency(table: SourceTable, name: str, rows: list[dict[str, Any]]) -> None:
    """From the price's own cell, or else from a header such as "Price (EUR)"."""
    find = cache(currency_in)
    signs = re.findall(r"USD|EUR|GBP|INR|[$€£₹]|(?<=\()[A-Z]{3}(?=\))", name.upper())
    stated = [sign for sign in signs if len(sign) == 1 or is_currency(sign)]
    for row, cell in table.columns[name].items():
        if "price" in rows[row]:
            own = find(cell) if isinstance(cell, str) and re.search(r"\d", cell) else ""
            rows[row].setdefault("currency", own or (stated[0] if stated else ""))


def _opening(text: str) -> str:
    sentence = re.split(r"(?<=\w{3}[.!?])\s|[。！？\n]", text[: _TITLE_LENGTH + 1])[0] or text
    if len(sentence) <= _TITLE_LENGTH:
        return sentence.removesuffix(".") or sentence
    return sentence[:_TITLE_LENGTH].rsplit(" ", 1)[0] + "…"
