"""Which columns fill which field."""

import re
from collections.abc import Mapping
from itertools import islice
from statistics import median
from typing import Any

from indexer.sources.cells import as_list, is_null, raw_text
from indexer.sources.labels import as_availability
from indexer.sources.names import FIELDS, field_of, fold, recognise
from indexer.sources.table import Table
from search_core.course import AVAILABILITIES
from search_core.errors import SourceError

Choice = dict[str, tuple[str, ...]]


def named_fields(mapping: Mapping[str, str]) -> dict[str, str]:
    """`--map` with each field under the name that Course gives it."""
    for name in mapping:
        if not field_of(name):
            raise SourceError(f"There is no field {name!r}. Give --map one of: {', '.join(FIELDS)}.")
    return {field_of(name): spec.strip() for name, spec in mapping.items()}


def find_columns(table: Table, spec: str) -> tuple[str, ...]:
    """The columns that `A` or `A+B` names, or none if any is missing."""
    if spec in table.columns:
        return (spec,)
    names = list(table.columns)
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {fold(name): name for name in reversed(names)}
    found = [part if part in table.columns else known.get(fold(part), "") for part in spec.split("+")]
    return tuple(found) if all(found) else ()


def listing(table: Table) -> str:
    return ", ".join(repr(name[:40]) for name in islice(table.columns, 40))


def choose_columns(table: Table, mapping: Mapping[str, str]) -> Choice:
    mapped = {field: found for field, spec in mapping.items() if (found := find_columns(table, spec)) or not spec}
    # A column that serves as a key, as with `--map id=url`, still fills its own field.
    taken = {name for field in mapped.keys() - {"id", "code", "group"} for name in mapped[field]}
    ranked: dict[str, list[tuple[float, str]]] = {field: [] for field in FIELDS}
    for name in table.columns:
        if name not in taken and (known := recognise(name)) and (sample := _sample(table, name)):
            field, rank = known
            if field == "skills" and _is_prose(sample) and "description" not in mapped:
                table.remarks.notes.append(f"{name!r} holds sentences, so it is read as description.")
                ranked["description"].append((len(FIELDS), name))
            elif _is_plausible(table, name, field, sample):
                ranked[field].append((_title_rank(name, rank, sample) if field == "title" else rank, name))
    choice = {
        field: _best(table, field, [name for _, name in sorted(names, key=lambda pair: pair[0])])
        for field, names in ranked.items()
    }
    choice["code"] = _subject_and_number(table, choice) or choice["code"]
    choice = {field: names for field, names in (choice | mapped).items() if names}
    if not choice.keys() & {"title", "description"}:
        raise SourceError(
            f"{table.path} has no title or description column among {listing(table)}. "
            "Name one with --map title=COLUMN or, if the file has no header, by number: --map title=1."
        )
    return choice


def _sample(table: Table, name: str) -> list[Any]:
    return list(islice((value for value in table.columns[name].values() if not is_null(value)), 200))


def _title_rank(name: str, rank: int, sample: list[Any]) -> float:
    """A `meta_title` is for search engines. Of equal names, one that mostly repeats is that of the rows' parent."""
    return rank + len(FIELDS) * fold(name).startswith("meta") + 0.5 * (2 * len(set(map(str, sample))) <= len(sample))


def _is_prose(sample: list[Any]) -> bool:
    return median(max((len(item.split()) for item in as_list(value)), default=0) for value in sample) > 8


def _is_plausible(table: Table, name: str, field: str, sample: list[Any]) -> bool:
    """Some names have other meanings too, so their values must agree."""
    key = fold(name)
    if field == "id" and key.endswith(("key", "slug", "module", "sku")):
        values = {raw_text(value) for value in table.columns[name].values()}
        return len(values) == len(table.places) and not any(" " in value for value in values)
    if field == "availability" and key.endswith(("status", "state")):
        return any(as_availability(value) in AVAILABILITIES for value in sample)
    if field == "popularity":
        return any(re.match(r"\D{0,12}\d", str(value)) for value in sample)
    return True


def _best(table: Table, field: str, names: list[str]) -> tuple[str, ...]:
    """All the descriptions. Otherwise the best name, and any that other records use in its place."""
    if field == "description":
        return tuple(names)
    chosen: list[str] = []
    for name in names:
        if all(table.columns[name].keys().isdisjoint(table.columns[other].keys()) for other in chosen):
            chosen.append(name)
    return tuple(chosen)


def _subject_and_number(table: Table, choice: Choice) -> tuple[str, ...]:
    """University timetables split the code "CS 101" over two columns."""
    subject, number = choice["subjects"][:1], choice["code"][:1] or find_columns(table, "number")
    shapes = zip(subject + number, (r"[A-Z&-]{2,8}", r"\d\w{0,5}"), strict=False)
    fits = all(re.fullmatch(shape, raw_text(v)) for name, shape in shapes for v in _sample(table, name))
    return subject + number if subject and number and fits else ()
