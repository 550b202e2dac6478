"""Types for the columns that fill no field. A column is typed as a whole, so its rows can be compared."""

import math
import re
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from typing import Any

from indexer.sources.cells import as_text
from indexer.sources.dates import as_date, day_first, from_number, is_date, iso
from indexer.sources.literals import literal
from indexer.sources.markup import tidy
from indexer.sources.quantities import as_count, decimal_mark
from indexer.sources.table import Column
from search_core.numerals import number

# A leading zero or a great length marks a code, not a quantity.
_NUMBER = re.compile(r"-?(?!0\d)\d{1,15}([., ]\d{3}){0,4}([.,]\d+)?")
_COUNT = re.compile(r"\d+([.,]\d+)?[kKM]")
_DATE_NAME = re.compile(r"(\b|_)(date|timestamp|starts?|ends?|created|updated|published)(\b|_)", re.I)
_CODE_NAME = re.compile(r"(\b|_)(id|code|version|section|room|zip|phone|isbn)$", re.IGNORECASE)


def extra_parser(name: str, column: Column) -> Callable[[Any], Any]:
    if _DATE_NAME.search(name) and all(map(from_number, column.values())):
        return from_number
    texts = {value for value in column.values() if isinstance(value, str)}
    parse = _text_parser(name, texts)
    return lambda value: parse(value) if isinstance(value, str) else json_safe(value)


def are_quantities(name: str, texts: Iterable[str]) -> bool:
    return not _CODE_NAME.search(name) and all(_NUMBER.fullmatch(text) or _COUNT.fullmatch(text) for text in texts)


def _text_parser(name: str, texts: set[str]) -> Callable[[str], Any]:
    if all(text.lower() in ("true", "false") for text in texts):
        return lambda text: text.lower() == "true"
    if are_quantities(name, texts):
        mark = decimal_mark(text for text in texts if not _COUNT.fullmatch(text))
        return lambda text: as_count(text) if _COUNT.fullmatch(text) else _signed(text, mark)
    if 2 * sum(map(is_date, texts)) >= len(texts):
        return partial(as_date, dayfirst=day_first(texts))
    return text_or_list


def text_or_list(text: str) -> Any:
    return as_text(text) if (value := literal(text)) is text else json_safe(value)


def _signed(text: str, mark: str) -> Any:
    return json_safe(number(text.lstrip("-"), mark) * (-1 if text[0] == "-" else 1))


def json_safe(value: Any) -> Any:
    match value:
        case None | bool():
            return value
        case int():
            return value if abs(value) < 2**63 else str(value)
        case float():
            whole = value.is_integer() and abs(value) < 2**53
            return int(value) if whole else value if math.isfinite(value) else None
        case dict():
            return {tidy(str(key)): json_safe(item) for key, item in value.items()}
        case list() | tuple():
            return [json_safe(item) for item in value]
        case datetime():
            return iso(value)
        case _:
            return tidy(str(value))
