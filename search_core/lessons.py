"""What a lesson shares with its course."""

import re

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from search_core.columns import Columns
from search_core.course import Course

_INHERITED = ("org", "subjects", "level", "language", "price", "currency", "rating", "popularity", "availability")
_BARE = Course("", "")
_VIDEO_COLUMN = re.compile(r"(video|media|youtube|vimeo)[\W_]?(url|link|src)?", re.IGNORECASE)
_OWN_TEXT = re.compile(r"transcripts?|captions?", re.IGNORECASE)


def under(lesson: Course, course: Course) -> Course:
    """In the course's group, and with those of its facts that the lesson lacks, so that a filter keeps both."""
    facts = {field: getattr(course, field) for field in _INHERITED if getattr(lesson, field) in (None, "", ())}
    columns = {
        name: cell
        for name, cell in course.extra.items()
        if not (_VIDEO_COLUMN.fullmatch(name) or _OWN_TEXT.fullmatch(name))
    }
    return replace(lesson, parent=course.id, group=course.group, extra=columns | lesson.extra, **facts)


def handed_down(lesson: Course, old: Course, new: Course) -> Course:
    """After a change to its course. A fact that it shared with the old course is taken to be the course's."""
    cleared = {field: getattr(_BARE, field) for field in _INHERITED if getattr(lesson, field) == getattr(old, field)}
    own = {name: cell for name, cell in lesson.extra.items() if cell != old.extra.get(name)}
    return under(replace(lesson, extra=own, **cleared), new)


def video_column(course: Course) -> str | None:
    """The one of its other columns that holds the address of its video."""
    named = (name for name, cell in course.extra.items() if _VIDEO_COLUMN.fullmatch(name) and "://" in str(cell))
    return next(named, None)


def with_their_lessons(hidden: NDArray[np.bool_], columns: Columns) -> NDArray[np.bool_]:
    """Also the lessons of each course whose runs are all hidden."""
    if not columns.has_lessons:
        return hidden
    groups, is_run = columns.groups, ~columns.lessons
    return hidden | np.isin(groups, np.setdiff1d(groups[is_run & hidden], groups[is_run & ~hidden]))
