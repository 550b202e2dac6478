"""Prepares changed courses, and adds them to the home's edits."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager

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
from search_core.manifest import read_manifest

#: Each slows every search a little, and a server's start more.
MAX_PENDING = 20_000

#: By id, with None for a delete.
Changes = Mapping[str, Course | None]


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

    def write(self, changes: Changes) -> None:
        """They overrule the source."""
        with self._preparing(changes) as (bundle, edits):
            latest, taken_in = self._log.latest, bundle.manifest.last_edit
            may_be_full = len(latest) > MAX_PENDING and any(changes.values())
            if may_be_full and sum(edit.number > taken_in for edit in latest.values()) > MAX_PENDING:
                raise BusyError(f"More than {MAX_PENDING:,} edits are waiting. Run `moocsearch index` to take them in.")
            self._log.append([_overruling(edit, changes, latest.get(edit.id), bundle) for edit in edits])

    def copy(self, changes: Changes, private_ids: Collection[str]) -> None:
        """They are the source's own, and give way to any edit that holds."""
        with self._preparing(changes) as (_, edits):
            held = {edit.id for edit in self._log.latest.values() if edit.holds}
            self._log.append([replace(one, is_private=one.id in private_ids) for one in edits if one.id not in held])

    def forget(self, ids: Collection[str] | None) -> int:
        """These courses, or with None all, stay as they are until an index run takes the source's word for them."""
        bundle, held = self.served(), [edit.id for edit in self._log.read() if edit.holds]
        if unknown := set(ids or ()).difference(held):
            raise NotFoundError(f"No edit of {min(unknown)[:200]!r} overrules the source. See `moocsearch edits`.")
        served = {key: bundle.course_with(key) for key in (held if ids is None else ids)}
        with self._preparing({key: one and without_enrichment(one) for key, one in served.items()}) as (_, edits):
            self._log.append(edits)
        return len(served)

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

    @contextmanager
    def _preparing(self, changes: Changes) -> Iterator[tuple[Bundle, list[Edit]]]:
        """Holds the log, and gives the served bundle and edits that overrule nothing. The slow part comes before."""
        manifest = (bundle := self.served()).manifest
        courses, prepared = self.prepare(bundle, list(filter(None, changes.values())))
        with self._log.writing():
            bundle = self.served()
            first = max(time.time_ns() // 1000, self._log.last_number + 1, bundle.last_edit + 1)
            edits = [
                Edit(number, key, courses.get(key), {}, prepared.get(key), key in bundle.private_ids)
                for number, key in enumerate(changes, first)
            ]
            yield bundle, edits
        # An index run may have ended meanwhile, and a server goes on with the old bundle while it opens the new.
        is_replaced = (current := self._home.state().current) != manifest.version
        if is_replaced and Recipe.of(read_manifest(self._home.bundle_folder(current))) != Recipe.of(manifest):
            Writer(self._home).mend()

    def _read_again(self) -> Bundle:
        if self._bundle is None or self._bundle.manifest.version != self._home.state().current:
            self._bundle = Bundle.current(self._home)
        self._bundle = edited(self._bundle, self._log.read())
        return self._bundle


def _overruling(edit: Edit, changes: Changes, earlier: Edit | None, bundle: Bundle) -> Edit:
    served = bundle.course_with(edit.id)
    if edit.course is None:
        # A lesson that goes with its course comes back with it.
        is_with_course = served and served.parent in changes and changes[served.parent] is None
        return edit if is_with_course else replace(edit, overruled=None)
    parent = changes.get(edit.course.parent) or bundle.course_with(edit.course.parent)
    facts = parent and replace(without_enrichment(parent), description="", outline=None)
    return replace(edit, overruled=overruled_by(edit.course, served, earlier), parent=facts)
