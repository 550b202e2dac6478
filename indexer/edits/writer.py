"""Prepares changed courses, and adds them to the home's edits."""

import time
from collections.abc import Callable, Collection, Mapping

from msgspec.structs import replace

from indexer.edits.overruling import overruled_by
from indexer.edits.preparing import Preparer
from search_core.bundle import Bundle, multilingual_folder
from search_core.course import Course, without_enrichment
from search_core.edits.edit import Edit, Prepared, Recipe
from search_core.edits.layer import edited
from search_core.edits.log import EditLog
from search_core.errors import BusyError, NotFoundError
from search_core.home import Home
from search_core.inference.lazy import LazyEmbedder

#: Each slows every search a little, and a server's start more.
MAX_PENDING = 20_000


class Writer:
    """One thread at a time may use it."""

    def __init__(
        self,
        home: Home,
        served: Callable[[], Bundle] | None = None,
        multilingual: Callable[[], LazyEmbedder | None] = lambda: None,
    ) -> None:
        """A server lends its bundle, which has the edits so far, and its multilingual model."""
        self._home, self._log = home, EditLog(home)
        self.served = served or self._read_again
        self._multilingual = multilingual
        self._bundle: Bundle | None = None
        self._preparer: Preparer | None = None

    def write(self, changes: Mapping[str, Course | None], private_ids: Collection[str] | None = None) -> None:
        """By id, with None for a delete. With `private_ids` the changes are the source's own, and overrule nothing."""
        bundle = self.served()
        courses, prepared = self.prepare(bundle, [course for course in changes.values() if course])
        with self._log.writing():
            latest, bundle = self._log.latest, self.served()
            taken_in = bundle.manifest.last_edit
            if courses and len(latest) > MAX_PENDING < sum(edit.number > taken_in for edit in latest.values()):
                raise BusyError(f"More than {MAX_PENDING:,} edits are waiting. Run `moocsearch index` to take them in.")
            first = max(time.time_ns() // 1000, self._log.last_number + 1, bundle.last_edit + 1)
            batch = []
            for number, course_id in enumerate(changes, first):
                course, row = courses.get(course_id), bundle.columns.row_of.get(course_id)
                served = None if row is None else bundle.courses[row]
                overruled = overruled_by(course, served, latest.get(course_id)) if private_ids is None else {}
                is_private = course_id in (bundle.private_ids if private_ids is None else private_ids)
                batch.append(Edit(number, course_id, course, overruled, prepared.get(course_id), is_private))
            self._log.append(batch)

    def forget(self, ids: Collection[str] | None) -> int:
        """These courses, or with None all, stay as they are until an index run takes the source's word for them."""
        bundle, held = self.served(), [edit.id for edit in self._log.read() if edit.holds]
        if unknown := set(ids or ()).difference(held):
            raise NotFoundError(f"No edit of {min(unknown)[:200]!r} overrules the source. See `moocsearch edits`.")
        rows = {key: bundle.columns.row_of.get(key) for key in (held if ids is None else ids)}
        if rows:
            courses = {
                key: None if row is None else without_enrichment(bundle.courses[row]) for key, row in rows.items()
            }
            self.write(courses, bundle.private_ids)
        return len(rows)

    def mend(self) -> None:
        """Prepares again the waiting edits that were made for a bundle with other models or fields."""
        with self._log.writing():
            bundle, latest = self.served(), list(self._log.latest.values())
            recipe, taken_in = Recipe.of(bundle.manifest), bundle.manifest.last_edit
            waiting = [edit for edit in latest if edit.number > taken_in]
            stale = [edit for edit in waiting if edit.course and (not edit.prepared or edit.prepared.recipe != recipe)]
            if stale:
                _, prepared = self.prepare(bundle, [edit.course for edit in stale if edit.course])
                numbers = enumerate(stale, self._log.last_number + 1)
                self._log.append([replace(one, number=number, prepared=prepared[one.id]) for number, one in numbers])

    def prepare(self, bundle: Bundle, courses: list[Course]) -> tuple[dict[str, Course], dict[str, Prepared]]:
        """As a `Preparer` does, by id."""
        if not courses:
            return {}, {}
        if self._preparer is None or self._preparer.recipe != Recipe.of(bundle.manifest):
            self._preparer = Preparer(bundle, self._multilingual() or LazyEmbedder(multilingual_folder(bundle.folder)))
        done = self._preparer.prepare(bundle, courses)
        return {course.id: course for course, _ in done}, {course.id: prepared for course, prepared in done}

    def _read_again(self) -> Bundle:
        if self._bundle is None or self._bundle.manifest.version != self._home.state().current:
            self._bundle = Bundle.current(self._home)
        self._bundle = edited(self._bundle, self._log.read())
        return self._bundle
