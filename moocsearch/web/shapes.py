"""The API's replies other than a search's."""

import msgspec

from search_core.course import Course
from search_service.reply import Suggestion


class Courses(msgspec.Struct):
    courses: list[Course]


class Suggestions(msgspec.Struct):
    suggestions: list[Suggestion]


class Health(msgspec.Struct, omit_defaults=True):
    #: `ok`, or `degraded` while the server answers from earlier rules or an earlier bundle than it should.
    status: str
    bundle: str
    courses: int
    warnings: list[str] = []


class Accepted(msgspec.Struct):
    accepted: int
