"""JSON and JSON Lines, however the records are wrapped."""

import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from indexer.sources.limits import TOO_DEEP, past_limit, without_depths
from indexer.sources.names import CONTAINERS, field_of, fold
from indexer.sources.report import Diagnostics, Problem
from indexer.sources.table import Record
from search_core.errors import SourceError

_WRAPPERS = ("courses", "results", "hits", "data", "items", "records", "elements", "docs", "edges", "rows")


def json_records(path: Path, text: str, wanted: Collection[str], diagnostics: Diagnostics) -> Iterator[Record]:
    for place, item in _items(path, text, diagnostics):
        if reason := past_limit(item) if isinstance(item, dict) else "not a JSON object":
            diagnostics.skipped.append(Problem(place, reason))
        else:
            yield place, flatten(item, wanted)


def flatten(item: dict[Any, Any], wanted: Collection[str], prefix: str = "") -> dict[str, Any]:
    """Objects that may hold a field become dotted columns, such as `org.name`. Others stay whole."""
    cells = {}
    for key, value in item.items():
        name = f"{prefix}{key}"
        if not isinstance(value, dict):
            cells[name] = value
        elif name == "_source":
            cells |= flatten(value, wanted)
        elif field_of(name) or fold(name) in CONTAINERS or any(w.startswith(fold(name)) for w in wanted):
            cells |= (inner := flatten(value, wanted, f"{name}."))
            # A text may come with its format, or by language.
            is_text = field_of(name) in ("title", "description") and fold(name) not in CONTAINERS
            if is_text and not any(field_of(key) or fold(key) in wanted for key in inner):
                cells[name] = value
        else:
            cells[name] = value
    return cells


def _items(path: Path, text: str, diagnostics: Diagnostics) -> Iterable[tuple[str, Any]]:
    try:
        items = _document_items(text)
    except ValueError as error:
        if path.suffix.lower() != ".json" or "Extra data" in str(error) or not text.strip():
            return _lines(text, diagnostics)
        raise SourceError(f"{path} is not valid JSON ({error}). Mend it there, or export it again.") from error
    return ((f"item {number}", item) for number, item in enumerate(items, 1))


def _document_items(text: str) -> list[Any]:
    # The standard parser, because exports from Python hold NaN, which stricter ones refuse.
    try:
        return _unwrap(json.loads(text, strict=False))
    except RecursionError:
        return _unwrap(json.loads(without_depths(text), strict=False))


def _lines(text: str, diagnostics: Diagnostics) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield f"line {number}", json.loads(line.rstrip(", \t"), strict=False)
            except RecursionError:
                diagnostics.skipped.append(Problem(f"line {number}", TOO_DEEP))
            except ValueError as error:
                reason = f"not valid JSON ({getattr(error, 'msg', error)})"
                diagnostics.skipped.append(Problem(f"line {number}", reason))


def _unwrap(node: Any) -> list[Any]:
    if not isinstance(node, dict):
        return node if isinstance(node, list) else [node]
    if rows := _frame_rows(node):
        return rows
    nested = {fold(key): value for key, value in node.items() if isinstance(value, list | dict)}
    fields = _fields(node)
    for key in _WRAPPERS:
        if key in nested and (key == "courses" or "title" not in fields or len(fields) == 1):
            return _unwrap(nested[key])
    lists = [
        value
        for key, value in nested.items()
        if isinstance(value, list) and any(isinstance(v, dict) and "title" in _fields(v) for v in value)
        if "title" not in fields or (len(fields) == 1 and not field_of(key))
    ]
    if lists:
        return [item for value in lists for item in value]
    # A saved error reply must not pass for one course whose id is "error".
    if fields & {"title", "description"} or node.keys() & {"error", "errors", "message", "detail"}:
        return [node]
    if len(node) == 1 and nested and not _fields(inner := next(iter(nested.values()))):
        return _unwrap(inner)
    return [_keyed(key, value) for key, value in node.items()]


def _frame_rows(node: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a data frame that was saved by column, or as `columns` and `data`."""
    names, rows = node.get("columns"), node.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        fits = all(isinstance(row, list) and len(row) == len(names) for row in rows)
        return [dict(zip(map(str, names), row, strict=True)) for row in rows] if fits else []
    columns = [dict(enumerate(value)) if isinstance(value, list) else value for value in node.values()]
    if len(columns) < 2 or not all(isinstance(one, dict) and one.keys() == columns[0].keys() for one in columns):
        return []
    titles = next((column for name, column in zip(node, columns, strict=True) if field_of(name) == "title"), {})
    if not all(str(key).isdecimal() and not isinstance(title, dict) for key, title in titles.items()):
        return []
    return [{name: column[key] for name, column in zip(node, columns, strict=True)} for key in titles]


def _fields(node: Any) -> set[str]:
    if not isinstance(node, dict):
        return set()
    return {field for key, value in node.items() if isinstance(value, str) and (field := field_of(key))}


def _keyed(key: str, value: Any) -> Any:
    if isinstance(value, str):
        return {"id": key, "text": value}
    return {"id": key} | value if isinstance(value, dict) else value
