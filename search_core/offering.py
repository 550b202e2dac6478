"""Who offers a course, and when. A source has these in columns of its own, which may be private."""

from collections.abc import Collection

from search_core.course import Course
from search_core.filters import find_field
from search_core.lists import cell_labels
from search_core.roles import Roles


def platform_field(fields: Collection[str]) -> str | None:
    return find_field("platform", fields)


def platform_name(label: str) -> str:
    """Exports often give a platform as a slug, such as open_learn."""
    return label.replace("_", " ").title() if label.islower() and "." not in label else label


def providers(course: Course) -> tuple[str, ...]:
    """Its organisations, or else its platform."""
    if course.org or not (field := platform_field(course.extra)):
        return course.org
    return tuple(map(platform_name, cell_labels(course.extra[field])))


def term(course: Course, roles: Roles) -> str:
    """Its term, or else its start date."""
    return ", ".join(cell_labels(course.extra.get(roles.term)) or cell_labels(course.extra.get(roles.start)))
