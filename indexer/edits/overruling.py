"""Where edits and the source disagree. In each field the later word wins, and a deleted course stays deleted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from search_core.course import Course, shared_id, without_enrichment
from search_core.edits.edit import Edit
from search_core.lessons import handed_down

_EXTRA = "extra."
_EMPTY: tuple[object, ...] = (None, "", [])

Overruled = dict[str, Any] | None


@dataclass
class Merged:
    courses: list[Course]
    #: By the number of each edit that still held, what it overrules now.
    overruled: dict[int, Overruled] = field(default_factory=dict)
    #: Ids of the courses that differ from the source, and of those that it has and that are deleted.
    edited: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    #: The id and field of each edit that a later change in the source has replaced. No field is the whole course.
    replaced: list[tuple[str, str]] = field(default_factory=list)


def overruled_by(course: Course, served: Course | None, earlier: Edit | None) -> Overruled:
    """For a new edit, from the course that is served and the last edit of it."""
    if served is None or (earlier and earlier.overruled is None):
        return None
    new, old = _fields(course), _fields(served)
    changed = {name: old.get(name) for name in new.keys() | old.keys() if new.get(name) != old.get(name)}
    return changed | (earlier.overruled or {} if earlier else {})


def merge(courses: Sequence[Course], edits: Iterable[Edit], saved: float) -> Merged:
    """The source's courses with the edits that hold. `saved` is when the source last changed, as an edit's number."""
    source, merged = {course.id: course for course in courses}, Merged([])
    by_id, deleted = dict(source), set[str]()
    for edit in filter(lambda one: one.holds, edits):
        own, is_later = source.get(edit.id), saved > edit.number
        if edit.course is None:
            deleted.add(edit.id)
        elif own is None and edit.overruled is not None and is_later:
            merged.replaced.append((edit.id, ""))
            merged.overruled[edit.number] = {}
        elif own is None:
            added, parent = without_enrichment(edit.course), source.get(edit.course.parent)
            by_id[edit.id] = handed_down(added, edit.parent, parent) if edit.parent and parent else added
            merged.overruled[edit.number] = None
            merged.edited.append(edit.id)
        else:
            theirs, ours = _fields(own), _fields(edit.course)
            held, lost = _compared(theirs, ours, edit.overruled, is_later)
            by_id[edit.id] = _course(theirs | {name: ours.get(name) for name in held}) if held else own
            merged.overruled[edit.number] = held
            merged.edited += [edit.id] if held else []
            merged.replaced += ((edit.id, name) for name in lost)
    for course in by_id.values():
        # Rows of the source that have come to share a deleted id each have a suffix now.
        if course.id in deleted or (shared_id(course.id) in deleted and course.id in source):
            merged.deleted.append(course.id)
        elif course.parent not in deleted:
            old, new = source.get(course.parent), by_id.get(course.parent)
            merged.courses.append(handed_down(course, old, new) if old and new and old is not new else course)
    return merged


def after_merge(edits: Iterable[Edit], merged: Merged, oldest_kept: int) -> list[Edit]:
    """What the log must still hold. `oldest_kept` is the last edit that every kept bundle has."""
    edits = (replace(edit, overruled=merged.overruled.get(edit.number, edit.overruled)) for edit in edits)
    return [
        edit if edit.number > oldest_kept else replace(edit, prepared=None)
        for edit in edits
        if edit.holds or edit.number > oldest_kept
    ]


def _compared(
    theirs: Mapping[str, Any], ours: Mapping[str, Any], overruled: Overruled, is_later: bool
) -> tuple[dict[str, Any], list[str]]:
    """The source's value of each field that the edit still overrules, and the fields that the source has won back."""
    if overruled is None:  # the course is new to the source, which may add what the edit left out
        overruled = {name: theirs.get(name) for name, value in ours.items() if value not in _EMPTY}
    differing = sorted(name for name in overruled if theirs.get(name) != ours.get(name))
    lost = [name for name in differing if is_later and theirs.get(name) != overruled[name]]
    return {name: theirs.get(name) for name in differing if name not in lost}, lost


def _fields(course: Course) -> dict[str, Any]:
    """As JSON has them, which is how they come back from the log."""
    fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(without_enrichment(course)))
    extra = {_EXTRA + name: value for name, value in fields.pop("extra").items()}
    return fields | extra


def _course(fields: Mapping[str, Any]) -> Course:
    given = {name: value for name, value in fields.items() if value is not None}
    extra = {name.removeprefix(_EXTRA): value for name, value in given.items() if name.startswith(_EXTRA)}
    return msgspec.convert(given | {"extra": extra}, Course)
