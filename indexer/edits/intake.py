"""An index run's side of the edits: it applies those that hold, and afterwards records what became of them."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from es_plugin.site.index import is_url
from indexer.edits.overruling import Merged, after_merge, merge
from indexer.edits.writer import Writer
from promotion.history import kept_manifests
from search_core.course import Course
from search_core.edits.log import EditLog
from search_core.errors import SourceError
from search_core.home import Home

_EXAMPLES = 3


class Intake:
    """Make it before the source is read. An edit that comes later stays over the new bundle."""

    def __init__(self, home: Home, paths: Sequence[str]) -> None:
        self._home, self._log = home, EditLog(home)
        self._edits = self._log.read()
        #: Before the reading, so that an export which lands meanwhile does not pass for the one that was read.
        self._saved = _saved(paths) if self._edits else 0
        self._merged = Merged([])
        taken_in = (manifest.last_edit for manifest in kept_manifests(home))
        self.last_edit = max([self._log.last_number, *taken_in])

    def deletes_since(self, number: int) -> int:
        return sum(edit.course is None and edit.holds and edit.number > number for edit in self._edits)

    def applied(self, courses: Sequence[Course]) -> list[Course]:
        self._merged = merge(courses, self._edits, self._saved)
        if not self._merged.courses:
            raise SourceError("Every course has been deleted by an edit. Add one, or see `moocsearch edits forget`.")
        return self._merged.courses

    def report(self) -> Iterator[str]:
        merged = self._merged
        if merged.edited:
            yield f"Edited, and not yet so in the source: {_listed(merged.edited)}"
        if merged.deleted:
            yield f"Deleted by an edit, and still in the source: {_listed(merged.deleted)}"
        if merged.replaced:
            named = [f"{course_id} ({field or 'removed'})" for course_id, field in merged.replaced]
            yield f"Edited, and changed again by the source, which is the later word: {_listed(named)}"

    def settle(self) -> None:
        """Once the new bundle is promoted."""
        if not self._home.edits_file.exists():
            return
        with self._log.writing():
            oldest_kept = min(manifest.last_edit for manifest in kept_manifests(self._home))
            self._log.rewrite(after_merge(self._log.latest.values(), self._merged, oldest_kept))
        if self._log.last_number > self.last_edit:
            Writer(self._home).mend()


def _saved(paths: Sequence[str]) -> float:
    """When the source last changed, as an edit's number. A site's index is always as of now."""
    if any(map(is_url, paths)):
        return math.inf
    files = (file for path in map(Path, paths) for file in (path, *path.rglob("*")) if file.exists())
    return max((file.stat().st_mtime_ns // 1000 for file in files), default=0)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _EXAMPLES:,} more" if len(names) > _EXAMPLES else ""
    return ", ".join(names[:_EXAMPLES]) + more
