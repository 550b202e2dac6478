"""What a site's engine does out of the box, as a baseline for evaluation and for the console."""

from collections.abc import Iterable

from es_plugin.plain import PlainIndex
from search_core.course import Course

#: Of the title and the description, as sites commonly set them.
_FIELD_WEIGHTS = [3.0, 1.0]


def stock_index(courses: Iterable[Course]) -> PlainIndex:
    return PlainIndex(((course.title, course.description) for course in courses), _FIELD_WEIGHTS, stemmed=False)
