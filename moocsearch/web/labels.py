"""Fields, values and numbers in a learner's words."""

import re

from moocsearch.commands.terminal import counted as counted
from search_core.columns import LABEL_FIELDS, NUMBER_FIELDS
from search_core.course import Course
from search_core.measures import MONTHS

_FIELDS = {
    "subjects": "Subject",
    "skills": "Skill",
    "instructors": "Instructor",
    "org": "Organisation",
    "popularity": "Learners",
    "cluster": "Course group",
    "keyphrases": "Key phrase",
    "entities": "Concept",
}
#: A year or a time of day.
_MOMENT = re.compile(r"\b20[1-9]\d\b|\d:\d|\d ?[ap]m")
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "INR": "₹"}


def field_name(field: str) -> str:
    name = _FIELDS.get(field, field).replace("_", " ")
    return name[:1].upper() + name[1:]


def value_name(field: str, value: str) -> str:
    """A range or a date in words."""
    low, dots, high = value.partition("..")
    if not dots:
        return _date(value) or value
    if field in LABEL_FIELDS or "..." in value or not all(re.search(r"\d", end) for end in (low, high) if end):
        return value
    is_moment = field not in NUMBER_FIELDS and _MOMENT.search(value)
    low, high = (_date(end) or (_grouped(end) if field in NUMBER_FIELDS else end) for end in (low, high))
    if low and high:
        return f"{low} to {high}"
    if low:
        return f"From {low}" if is_moment else f"{low} and up"
    return f"Up to {high}" if high else "Any"


def _date(text: str) -> str:
    if not (found := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d))?", text)):
        return ""
    return f"{(found[3] or '').lstrip('0')} {MONTHS[int(found[2]) - 1].title()} {found[1]}".lstrip()


def _grouped(text: str) -> str:
    try:
        return number(float(text))
    except ValueError:
        return text


def number(value: float) -> str:
    return f"{value:,.12g}"


def price(course: Course) -> str:
    if not course.price:
        return "" if course.price is None else "Free"
    amount = f"{course.price:,.2f}".removesuffix(".00")
    sign = _SYMBOLS.get(course.currency, course.currency)
    return f"{amount}\N{NO-BREAK SPACE}{sign}" if sign.isalpha() else sign + amount
