"""Numbers, money, lengths, dates, times and terms as people write them, each read as a stretch of one axis."""

import calendar
import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal

from search_core.numerals import number

#: An effort is a length for each week.
Kind = Literal["number", "money", "duration", "effort", "date", "time", "term"]

#: The minutes in each unit of length.
MINUTES = {"second": 1 / 60, "minute": 1, "hour": 60, "day": 1440, "week": 10_080, "month": 43_800, "year": 525_600}
SEASONS = ("winter", "spring", "summer", "fall")
#: Spelt out, since the calendar module's names follow the process's locale.
MONTHS = tuple(
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
#: The months in which a term of each season starts. The spring term of many universities opens in January.
_SEASON_MONTHS = ((1, 2), (1, 5), (5, 8), (8, 12))
_UNITS = {
    "second": r"s|secs?|seconds?",
    "minute": r"m|mins?|minut(?:es?|os?|en)|мин\w*|分钟",
    "hour": r"h|hrs?|hours?|heures?|horas?|stunden?|std|ч|час\w*|小时|学时",
    "day": r"d|days?|jours?|d[ií]as?|tage?|день|дн\w*|天",
    "week": r"w|wks?|weeks?|semaines?|semanas?|wochen?|нед\w*|周",
    "month": r"mos?|months?|mois|mes(?:es)?|monate?|мес\w*|个月",
    "year": r"y|yrs?|years?|ans?|años?|jahre?|года?|лет",
}
_UNIT = re.compile("|".join(f"(?P<{unit}>{pattern})" for unit, pattern in _UNITS.items()))
_SEASON = re.compile(r"(wi|winter|hiver)|(sp|spring|printemps)|(su|summer|été)|(fa|fall|autumn|automne)")
_CURRENCY_SIGNS = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "RS": "INR", "РУБ": "RUB"}

_DIGITS = r"(?:\d{1,15}(?:[.,]\d{1,17}|[ '’]\d{3}(?!\d)){0,5}|\.\d{1,17})"
_CURRENCY = r"[a-z]{0,2}[$€£₹₽¥₩₺]|[a-z]{3}|rs\.?|руб\.?"
_PLAIN = re.compile(r"[+-]?(?:\d*\.?\d+(?:e[+-]?\d+)?|inf)")
_PRICE = re.compile(rf"({_CURRENCY})? ?({_DIGITS}) ?({_CURRENCY})?")
_COUNT = re.compile(rf"(-?{_DIGITS})(?: ?([^\W\d]+(?: [^\W\d]+)?|%))?")
_LENGTH_PART = re.compile(rf"({_DIGITS})[ -]?([^\W\d]*)\.?(?: ?\+ ?| and | )?")
_ISO_LENGTH = re.compile(r"p((?:\d+[ymwd])*)(?:t((?:[\d.]+[hms])+))?")
_CLOCK_LENGTH = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d))?")
_WEEKLY = re.compile(r" ?(?:(?:/|per |a |each |par |por |pro |в ) ?(?:week|wk|semaine|semana|woche|неделю)|weekly)$")
_ABOUT = re.compile(r"^(?:about|around|approx(?:imately|\.)?|environ|ca\.|~) ?| (?:to complete|in total|total|long)$")
_AT_MOST = re.compile(r"(?:less than|under|up to|<) ?")
_AT_LEAST = re.compile(r"^(?:more than|over|at least|>) ?|(?<=\d)\+(?! ?\d)| or more$")
_BETWEEN = re.compile(r"(?<=[\w.$€£]) ?[-–—] ?(?=[\d$€£])| (?:to|or|à|bis) ")
_REMARK = re.compile(r" ?\(.*|, \D*\d.*(?:week|wk)\w*$")
_TIME = re.compile(r"(\d\d?)(?:[:h.]([0-5]\d)(?::[0-5]\d)?)? ?(?:([ap])\.?m)?")
_TERM = re.compile(
    r"([^\W\d]+)(?: term| semester| quarter)?[ ,_/-]*(\d{4})|(\d{4})[ ,_/-]*([^\W\d]+)(?: term| semester)?"
)
_ISO_MONTH = re.compile(r"(\d{4})-(\d\d)")
_NAMED_DATE = re.compile(r"(?:(\d\d?)(?:st|nd|rd|th)? )?([a-z]{3,9})\.?(?: (\d\d?)(?:st|nd|rd|th)?)?,? (\d{4})")
_YEAR = re.compile(r"[12]\d{3}")
#: A day ends this long after it starts, in days.
_DAY = 1 - 1e-6


@dataclass(frozen=True)
class Measure:
    """A single value has `low == high`. Lengths and times are in minutes, dates in days and terms in seasons."""

    low: float
    high: float
    #: The unit that a length was written in, or the currency.
    unit: str = ""


def read_measure(kind: Kind, text: str, unit: str = "") -> Measure | None:
    """One value or a stretch such as "4-6 weeks". A bare number is in `unit`."""
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split()).removesuffix(".")
    try:
        if kind in ("number", "money") and _PLAIN.fullmatch(text):
            return _point(float(text), unit if kind == "money" else "")
        if kind in ("duration", "effort") and unit and _PLAIN.fullmatch(text):
            return _point(round(float(text) * MINUTES[unit], 6), unit)
        if kind in ("date", "term"):
            return _READERS[kind](text, unit)
        if kind in ("duration", "effort"):
            text = _REMARK.sub("", text)
        text = _ABOUT.sub("", _WEEKLY.sub("", text) if kind == "effort" else text)
        return _stretch(_READERS[kind], text, unit)
    except (ValueError, OverflowError):
        return None


def read_range(kind: Kind, text: str, unit: str = "") -> Measure | None:
    """A filter's value: one measure, or LOW..HIGH with either end left open. One end may give the unit of both.

    LOW<..<HIGH leaves its ends out.
    """
    first, dots, last = (part.strip() for part in text.partition(".."))
    if not dots:
        return read_measure(kind, first, unit)
    is_above, is_below = first.endswith("<"), last.startswith("<")
    first, last = first.removesuffix("<"), last.removeprefix("<")
    if (is_above and not first) or (is_below and not last):
        return None
    stated = [found.unit for end in (last, first) if (found := read_measure(kind, end)) and found.unit]
    if kind == "money" and len(set(stated)) > 1:
        return None
    unit = stated[0] if stated else unit
    low, high = (read_measure(kind, end, unit) if end else Measure(-math.inf, math.inf) for end in (first, last))
    if not (low and high):
        return None
    start = math.nextafter(low.high, math.inf) if is_above else low.low
    return Measure(start, math.nextafter(high.low, -math.inf) if is_below else high.high, unit)


def unit_named(word: str) -> str:
    return (found.lastgroup or "") if (found := _UNIT.fullmatch(word)) else ""


def season_named(word: str) -> int | None:
    return found.lastindex - 1 if (found := _SEASON.fullmatch(word)) and found.lastindex else None


def month_named(word: str) -> int | None:
    return next((n for n, month in enumerate(MONTHS, 1) if len(word) >= 3 and month.startswith(word)), None)


def currency_code(sign: str) -> str:
    sign = sign.upper().removesuffix(".")
    return _CURRENCY_SIGNS.get(sign, sign)


def term_days(term: int) -> tuple[date, date]:
    """The first and last day on which a term may start."""
    year, season = divmod(term, len(SEASONS))
    first, last = _SEASON_MONTHS[season]
    return date(year, first, 1), _month_end(year, last)


def _stretch(read: Callable[[str, str], Measure | None], text: str, unit: str) -> Measure | None:
    if limit := _AT_MOST.match(text):
        found = read(text[limit.end() :], unit)
        return found and replace(found, low=0)
    if (rest := _AT_LEAST.sub("", text)) != text:
        found = read(rest, unit)
        return found and replace(found, high=math.inf)
    if len(ends := _BETWEEN.split(text)) != 2:
        return read(text, unit)
    high = read(ends[1], unit)
    low = high and read(ends[0], high.unit)
    return Measure(low.low, high.high, low.unit) if low and high and low.low <= high.high else None


def _point(value: float, unit: str = "") -> Measure:
    return Measure(value, value, unit)


def _number(text: str, _: str) -> Measure | None:
    """The word after it is kept as its unit, as in "3 credits"."""
    if not (found := _COUNT.fullmatch(text)):
        return None
    if found[2] in ("k", "m"):
        return _point(number(found[1], ".") * (1e3 if found[2] == "k" else 1e6))
    return _point(number(found[1], "."), (found[2] or "").removesuffix("s"))


def _money(text: str, unit: str) -> Measure | None:
    if text == "free":
        return _point(0)
    if not (found := _PRICE.fullmatch(text)):
        return None
    return _point(number(found[2], "whole"), currency_code(found[3] or found[1] or unit))


def _length(text: str, unit: str) -> Measure | None:
    if clock := _CLOCK_LENGTH.fullmatch(text):
        return _point(int(clock[1]) * 60 + int(clock[2]) + int(clock[3] or 0) / 60, "hour")
    if iso := _ISO_LENGTH.fullmatch(text):
        text = iso[1].replace("m", "mo") + (iso[2] or "")
    minutes, position, units = 0.0, 0, list[str]()
    while position < len(text):
        if not (part := _LENGTH_PART.match(text, position)):
            return None
        # The 30 of "1h30" is in minutes.
        own = unit_named(part[2]) if part[2] else "minute" if units == ["hour"] else "" if units else unit
        if own not in MINUTES:
            return None
        minutes, position = minutes + number(part[1], ".") * MINUTES[own], part.end()
        units.append(own)
    return _point(round(minutes, 6), units[0]) if units else None


def _time(text: str, half: str) -> Measure | None:
    """The unit is the half of the day, so that "1-3pm" starts at one in the afternoon."""
    if not (found := _TIME.fullmatch(text)) or not (found[2] or found[3] or half):
        return None
    hour, half = int(found[1]), found[3] or half
    if hour > (12 if half else 24):
        return None
    if half:
        hour = hour % 12 + 12 * (half == "p")
    return _point(hour * 60 + int(found[2] or 0), half)


def _date(text: str, _: str) -> Measure | None:
    if _YEAR.fullmatch(text):
        return _days(date(int(text), 1, 1), date(int(text), 12, 31))
    if found := _ISO_MONTH.fullmatch(text):
        return _month(int(found[1]), int(found[2]))
    if (found := _NAMED_DATE.fullmatch(text)) and (month := month_named(found[2])):
        if not (day := found[1] or found[3]):
            return _month(int(found[4]), month)
        return _days(*[date(int(found[4]), month, int(day))] * 2)
    if text[4:5] != "-":
        return None
    moment = datetime.fromisoformat(text.upper())
    if len(text) <= len("2027-01-31"):
        return _days(moment, moment)
    return _point(moment.toordinal() + (moment.hour * 3600 + moment.minute * 60 + moment.second) / 86_400)


def _month(year: int, month: int) -> Measure:
    return _days(date(year, month, 1), _month_end(year, month))


def _month_end(year: int, month: int) -> date:
    return date(year, month, calendar.monthrange(year, month)[1])


def _days(first: date, last: date) -> Measure:
    return Measure(first.toordinal(), last.toordinal() + _DAY)


def _term(text: str, _: str) -> Measure | None:
    if _YEAR.fullmatch(text):
        return Measure(int(text) * len(SEASONS), (int(text) + 1) * len(SEASONS) - 1)
    found = _TERM.fullmatch(text)
    if not found or (season := season_named(found[1] or found[4])) is None:
        return None
    year = found[2] or found[3]
    return _point(int(year) * len(SEASONS) + season) if _YEAR.fullmatch(year) else None


_READERS: dict[Kind, Callable[[str, str], Measure | None]] = {
    "number": _number,
    "money": _money,
    "duration": _length,
    "effort": _length,
    "date": _date,
    "time": _time,
    "term": _term,
}
