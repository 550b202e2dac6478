"""Fields, values, dates and prices in a learner's words."""

import re
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache

from babel import Locale
from babel.dates import format_date, format_skeleton
from babel.numbers import format_currency, get_currency_symbol
from babel.units import format_unit

from moocsearch.web.language import N_, Language
from search_core.columns import LABEL_FIELDS, NUMBER_FIELDS
from search_core.course import LANGUAGE_SEPARATOR, Course
from search_core.measures import MINUTES

_FIELDS = {
    "subjects": N_("Subject"),
    "skills": N_("Skill"),
    "instructors": N_("Instructor"),
    "org": N_("Organisation"),
    "popularity": N_("Learners"),
    "cluster": N_("Course group"),
    "keyphrases": N_("Key phrase"),
    "entities": N_("Concept"),
    "level": N_("Level"),
    "language": N_("Language"),
    "availability": N_("Availability"),
    "topic": N_("Topic"),
    "price": N_("Price"),
    "rating": N_("Rating"),
    # Columns that many sources have.
    "platform": N_("Platform"),
    "duration": N_("Duration"),
    "effort": N_("Effort"),
    "start_date": N_("Start date"),
    "end_date": N_("End date"),
    "credits": N_("Credits"),
    "certificate": N_("Certificate"),
}
_VALUES = {
    "level": (N_("Beginner"), N_("Intermediate"), N_("Advanced"), N_("All levels")),
    "availability": (N_("Available"), N_("Upcoming"), N_("Archived")),
    "price": (N_("Free"), N_("Paid")),
}
#: A year or a time of day.
_MOMENT = re.compile(r"\b20[1-9]\d\b|\d:\d|\d ?[ap]m")
_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?", re.ASCII)
_AMOUNT = re.compile(rf"(\d{{1,15}}(?:\.\d{{1,3}})?)(?: ({'|'.join(MINUTES)})s?| ([A-Z]{{3}}))?", re.ASCII)
_PAID = re.compile(r"Paid in ([A-Z]{3})")


class Labels:
    def __init__(self, language: Language) -> None:
        self.language = language
        self._locale = language.locale
        self._values = {field: {one: language.gettext(one) for one in own} for field, own in _VALUES.items()}
        self._money = lru_cache(1024)(self._format_money)

    def field_name(self, field: str) -> str:
        """A source's own column is looked up too, so that an operator can translate its name."""
        return self.language.gettext(_capitalised(_FIELDS.get(field, field).replace("_", " ")))

    def field_in_sentence(self, field: str) -> str:
        name = self.field_name(field)
        return name.lower() if self.language.is_english else name

    def value_name(self, field: str, value: str) -> str:
        """One of our own values, a range, a date or a length in words. Any other value stays as the source wrote it."""
        if field == "language":
            return LANGUAGE_SEPARATOR.join([self._languages.get(one, one) for one in value.split(LANGUAGE_SEPARATOR)])
        if field in self._values and value in self._values[field]:
            return self._values[field][value]
        if field in LABEL_FIELDS:
            return value
        if ".." in value:
            return self._range(field, value)
        if field == "price" and (paid := _PAID.fullmatch(value)):
            return self.language.gettext("Paid in {currency}", currency=paid[1])
        return self.cell(value)

    def cell(self, text: str) -> str:
        """A bare number stays as it is written, since it may be a year, a version or a room."""
        if not text[:1].isdigit():
            return text
        if day := _DATE.fullmatch(text):
            return self._date(text, has_day=bool(day[1]))
        found = _AMOUNT.fullmatch(text)
        if found and found[2] and not self.language.is_english:
            return format_unit(Decimal(found[1]), f"duration-{found[2]}", locale=self._locale)
        return text

    def price(self, course: Course) -> str:
        if not course.price:
            return "" if course.price is None else self._values["price"]["Free"]
        return self._money(course.price, course.currency)

    @cached_property
    def _languages(self) -> dict[str, str]:
        """By the English name, which is what a course holds."""
        own = self._locale.languages
        return {name: _capitalised(own[code]) for code, name in Locale("en").languages.items() if code in own}

    def _range(self, field: str, value: str) -> str:
        low, _, high = value.partition("..")
        if "..." in value or not all(re.search(r"\d", end) for end in (low, high) if end):
            return value
        low, high, gettext = self._end(field, low), self._end(field, high), self.language.gettext
        if low and high:
            return gettext("{low} to {high}", low=low, high=high)
        if low and field not in NUMBER_FIELDS and _MOMENT.search(value):
            # Translators: a date or a time of day.
            return gettext("From {low}", low=low)
        if low:
            return gettext("{low} and up", low=low)
        return gettext("Up to {high}", high=high) if high else gettext("Any")

    def _end(self, field: str, text: str) -> str:
        found = _AMOUNT.fullmatch(text)
        if not found or found[2]:
            return self.cell(text)
        if found[3]:
            return self._money(float(found[1]), found[3])
        # Another column's number may be a year, which has no separator.
        return self.language.number(float(text), None if field in NUMBER_FIELDS else "0.###")

    def _date(self, text: str, *, has_day: bool) -> str:
        try:
            day = date.fromisoformat(text if has_day else f"{text}-01")
        except ValueError:
            return text
        # The messages are in British English, and plain "en" has American dates.
        locale = "en_GB" if self.language.tag == "en" else self._locale
        return format_date(day, "long", locale) if has_day else format_skeleton("yMMMM", day, locale=locale)

    def _format_money(self, amount: float, currency: str) -> str:
        cents = "" if float(round(amount, 2)).is_integer() else ".00"
        sign = currency and get_currency_symbol(currency, self._locale)
        if not sign or sign.isalpha():
            return f"{self.language.number(amount, f'#,##0{cents}')}\N{NO-BREAK SPACE}{sign}".rstrip()
        pattern = self._locale.currency_formats["standard"].pattern.replace(".00", cents)
        text = format_currency(amount, currency, pattern, self._locale, currency_digits=False)
        # Right-to-left text would turn US$ into $US.
        is_turned = sign.isascii() and self._locale.text_direction == "rtl"
        return text.replace(sign, f"{sign}\N{LEFT-TO-RIGHT MARK}") if is_turned else text


def _capitalised(name: str) -> str:
    return name[:1].upper() + name[1:]
