"""The API's replies other than a search's."""

import msgspec

from query_rewriter.reply import Suggestion
from search_core.course import Course


class Courses(msgspec.Struct):
    courses: list[Course]


class Suggestions(msgspec.Struct):
    suggestions: list[Suggestion]


class Health(msgspec.Struct):
    status: str
    bundle: str
    courses: int


class Accepted(msgspec.Struct):
    accepted: int
