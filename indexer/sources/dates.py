"""Dates to ISO 8601."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

# "10:00-12:00" is two hours, and no offset from UTC.
_TIME = r"(?:(?:T|[, ]+(?!\d\d?:\d\d(?: ?[AaPp][Mm])? ?[-–] ?\d\d?:))\d\d?:\d\d.{0,20})?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?:\d{{4}}|(?<!\.)\d\d){_TIME}")
_MONTH_NAME = re.compile(
    rf"([a-z]+,? )?(\d\d?(st|nd|rd|th|\.)?[- ][a-z]{{3,9}}\.?,?[- ]|[a-z]{{3,9}}\.? \d\d?(st|nd|rd|th)?,? )"
    rf"(\d\d){{1,2}}{_TIME}",
    re.IGNORECASE,
)
DOUBTFUL_ORDER = "may be day-first or month-first; write it as YYYY-MM-DD"


def is_date(text: str) -> bool:
    """Only a whole date counts: dateutil would complete "May" or "2023" from today's."""
    return any(shape.fullmatch(text) for shape in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAME))


def day_first(texts: Iterable[str]) -> bool | None:
    """Whether a column puts the day before the month, or None if its dates do not settle it."""
    orders = set()
    for found in filter(None, map(_YEAR_LAST.fullmatch, texts)):
        if int(found[1]) > 12 or found[2] == ".":
            orders.add(True)
        elif int(found[3]) > 12:
            orders.add(False)
    return orders.pop() if len(orders) == 1 else None


def as_date(text: str, dayfirst: bool | None) -> str:
    numeric = _YEAR_LAST.fullmatch(text)
    if numeric and dayfirst is None and int(numeric[1]) != int(numeric[3]):
        raise ValueError(DOUBTFUL_ORDER)
    if is_date(text):
        with suppress(ValueError):
            return iso(datetime.fromisoformat(text))
        with suppress(ValueError, OverflowError):
            return iso(parser.parse(text, dayfirst=bool(numeric and dayfirst)))
    raise ValueError("is not a date")


def from_number(value: object) -> str:
    """The date meant by a spreadsheet's day number or a Unix time in seconds or milliseconds, if any."""
    number = float(str(value)) if re.fullmatch(r"\d{5,13}(\.\d+)?", str(value)) else 0
    if 30_000 < number < 70_000:
        return iso(datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400)))
    seconds = number / 1000 if number > 1e11 else number
    return iso(datetime.fromtimestamp(seconds, UTC)) if 5e8 < seconds < 4e9 else ""


def iso(moment: datetime) -> str:
    return moment.isoformat().removesuffix("T00:00:00")
