"""Takes records and ids from a site's own code, and says what became of each."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from course_ranking.pipeline import Pipeline
from indexer.edits.records import Reading, derived_id, is_own_shape, read_record
from indexer.edits.writer import Writer
from search_core.bundle import Bundle
from search_core.course import Course, shared_id, without_enrichment
from search_core.edits.outcome import MAX_BATCH, Outcome
from search_core.errors import BadRequestError, NotFoundError, TooLargeError
from search_core.home import Home
from search_core.lessons import handed_down, under
from search_core.settings import Source, load_settings

_MAX_ID = 1000


class Editor:
    """`served` gives the pipeline that has every edit so far. One editor can serve many threads."""

    def __init__(self, home: Home, served: Callable[[], Pipeline]) -> None:
        self._home, self._served = home, served
        self._writer = Writer(home, lambda: served().bundle, lambda: served().multilingual)
        self._writing = threading.Lock()
        self._version, self._reading, self._source = "", Reading(), Source()

    def warm(self) -> None:
        """Loads the models and tables, so that the first edit does not wait for them."""
        with self._writing:
            course, _ = self._read({"title": "Warming up", "description": "A course that is never stored."}, "warm")
            self._writer.prepare(self._served().bundle, [course])

    def put(self, course_id: str, record: Mapping[str, Any]) -> Outcome:
        with self._writing:
            return self._write([self._read(record, course_id)], ())[0]

    def delete(self, course_id: str) -> Outcome:
        (outcome,) = self.edit((), [course_id])
        if outcome.result == "absent":
            raise NotFoundError(f"There is no course {course_id[:200]!r}, so nothing was deleted.")
        return outcome

    def edit(self, records: Sequence[Mapping[str, Any]], deleted: Sequence[str]) -> list[Outcome]:
        """All of it is stored, or none."""
        if len(records) + len(deleted) > MAX_BATCH:
            raise TooLargeError(f"The batch is too large. Keep it to {MAX_BATCH:,} courses, or run `moocsearch index`.")
        with self._writing:
            read = []
            for number, record in enumerate(records, 1):
                try:
                    read.append(self._read(record, ""))
                except BadRequestError as error:
                    raise BadRequestError(f"Nothing was changed, because of record {number}. {error}") from None
            return self._write(read, deleted)

    def _write(self, read: Sequence[tuple[Course, list[str]]], deleted: Sequence[str]) -> list[Outcome]:
        bundle = self._served().bundle
        known, changes = bundle.columns.row_of, dict[str, Course | None]()
        for course_id, course in (*((one.id, one) for one, _ in read), *((one, None) for one in deleted)):
            if course_id in changes:
                raise BadRequestError(f"Nothing was changed, because the batch names {course_id[:200]!r} twice.")
            changes[course_id] = course
        if changes := {key: course for key, course in changes.items() if course or key in known}:
            self._writer.write(_with_lessons(changes, bundle))
        return [
            *(Outcome(one.id, "updated" if one.id in known else "created", tuple(notes)) for one, notes in read),
            *(Outcome(one, "deleted" if one in known else "absent") for one in deleted),
        ]

    def _read(self, record: Mapping[str, Any], course_id: str) -> tuple[Course, list[str]]:
        pipeline = self._served()
        bundle = pipeline.bundle
        if bundle.manifest.version != self._version:
            self._reading, self._source = Reading.read(bundle.folder), load_settings(self._home).source
            self._version = bundle.manifest.version
        if not isinstance(record, Mapping):
            raise BadRequestError("A record must be an object with the course's fields, such as title and description.")
        course, warnings = read_record(record, self._reading, self._source)
        if course_id and course.id not in ("", course_id, shared_id(course_id)):
            raise BadRequestError(f"The record has the id {course.id[:200]!r}, and is sent as {course_id[:200]!r}.")
        course = replace(course, id=course_id or course.id or derived_id(course))
        _check_id(course.id, bundle)
        if (old := bundle.course_with(course.id)) is None:
            return course, warnings
        if is_own_shape(record):  # whoever read the course was not shown its private columns
            private = pipeline.audience.private_columns(bundle)
            unseen = {name: cell for name, cell in old.extra.items() if name in private}
            outline = old.outline if course.description == old.description else None
            return replace(course, extra=unseen | course.extra, outline=outline), warnings
        # A record alone cannot show that it is a run or a lesson.
        return replace(course, group=course.group or old.group, parent=course.parent or old.parent), warnings


def _with_lessons(changes: Mapping[str, Course | None], bundle: Bundle) -> dict[str, Course | None]:
    """A lesson takes from its course the facts that it lacks, such as its tenant, and goes when its course does."""
    columns, whole = bundle.columns, dict(changes)
    for course_id, course in changes.items():
        row = columns.row_of.get(course_id)
        if course and course.parent:
            parent = changes.get(course.parent) or bundle.course_with(course.parent)
            whole[course_id] = under(course, parent) if parent else course
        elif row is not None and columns.has_lessons:
            rows = np.flatnonzero(columns.lessons & bundle.is_present & (columns.groups == columns.groups[row]))
            for lesson in (without_enrichment(bundle.courses[one]) for one in rows.tolist()):
                changed = course and handed_down(lesson, bundle.courses[row], course)
                if lesson.parent == course_id and changed != lesson:
                    whole.setdefault(lesson.id, changed)
    return whole


def _check_id(course_id: str, bundle: Bundle) -> None:
    columns = bundle.columns
    if len(course_id) > _MAX_ID or not course_id.strip():
        raise BadRequestError(f"An id must have from 1 to {_MAX_ID:,} characters.")
    if course_id not in columns.row_of and (rows := columns.rows_sharing.get(course_id)):
        ids = [columns.ids[row] for row in rows if bundle.is_present[row]]
        if len(ids) > 1:
            raise BadRequestError(
                f"{len(ids)} rows of the source have the id {course_id[:200]!r}. Name one, such as {ids[0]!r}."
            )
