"""A typed column: what kind of measure its values are, and where each lies."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from search_core.errors import BadRequestError
from search_core.facts import name_words
from search_core.measures import MINUTES, Kind, Measure, currency_code, read_measure, read_range
from search_core.ragged import Rows

Numbers = NDArray[np.float64]

CREDIT_WORDS = frozenset(("credit", "unit", "ect", "ects", "ceu", "cfu"))
_LENGTH_WORDS = frozenset(("duration", "length", "effort", "workload", "runtime", "duree", "duracion", "dauer"))
#: Digits under these names are labels: room 101 is not less than room 230.
_CODE_WORDS = frozenset(("id", "code", "version", "section", "room", "zip", "phone", "isbn", "crn", "prerequisite"))
#: Other letters beside a number are more often a course's code or a month.
_CURRENCIES = frozenset(
    """USD EUR GBP INR RUB CAD AUD NZD CHF JPY CNY HKD SGD KRW BRL MXN ARS CLP COP ZAR NGN KES EGP AED SAR ILS SEK NOK
    DKK PLN CZK HUF RON UAH IDR MYR THB VND PKR BDT""".split()  # noqa: SIM905
)
_DAY_AND_MONTH = re.compile(r"\d\d?([-/])\d\d?\1(?:\d\d){1,2}(?:[ ,T].*)?")
_PAID = re.compile(r"paid(?: in (\S+))?", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
#: A column's kind is judged by about this many of its values.
_SAMPLE = 200
_EXAMPLES: dict[Kind, str] = {
    "number": "a number, or a range such as 4.. or 10..50",
    "money": "free, paid, an amount, or a range such as 10..50 or ..50 EUR",
    "duration": "a length with its unit, or a range such as ..6 weeks or 2..10 hours",
    "effort": "the hours for each week, or a range such as ..4 hours",
    "date": "a date as YYYY-MM-DD, a month, a year, or a range such as 2027-01-01..2027-03-31",
    "time": "a time, or a range such as 09:00..12:00 or 5pm..",
    "term": "a season with its year, a year, or a range such as Fall 2026..Spring 2027",
}


@dataclass(frozen=True, eq=False)
class Scale:
    """Value n stretches from `low[n]` to `high[n]`. Both are NaN for one that is no measure, such as "Self-paced"."""

    name: str
    kind: Kind
    low: Numbers
    high: Numbers
    #: What a bare number in a filter means. It is empty if the column's own lengths differ in unit.
    unit: str = ""
    #: The stated currencies, the commonest first, and where there are several, the position of each value's.
    currencies: tuple[str, ...] = ()
    currency_of: Rows = field(default_factory=lambda: np.zeros(0, np.int64))
    #: Why the values cannot be compared, if they cannot.
    obstacle: str = ""

    @classmethod
    def of_money(cls, name: str, low: Numbers, high: Numbers, signs: Sequence[str]) -> "Scale":
        codes = {sign: currency_code(sign) for sign in set(signs)}
        counts = Counter(codes[sign] for sign, paid in zip(signs, (high > 0).tolist(), strict=True) if sign and paid)
        currencies = tuple(code for code, _ in counts.most_common())
        if len(currencies) < 2:
            return cls(name, "money", low, high, currencies=currencies)
        places = {sign: currencies.index(code) if code in counts else len(counts) for sign, code in codes.items()}
        return cls(name, "money", low, high, "", currencies, np.array([places[sign] for sign in signs], np.int64))

    def wanted(self, text: str) -> Measure:
        """What a filter's value asks for."""
        self._check_comparable()
        found = check_value(self.name, self.kind, text, self.unit)
        if self.kind == "number" and found.unit and not self._counts(found.unit):
            raise refusal(self.name, self.kind, text)
        if found.low > found.high:
            raise BadRequestError(f"The range {text!r} of {self.name} runs backwards. Put its lower end first.")
        return found

    def needs_currency(self, wanted: Measure) -> bool:
        """Being free or paid is the same in every currency."""
        amounts = (end for end in (wanted.low, wanted.high) if math.ulp(0) < end < math.inf)
        return len(self.currencies) > 1 and not wanted.unit and any(amounts)

    def overlapping(self, wanted: Measure, values: Rows) -> NDArray[np.bool_]:
        low = self.low[values]
        high = low if self.high is self.low else self.high[values]
        passing = (low <= wanted.high) & (wanted.low <= high)
        if self.kind == "duration" and wanted.low < wanted.high:
            # "3-6 months" is not up to 3 months.
            passing &= (low == high) | ((low < wanted.high) & (wanted.low < high))
        if self.kind == "money" and wanted.unit and self.currencies not in ((), (wanted.unit,)):
            is_known = wanted.unit in self.currencies
            passing &= (high == 0) | (is_known and self.currency_of[values] == self.currencies.index(wanted.unit))
        return passing

    def sort_keys(self, descending: bool) -> Numbers:
        """The lowest key comes first. Amounts in one currency stay together, with free ones at the cheap end."""
        self._check_comparable()
        return self._descending if descending else self._ascending

    @cached_property
    def _ascending(self) -> Numbers:
        return self._ranks(self.low, self.high, free=-1)

    @cached_property
    def _descending(self) -> Numbers:
        return self._ranks(-self.high, -self.low, free=len(self.currencies) + 1)

    def _ranks(self, first: Numbers, second: Numbers, free: int) -> Numbers:
        """Equal values have equal ranks, so that ties still fall to the score."""
        blocks = np.where(self.high == 0, free, self.currency_of) if len(self.currencies) > 1 else np.zeros(len(first))
        keys = np.stack([second, first, blocks])
        order = np.lexsort(keys)
        ranks = np.zeros(len(order))
        ranks[order[1:]] = (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0).cumsum()
        return np.where(np.isnan(first), np.nan, ranks)

    def _counts(self, word: str) -> bool:
        return word == self.unit or not set(name_words(word)).isdisjoint(CREDIT_WORDS | set(name_words(self.name)))

    def _check_comparable(self) -> None:
        if self.obstacle:
            raise BadRequestError(self.obstacle)


def check_value(name: str, kind: Kind, text: str, unit: str = "") -> Measure:
    if kind == "money" and (paid := _PAID.fullmatch(text)):
        return Measure(math.ulp(0), math.inf, currency_code(paid[1] or ""))
    if (found := read_range(kind, text, unit)) is None:
        raise refusal(name, kind, text)
    return found


def refusal(name: str, kind: Kind, text: str) -> BadRequestError:
    return BadRequestError(f"{text!r} is not a value of {name}. Give {_EXAMPLES[kind]}.")


def scale_of(name: str, labels: Sequence[str]) -> Scale | None:
    """A column is typed if most of its different values are measures of one kind."""
    sample = labels[:: max(1, len(labels) // _SAMPLE)]
    words = name_words(name)
    if not words or words[-1] in _CODE_WORDS or 2 * sum(map(bool, map(_DIGIT.search, sample))) < max(len(sample), 1):
        return None
    if 2 * sum(map(bool, map(_DAY_AND_MONTH.fullmatch, sample))) >= len(sample):
        return _scale(name, "date", "", labels)
    for kind, unit in _likely_kinds(name):
        if 2 * sum(_is_of_kind(kind, label, unit) for label in sample) >= len(sample):
            return _scale(name, kind, unit, labels)
    return None


def _likely_kinds(name: str) -> Iterator[tuple[Kind, str]]:
    """The likeliest first, each with the unit that the column's name gives its bare numbers."""
    words = name_words(name)
    # "Weeks" is a length, but "Week" and "Day of week" say when.
    is_position = name.lower() in MINUTES or ("of" in words and words[0] not in ("number", "num", "no"))
    units = [] if is_position else [word for word in words if word in MINUTES and word != "year"]
    if not CREDIT_WORDS.isdisjoint(words):
        yield "number", ""
    elif units == ["hour", "week"] or ("weekly" in words and units == ["hour"]):
        yield "effort", "hour"
    elif units:
        yield "duration", units[0]
    elif not _LENGTH_WORDS.isdisjoint(words):
        yield "duration", ""
    yield from (("date", ""), ("term", ""), ("time", ""), ("duration", ""), ("effort", ""), ("money", ""))
    yield "number", ""


def _is_of_kind(kind: Kind, label: str, unit: str) -> bool:
    """A filter may give a bare number for any kind. In a cell, only a unit in the column's name makes it a length."""
    if (found := read_measure(kind, label, unit)) is None:
        return False
    if kind == "money":
        return label.lower() == "free" or found.unit in _CURRENCIES or bool(re.search(r"\W", found.unit))
    if kind == "number":
        return not re.match(r"0\d|\d+[A-Za-z]{1,2}$", label)
    return bool(unit) or not label.replace(".", "", 1).isdecimal()


def _scale(name: str, kind: Kind, unit: str, labels: Sequence[str]) -> Scale | None:
    measures = [read_measure(kind, label, unit) or Measure(math.nan, math.nan) for label in labels]
    low, high = (
        np.array([one.low for one in measures], np.float64),
        np.array([one.high for one in measures], np.float64),
    )
    high[np.isinf(low)] = low[np.isinf(low)] = np.nan
    if kind == "money":
        return Scale.of_money(name, low, high, [one.unit for one in measures])
    if kind == "date" and any(map(_DAY_AND_MONTH.fullmatch, labels)):
        obstacle = (
            f"The dates in {name} cannot be compared, because the source does not settle whether the day or the "
            "month comes first. Write them as YYYY-MM-DD there, and index it again."
        )
        return Scale(name, kind, low, high, obstacle=obstacle)
    units = {one.unit for one in measures} - {""}
    if kind == "number" and len(units) > 1 and CREDIT_WORDS.isdisjoint(name_words(name)):
        # "1st year" and "2 semesters" count different things.
        return None
    return Scale(name, kind, low, high, unit or (units.pop() if len(units) == 1 and kind != "time" else ""))
