"""The courses that sources gave, and a report on each source."""

from dataclasses import dataclass, field
from pathlib import Path

from search_core.course import Course


@dataclass(frozen=True)
class Problem:
    #: "line 12", "row 4", "item 7" or a file name.
    where: str
    reason: str


@dataclass(frozen=True)
class SourceReport:
    #: Or the URL of a site's index.
    path: Path | str
    count: int
    #: For each field of Course that is filled, the source's columns.
    columns: dict[str, tuple[str, ...]]
    #: Columns put in `extra`.
    kept: tuple[str, ...]
    notes: tuple[str, ...]
    #: Rows dropped.
    skipped: tuple[Problem, ...]
    #: Rows kept in spite of a fault. A value that was not understood is in `extra`.
    warnings: tuple[Problem, ...]
    #: What its bare ratings are out of.
    rating_scale: int = 5
    #: The columns that were taken to name the course of each lesson.
    parents: tuple[str, ...] = ()


@dataclass(frozen=True)
class LoadedSources:
    #: Ids are unique across all the sources.
    courses: list[Course]
    reports: list[SourceReport]


@dataclass(frozen=True)
class Diagnostics:
    """What each stage has to say about one source, gathered on the way to its report."""

    notes: list[str] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
