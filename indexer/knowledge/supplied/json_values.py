"""The records of a JSON file, streamed where each has a line of its own."""

import json
from collections.abc import Generator, Iterator
from typing import Any

from indexer.knowledge.supplied.records import has_label
from indexer.knowledge.supplied.source import MAX_TEXT, KnowledgeFile
from indexer.knowledge.supplied.wikidata_items import is_item
from search_core.errors import SourceError

_WRAPPERS = ("entities", "concepts", "items", "terms", "results", "records", "data")


def json_values(source: KnowledgeFile) -> Generator[tuple[str, Any], None, None]:
    # The standard parser, because exports from Python hold NaN, which stricter ones refuse.
    first = _first_object(source)
    if not is_item(first) and (first is None or _opens_array(source) or _unwrap(first) != [first]):
        text = source.whole_text()
        try:
            document = json.loads(text, strict=False)
        except (ValueError, RecursionError) as error:
            if source.suffix == ".json" and first is None and text.strip():
                message = f"{source.path} is not valid JSON ({error}). Mend it there, or export it again."
                raise SourceError(message) from error
        else:
            yield from ((f"item {number}", value) for number, value in enumerate(_unwrap(document), 1))
            return
    for place, line in _lines(source):
        try:
            yield place, json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            source.skip(place, f"not valid JSON ({getattr(error, 'msg', 'too large or too deep')})")


def json_texts(source: KnowledgeFile) -> Iterator[tuple[str, str]]:
    """Each record unparsed, so that a dump's reader can pass over the parts that it does not need."""
    if is_item(_first_object(source)):
        return _lines(source)
    return ((place, json.dumps(value)) for place, value in json_values(source))


def _lines(source: KnowledgeFile) -> Iterator[tuple[str, str]]:
    with source.text() as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_TEXT + 1), ""), 1):
            if (bare := source.bounded(line).strip().removesuffix(",")) not in ("", "[", "]"):
                yield f"line {number}", bare


def _first_object(source: KnowledgeFile) -> dict[str, Any] | None:
    try:
        value = json.loads(next(_lines(source), ("", ""))[1], strict=False)
    except (json.JSONDecodeError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _opens_array(source: KnowledgeFile) -> bool:
    with source.text() as file:
        return file.read(1024).lstrip().startswith("[")


def _unwrap(node: Any) -> list[Any]:
    if not isinstance(node, dict):
        return node if isinstance(node, list) else [node]
    if is_item(node):
        return [node]
    for key in _WRAPPERS:
        inner = node.get(key)
        # A vocabulary may have a name of its own, and an entity a field such as "terms".
        holds_records = isinstance(inner, list) and any(isinstance(one, dict) and has_label(one) for one in inner)
        if holds_records or (isinstance(inner, list | dict) and not has_label(node)):
            return _unwrap(inner)
    if has_label(node) or not all(isinstance(value, dict) for value in node.values()):
        return [node]
    return [{"id": key} | value for key, value in node.items()]
