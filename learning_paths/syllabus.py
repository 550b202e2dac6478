"""What each document of a bundle explains and assumes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import pairwise
from typing import ClassVar, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from search_core.analysis import name_key
from search_core.ragged import Rows, Scores, distinct, padded
from search_core.tables import Tables
from search_core.vectors import Vector

#: For a need that is not stated, a teacher must be so many standard deviations more basic than its reader.
LEAD = 1.2
#: Of the merit of a teacher.
_SECOND_CHOICE = 0.4
#: The name of each `Basis`.
BasisName = Literal["unknown", "inferred", "subject", "series", "stated"]
BASES: tuple[BasisName, ...] = get_args(BasisName)


class Basis(IntEnum):
    """How we know what a document needs."""

    UNKNOWN, INFERRED, SUBJECT, SERIES, STATED = range(5)


def _no_rows() -> Rows:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Syllabus(Tables):
    FOLDER = "syllabus"
    FILE_NAMES: ClassVar[Mapping[str, str]] = {"teacher_rows": "teachers"}

    labels: list[str]
    #: The term that each name or course code stands for.
    names: dict[str, int]
    #: See `basicness`.
    basic: Scores
    #: Whether each document's needs are known. Otherwise they are inferred from its words.
    stated: NDArray[np.bool_]
    #: Each document's terms, those that it most explains first, with their counts and probabilities.
    starts: Rows
    terms: Rows
    counts: Rows
    explained: Scores
    #: The documents that teach each term, the best first, with their merits.
    teacher_starts: Rows
    teacher_rows: Rows
    merits: Scores
    #: Each document's needs, and the terms that can meet each need.
    need_starts: Rows
    option_starts: Rows
    options: Rows

    # Earlier bundles lack the rest.
    #: The first so many terms are subjects. What is known to whoever knows each, and which are school subjects.
    subject_count: int = 0
    foundations: dict[int, list[int]] = field(default_factory=dict)
    school: list[int] = field(default_factory=list)
    #: By `name_key`, in every language.
    subject_names: dict[str, int] = field(default_factory=dict)
    #: Of each term's label, centred.
    vectors: Vector = field(default_factory=lambda: np.empty(0, np.int8))
    #: Each document's `Basis`, and its subject, depth, series and part as in a `Curriculum`.
    bases: Rows = field(default_factory=_no_rows)
    subjects: Rows = field(default_factory=_no_rows)
    depths: Scores = field(default_factory=lambda: np.empty(0, np.float32))
    series: Rows = field(default_factory=_no_rows)
    parts: Rows = field(default_factory=_no_rows)
    #: A number for each document's providers, and one for its platform.
    providers: Rows = field(default_factory=_no_rows)
    platforms: Rows = field(default_factory=_no_rows)

    def padded(self, count: int) -> "Syllabus":
        """With every table for so many documents. One that is new explains and assumes nothing."""
        if count == len(self.bases):
            return self
        bases = self.bases
        if not len(bases):
            bases = np.where(self.stated, Basis.STATED, Basis.INFERRED * (np.diff(self.need_starts) > 0))
        return replace(
            self,
            basic=padded(self.basic, count, 0),
            stated=padded(self.stated, count, False),
            starts=padded(self.starts, count + 1, self.starts[-1]),
            need_starts=padded(self.need_starts, count + 1, self.need_starts[-1]),
            bases=padded(bases, count, Basis.UNKNOWN),
            subjects=padded(self.subjects, count, -1),
            depths=padded(self.depths, count, 0),
            series=padded(self.series, count, -1),
            parts=padded(self.parts, count, 0),
            providers=padded(self.providers, count, -1),
            platforms=padded(self.platforms, count, -1),
        )

    def may_precede(self, rows: Rows | slice, reader: int) -> NDArray[np.bool_]:
        """False for the reader's own part of its series, and for any later one."""
        series = self.series[reader]
        return np.asarray((series < 0) | (self.series[rows] != series) | (self.parts[rows] < self.parts[reader]))

    def is_course(self, term: int) -> bool:
        """Whether it stands for a course of the catalogue, and so has no name."""
        is_named = term < self.subject_count or self.names.get(name_key(self.labels[term])) == term
        return not is_named and len(self.teachers(term)[0]) > 0

    def term(self, text: str) -> int | None:
        """A subject comes before a keyword that is its name in another language."""
        term = next((self.names[key] for key in (name_key(text), text.strip().upper()) if key in self.names), None)
        return term if term is not None and term < self.subject_count else self.subject_names.get(name_key(text), term)

    def needs(self, row: int) -> list[tuple[int, ...]]:
        """Any one term of each meets it."""
        first, last = self.need_starts[row : row + 2]
        bounds = self.option_starts[first : last + 1].tolist()
        return [tuple(self.options[start:end].tolist()) for start, end in pairwise(bounds)]

    def need_count(self, rows: Rows) -> Rows:
        return self.need_starts[rows + 1] - self.need_starts[rows]

    def teachers(self, term: int) -> tuple[Rows, Scores]:
        """The documents that teach it, the best first, and the merit of each."""
        span = slice(*self.teacher_starts[term : term + 2])
        return self.teacher_rows[span], self.merits[span]

    def teachers_of(self, need: tuple[int, ...]) -> tuple[Rows, Scores]:
        """Of a choice among subjects, the first is the usual one."""
        rows, merits = zip(*map(self.teachers, need), strict=True)
        is_second = [place > 0 and term < self.subject_count for place, term in enumerate(need)]
        return np.concatenate(rows), np.concatenate(
            [own - _SECOND_CHOICE * late for own, late in zip(merits, is_second, strict=True)]
        )

    def taught_by(self, row: int) -> list[int]:
        terms = self.teacher_starts.searchsorted(np.flatnonzero(self.teacher_rows == row), "right") - 1
        return list(terms.tolist())

    def taught(self) -> set[str]:
        """The names of the terms that some document teaches."""
        counts = np.diff(self.teacher_starts).tolist()
        return {name for name, term in (*self.names.items(), *self.subject_names.items()) if counts[term]}

    def explains(self, row: int) -> list[int]:
        span = slice(*self.starts[row : row + 2])
        return self.terms[span][self.explained[span] >= 0.5].tolist()

    def readers(self, teacher: int) -> Rows:
        """The documents that need a term which this one teaches."""
        taught = self.taught_by(teacher)
        needs = self.option_starts.searchsorted(np.flatnonzero(np.isin(self.options, taught)), "right") - 1
        return distinct(self.need_starts.searchsorted(needs, "right") - 1)
