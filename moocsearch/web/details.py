"""A source's own public columns, as a course's page lists them."""

from search_core.course import Course, whole_id
from search_core.lists import cell_labels
from search_core.offering import platform_field, platform_name

#: What exports write in a cell that they have no value for.
_BLANKS = ("", "-", "n/a", "none", "null")


def course_details(course: Course) -> dict[str, str | bool]:
    """By column, less blanks, nested records and addresses, such as that of a picture."""
    details: dict[str, str | bool] = {}
    for name, cell in course.extra.items():
        values = [whole_id(value) for value in cell_labels(cell) if _is_readable(value)]
        if name == platform_field(course.extra):
            # Without an organisation, the page's header names the platform.
            values = list(map(platform_name, values)) if course.org else []
        if values in (["True"], ["False"], ["true"], ["false"]):
            details[name] = values[0].lower() == "true"
        elif values:
            details[name] = ", ".join(values)
    return details


def _is_readable(value: str) -> bool:
    return value.strip().lower() not in _BLANKS and not value.startswith(("http://", "https://", "/", "data:"))
