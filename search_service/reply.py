"""What a search returns. The JSON API, its OpenAPI description and the Python API all use these types.

Those that a reply has many of can be in no cycle, and `gc=False` spares the garbage collector a cache full of them.
"""

from typing import Literal

import msgspec

from search_core.course import Course
from search_core.rewrite import Clause, Expansion, LinkedEntity, Preference


class Highlights(msgspec.Struct, frozen=True, gc=False):
    """HTML in which the matched words are inside <mark> and all else is escaped."""

    title: str
    description: str


class Passage(msgspec.Struct, frozen=True, gc=False):
    """The part of a description or transcript that answers the query. `highlights.description` has it as HTML."""

    text: str
    #: How many characters of the whole description come before it.
    offset: int
    #: The second of the video at which it is spoken.
    start: float | None = None
    #: The heading that it is under.
    heading: str | None = None
    #: An http or https link to that second or that heading, or else to the page.
    url: str | None = None

    @property
    def place(self) -> str:
        """Its time, as in 4:07 or 1:02:30, or else its heading."""
        if self.start is None:
            return self.heading or ""
        minutes, seconds = divmod(int(self.start), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


class Lesson(msgspec.Struct, frozen=True, gc=False):
    id: str
    title: str
    score: float
    highlights: Highlights
    passage: Passage | None


class Hit(Course, frozen=True, kw_only=True, gc=False):
    """A course, with its description cut to a few hundred characters."""

    score: float
    highlights: Highlights
    #: None for a search with no words, and for a course with no description.
    passage: Passage | None = None
    #: The best of the course's matching lessons, and how many match in all.
    lessons: tuple[Lesson, ...] = ()
    lesson_count: int = 0
    #: How many matching runs of the course this hit stands for.
    runs: int = 1
    #: The parts that add up to the score, when asked for.
    explanation: dict[str, float] | None = None


class FacetValue(msgspec.Struct, frozen=True, gc=False):
    value: str
    count: int
    selected: bool = False


class FieldStats(msgspec.Struct, frozen=True, gc=False):
    """Dates, times and terms are text, as a filter takes them."""

    min: float | str
    max: float | str
    #: The currency, or the unit of a length.
    unit: str = ""


class RewriteSummary(msgspec.Struct, frozen=True):
    """How the text was read. `text` is what the models saw, and `clauses` is given with an explanation."""

    text: str
    corrected: str | None = None
    preferences: tuple[Preference, ...] = ()
    entities: tuple[LinkedEntity, ...] = ()
    expansions: tuple[Expansion, ...] = ()
    clauses: tuple[Clause, ...] | None = None
    #: The English name of the language that the text was taken to be in. Empty is unknown.
    language: str = ""


class Suggestion(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    kind: Literal["keyword", "entity", "course", "query", "provider", "person", "code"]
    #: Of the course, if it is one.
    id: str | None = None
    #: A course's provider, code and term, or the title and provider that a code stands for.
    details: tuple[str, ...] = ()


class Reply(msgspec.Struct, frozen=True):
    query_id: str
    total: int
    hits: tuple[Hit, ...]
    facets: dict[str, tuple[FacetValue, ...]]
    rewrite: RewriteSummary
    #: Stages that failed and were skipped.
    degraded: tuple[str, ...]
    bundle: str
    #: Nothing really fits, and the hits are only the nearest courses.
    approximate: bool = False
    #: For the fields that were asked for, where the results have any measure in them.
    stats: dict[str, FieldStats] = {}
    #: What is still to come while a catalogue is indexed for the first time.
    pending: tuple[str, ...] = ()
