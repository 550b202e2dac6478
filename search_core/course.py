"""The record that every source becomes."""

import re
from typing import Any

import msgspec

LEVELS = ("Beginner", "Intermediate", "Advanced", "All levels")
AVAILABILITIES = ("Available", "Upcoming", "Archived")
LANGUAGE_SEPARATOR = ", "
#: What indexing fills in.
ENRICHED_FIELDS = ("topic", "topic_id", "cluster", "keyphrases", "entities")
#: The size of the digest that ends an id which the indexer has made.
ID_DIGEST_BYTES = 5
_ID_SUFFIX = re.compile(rf"(?<=.)-[0-9a-f]{{{2 * ID_DIGEST_BYTES}}}$")


class Heading(msgspec.Struct, frozen=True, gc=False):
    offset: int
    text: str
    #: The fragment that leads to it on its page, if it has one.
    anchor: str = ""


class Outline(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Places in a description, each as a count of the characters before it, in ascending order."""

    #: Where each subtitle starts, and the second at which it is shown. None starts text that is not spoken.
    cues: tuple[int, ...] = ()
    seconds: tuple[float | None, ...] = ()
    headings: tuple[Heading, ...] = ()
    #: Where each passage but the first starts. Indexing fills it in.
    passages: tuple[int, ...] = ()


class Course(msgspec.Struct, frozen=True):
    """A course, lesson or page. All text is plain text; a value that the source lacks is empty or None."""

    id: str
    title: str
    description: str = ""
    url: str = ""
    code: str = ""
    #: Runs or sections of one course share this key.
    group: str = ""
    org: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    instructors: tuple[str, ...] = ()
    #: One of LEVELS, or the source's own word where none fits.
    level: str = ""
    #: The English name of the teaching language. Several are joined, as in "English, French". Where the source
    #: states none, indexing fills in the language that the course is described in.
    language: str = ""
    #: 0 is free.
    price: float | None = None
    #: An ISO 4217 code or the source's own symbol.
    currency: str = ""
    #: Out of 5.
    rating: float | None = None
    #: Enrolments, or the nearest count that the source has.
    popularity: int | None = None
    #: One of AVAILABILITIES, or the source's own word where none fits.
    availability: str = ""
    #: The source's other columns, under their own names.
    extra: dict[str, Any] = {}
    #: The title in the course's other languages.
    other_titles: tuple[str, ...] = ()
    #: Only a lesson has one: the id of its course, or else the source's name for that course.
    parent: str = ""
    #: The title of a lesson's course, if the lesson's own record gives it.
    parent_title: str = ""
    #: A hit has none, and gives its one passage instead.
    outline: Outline | None = None

    # Indexing fills in the rest.
    topic: str = ""
    topic_id: int | None = None
    cluster: str = ""
    keyphrases: tuple[str, ...] = ()
    #: Labels of the knowledge base.
    entities: tuple[str, ...] = ()


def without_enrichment(course: Course) -> Course:
    """As its source gave it."""
    outline = course.outline and msgspec.structs.replace(course.outline, passages=())
    return msgspec.structs.replace(
        course,
        outline=None if outline == Outline() else outline,
        topic="",
        topic_id=None,
        cluster="",
        keyphrases=(),
        entities=(),
    )


def with_passages(course: Course, places: tuple[int, ...]) -> Course:
    """With the places of its passages in its outline, so that a search need not tokenize it to show one."""
    if not places:
        return course
    outline = msgspec.structs.replace(course.outline or Outline(), passages=places)
    return msgspec.structs.replace(course, outline=outline)


def passage_places(course: Course) -> tuple[int, ...]:
    return course.outline.passages if course.outline else ()


def languages_of(course: Course) -> list[str]:
    return course.language.split(LANGUAGE_SEPARATOR) if course.language else []


def titles_of(course: Course) -> tuple[str, ...]:
    return course.title, *course.other_titles


def group_key(course: Course) -> str:
    """A course shares it with its other runs and with its lessons."""
    return course.group or f"course:{course.parent or course.id}"


def course_text(course: Course) -> str:
    """A course as one text, for the models and the index."""
    if _opens_with_title(course):
        return course.description
    return f"{course.title}. {course.description}" if course.description else course.title


def course_zones(course: Course) -> tuple[str, str, str, str]:
    """All its searchable text: the title, the description, its subject labels, and the names attached to it."""
    description = course.description[len(course.title) :] if _opens_with_title(course) else course.description
    tags, names = (*course.subjects, *course.skills), (course.code, *course.org, *course.instructors)
    return course.title, description, ", ".join(tags), ", ".join(names)


def _opens_with_title(course: Course) -> bool:
    """JavaScript does not open with Java, nor C++ with C."""
    following = course.description[len(course.title) : len(course.title) + 1]
    return course.description.startswith(course.title) and not (following.isalnum() or following in ("+", "#"))


def shared_id(course_id: str) -> str:
    """Different rows with the id 7 become 7-544e386e89 and the like, and this gives 7 for each.

    It goes by shape alone, so it also shortens any other id that ends so. Ids of other shapes are unchanged.
    """
    return _ID_SUFFIX.sub("", course_id)


def whole_id(text: str) -> str:
    """A data frame writes the id 12 as 12.0 in a column that has gaps."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text
