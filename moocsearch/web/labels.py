"""Fields, values and numbers in a learner's words."""

from moocsearch.commands.terminal import counted as counted
from search_core.columns import NUMBER_FIELDS
from search_core.course import Course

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
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "INR": "₹"}


def field_name(field: str) -> str:
    name = _FIELDS.get(field, field).replace("_", " ")
    return name[:1].upper() + name[1:]


def value_name(field: str, value: str) -> str:
    low, dots, high = value.partition("..")
    if field not in NUMBER_FIELDS or not dots:
        return value
    try:
        low, high = (bound and number(float(bound)) for bound in (low, high))
    except ValueError:
        return value
    if low:
        return f"{low} to {high}" if high else f"{low} and up"
    return f"Up to {high}" if high else "Any"


def number(value: float) -> str:
    return f"{value:,.12g}"


def price(course: Course) -> str:
    if not course.price:
        return "" if course.price is None else "Free"
    amount = f"{course.price:,.2f}".removesuffix(".00")
    sign = _SYMBOLS.get(course.currency, course.currency)
    return f"{amount}\N{NO-BREAK SPACE}{sign}" if sign.isalpha() else sign + amount
