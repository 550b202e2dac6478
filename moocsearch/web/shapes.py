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
    #: Those that the key shows. Absent if a key is required and there is none.
    courses: int | None = None
    warnings: list[str] = []
    #: What is still to come while a catalogue is indexed for the first time.
    pending: list[str] = []


class Accepted(msgspec.Struct):
    accepted: int
