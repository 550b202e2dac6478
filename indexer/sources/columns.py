"""Which columns fill which field."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from indexer.sources.cells import as_list, is_null, raw_text
from indexer.sources.labels import as_availability
from indexer.sources.names import FIELDS, field_of, fold, recognise
from indexer.sources.table import SourceTable
from search_core.course import AVAILABILITIES
from search_core.errors import SourceError

Choice = dict[str, tuple[str, ...]]

#: No column fills these by its name alone, since `lessons.py` must first see that the rows are lessons.
_PARENT_FIELDS = ("parent", "parent_title")
_EMAIL_ADDRESS = re.compile(r"[\w.+-]@[\w-]+\.[a-z]{2}")

#: More words than this between separators are prose. A subject may be a faculty's name or a path of categories.
_WORDS_IN_A_LABEL = {"skills": 8, "subjects": 20}
#: Enough cells to tell prose from labels.
_PROSE_SAMPLE = 200
_ROW_NUMBER_NAME = re.compile(r"(s|sr|sl|serial|row|line)?(no|nr|num|number)|row|serial|index|idx|x")
# As grid.py, pandas and R call a first column that has no header. "#" folds to nothing.
_UNNAMED = re.compile(r"1?|unnamed0\d?")


def named_fields(mapping: Mapping[str, str]) -> dict[str, str]:
    """`--map` with each field under the name that Course gives it."""
    for name in mapping:
        if not field_of(name) and name not in _PARENT_FIELDS:
            raise SourceError(
                f"There is no field {name!r}. Give --map one of: {', '.join((*FIELDS, *_PARENT_FIELDS))}."
            )
    return {field_of(name) or name: spec.strip() for name, spec in mapping.items()}


def find_columns(table: SourceTable, spec: str) -> tuple[str, ...]:
    """The columns that `A` or `A+B` names, or none if any is missing."""
    if spec in table.columns:
        return (spec,)
    names = list(table.columns)
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {fold(name): name for name in reversed(names)}
    found = [part if part in table.columns else known.get(fold(part), "") for part in spec.split("+")]
    return tuple(found) if all(found) else ()


def listing(table: SourceTable) -> str:
    return ", ".join(repr(name[:40]) for name in islice(table.columns, 40))


def choose_columns(table: SourceTable, mapping: Mapping[str, str]) -> Choice:
    mapped = {field: found for field, spec in mapping.items() if (found := find_columns(table, spec)) or not spec}
    # A column that serves as a key, as with `--map id=url`, still fills its own field.
    taken = {name for field in mapped.keys() - {"id", "code", "group", *_PARENT_FIELDS} for name in mapped[field]}
    ranked: dict[str, list[tuple[float, str]]] = {field: [] for field in FIELDS}
    for name in table.columns:
        if name not in taken and (known := recognise(name)) and (values := _values(table, name)):
            field, rank = known
            if (
                field in _WORDS_IN_A_LABEL
                and _is_prose(values, _WORDS_IN_A_LABEL[field])
                and "description" not in mapped
            ):
                table.diagnostics.notes.append(f"{name!r} holds sentences, so it is read as description.")
                ranked["description"].append((len(FIELDS), name))
            elif _is_plausible(table, name, field, values):
                ranked[field].append((_title_rank(name, rank, values) if field == "title" else rank, name))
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


def row_numbers(table: SourceTable, kept: Sequence[str]) -> tuple[str, ...]:
    """The columns that only count the rows, as a data frame's index does. They say nothing about a course."""

    def counts_rows(name: str) -> bool:
        is_unnamed = _UNNAMED.fullmatch(fold(name))
        if not (is_unnamed or _ROW_NUMBER_NAME.fullmatch(fold(name))):
            return False
        texts = set(map(raw_text, table.columns[name].values()))
        counts_up = len(texts) == len(table.places) and not texts.isdisjoint(("0", "1"))
        return all(map(str.isdecimal, texts)) and bool(is_unnamed or counts_up)

    return tuple(filter(counts_rows, kept))


def _values(table: SourceTable, name: str) -> list[Any]:
    """All of them: a choice made on the first rows would change, and ids with it, when the file is sorted anew."""
    return [value for value in table.columns[name].values() if not is_null(value)]


def _title_rank(name: str, rank: int, values: list[Any]) -> float:
    """A `meta_title` is for search engines. Of equal names, one that mostly repeats is that of the rows' parent."""
    return rank + len(FIELDS) * fold(name).startswith("meta") + 0.5 * (2 * len(set(map(str, values))) <= len(values))


def _is_prose(values: list[Any], words_in_a_label: int) -> bool:
    sample = sorted(values, key=str)[:: math.ceil(len(values) / _PROSE_SAMPLE)]
    return 2 * sum(_is_sentence(value, words_in_a_label) for value in sample) >= len(sample)


def _is_sentence(value: Any, words_in_a_label: int) -> bool:
    """Commas cut a sentence into short parts too, but it has a full stop, and a clause longer than most labels."""
    items = as_list(value)
    lengths = [len(item.split()) for item in items]
    if not items:
        return False
    has_clause = items[-1].endswith((".", "!", "?")) and sum(lengths) > 8 and max(lengths) > 4
    return max(lengths) > words_in_a_label or has_clause or items[-1].endswith("。")


def _is_plausible(table: SourceTable, name: str, field: str, values: list[Any]) -> bool:
    """Some names have other meanings too, so their values must agree."""
    key = fold(name)
    if field == "id" and key.endswith(("key", "slug", "module", "sku")):
        texts = {raw_text(value) for value in table.columns[name].values()}
        return len(texts) == len(table.places) and not any(" " in text for text in texts)
    if field == "availability" and key.endswith(("status", "state")):
        return any(as_availability(text) in AVAILABILITIES for text in set(map(str, values)))
    if field in ("org", "instructors"):  # an "owner" or "created by" may be the login of whoever edits the record
        return not any(_EMAIL_ADDRESS.search(text) for text in set(map(str, values)))
    if field == "popularity":
        return any(re.match(r"\D{0,12}\d", str(value)) for value in values)
    return True


def _best(table: SourceTable, field: str, names: list[str]) -> tuple[str, ...]:
    """All the descriptions. Otherwise the best name, and any that other records use in its place."""
    if field == "description":
        return tuple(names)
    chosen: list[str] = []
    for name in names:
        if all(table.columns[name].keys().isdisjoint(table.columns[other].keys()) for other in chosen):
            chosen.append(name)
    return tuple(chosen)


def _subject_and_number(table: SourceTable, choice: Choice) -> tuple[str, ...]:
    """University timetables split the code "CS 101" over two columns."""
    subject, number = choice["subjects"][:1], choice["code"][:1] or find_columns(table, "number")
    shapes = zip(subject + number, (r"[A-Z&-]{2,8}", r"\d\w{0,5}"), strict=False)
    fits = subject and number and all(_fits(_values(table, name), shape) for name, shape in shapes)
    return subject + number if fits else ()


def _fits(values: list[Any], shape: str) -> bool:
    """A long timetable has the odd typo, so fewer than one value in 200 may differ."""
    return 200 * sum(not re.fullmatch(shape, raw_text(value)) for value in values) < max(len(values), 1)
