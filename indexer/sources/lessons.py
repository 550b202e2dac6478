"""Which rows are lessons, whose they are, and their outlines. It is all set once ids are settled."""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from indexer.sources.cells import as_line, as_prose, as_verbatim, is_null
from indexer.sources.columns import Choice
from indexer.sources.documents import SUBTITLES
from indexer.sources.identity import Entry
from indexer.sources.names import fold
from indexer.sources.outlines import OutlinedText, outlined
from indexer.sources.table import SourceTable
from search_core.course import Course, Outline, shared_id, whole_id
from search_core.lessons import under, video_column

_LESSON = "(lesson|lecture|video|chapter|episode)"
_LESSON_TITLE = re.compile(rf"{_LESSON}(title|name)")
#: The names of columns and files, and the values of a `type` column, that only lessons have.
_LESSON_COLUMN = re.compile(rf"{_LESSON_TITLE.pattern}|(lesson|chapter|episode)(id|number|url)?|transcript")
_LESSON_KIND = re.compile(rf"{_LESSON}s?")
_CAPTIONS = re.compile(r"captions?|subtitles|transcripts|segments|cues")
#: The columns that may name a lesson's course, best first.
_PARENT_IDS = ("parent", "parentid", "parentcourse", "parentcourseid")
_COURSE_IDS = ("courseid", "coursekey", "courseslug")
_COURSE_TITLES = ("parenttitle", "coursetitle", "coursename", "course")
#: A folder that is a part of one course, or one language of it.
_PART = re.compile(r"(week|unit|module|part|section|chapter|lecture|lesson|day)?\W?\d+|[a-z]{2}([-_][a-z]+)?", re.I)


def with_lessons(
    entries: Sequence[Entry], table: SourceTable, choice: Choice, mapping: Mapping[str, str], grouping: Sequence[str]
) -> list[Entry]:
    rows = {place: row for row, place in enumerate(table.places)}
    courses = {rows[entry.place]: entry.course for entry in entries}
    courses = as_lessons(with_outlines(courses, table, choice), table, choice, mapping, grouping)
    return [
        entry if (course := courses[rows[entry.place]]) is entry.course else dataclasses.replace(entry, course=course)
        for entry in entries
    ]


def with_outlines(courses: Mapping[int, Course], table: SourceTable, choice: Choice) -> dict[int, Course]:
    """Courses are by row number."""
    done = dict(courses)
    for name in choice.get("description", ()):
        for row, cell in table.columns[name].items():
            if row in done and (text := outlined(cell)):
                done[row] = _having(done[row], as_prose(cell), text)
    _note_timings(done.values(), table, choice)
    return done


def _having(course: Course, written: str, text: OutlinedText) -> Course:
    """A cell of subtitles was read as it is written, and gives way to what is spoken."""
    before, found, after = course.description.partition(written)
    if not found or (course.outline and course.outline.cues and text.outline.cues):
        return course
    own, known, shift = text.outline, course.outline or Outline(), len(before)
    if own.cues:
        known = replace(known, cues=tuple(at + shift for at in own.cues), seconds=own.seconds)
        if after:
            known = replace(known, cues=(*known.cues, shift + len(text) + 1), seconds=(*known.seconds, None))
    headings = (*known.headings, *(replace(one, offset=one.offset + shift) for one in own.headings))
    outline = replace(known, headings=tuple(sorted(headings, key=lambda one: one.offset)))
    return replace(course, description=before + text + after, outline=outline)


def _note_timings(courses: Iterable[Course], table: SourceTable, choice: Choice) -> None:
    notes = table.diagnostics.notes
    for name, column in table.columns.items():
        is_unread = _CAPTIONS.fullmatch(fold(name)) and name not in choice.get("description", ())
        if is_unread and any(map(outlined, column.values())):
            mapped = "+".join((*choice.get("description", ()), name))
            notes.append(f"{name!r} holds timed text, which is not searched; --map description={mapped} searches it.")
    if unlinked := [one for one in courses if one.outline and one.outline.cues and not one.url]:
        video = next(filter(None, map(video_column, unlinked)), None)
        remedy = f"--map url={video} links to them" if video else "docs/lessons.md says how to give one"
        notes.append(f"{len(unlinked)} row(s) have timings and no URL; {remedy}.")


def as_lessons(
    courses: dict[int, Course], table: SourceTable, choice: Choice, mapping: Mapping[str, str], grouping: Sequence[str]
) -> dict[int, Course]:
    """With a `parent` for each lesson. Unless `--map` names it, that takes evidence, so that runs stay runs."""
    if mapping.get("parent") == "":
        return courses
    names, named_by = _folded_names(table), parent_columns(table, choice, grouping)
    parents = _joined(table, named_by) if named_by else _course_folders(table)
    parents = {
        row: name for row, name in parents.items() if (own := courses.get(row)) and name not in (own.id, own.title)
    }
    if "parent" not in choice:
        if named_by and not _are_lessons(courses, parents, named_by, table, names):
            _note_course_titles(table, choice, names, "+".join(named_by))
            return courses
        if parents:
            table.diagnostics.notes.append(
                f"{len(parents)} rows are lessons of {len(set(parents.values()))} course(s), by "
                f"{' + '.join(named_by) or 'folder'}; --map parent= keeps them apart."
            )
    titled_by = choice.get("parent_title") or [names[key] for key in _COURSE_TITLES if key in names][:1]
    is_id = any(fold(name).endswith(("id", "key", "parent")) for name in named_by)
    titles = _joined(table, titled_by, as_line) if titled_by else {} if is_id else parents
    return {
        row: replace(course, parent=parents.get(row, ""), parent_title=titles.get(row, "") if row in parents else "")
        for row, course in courses.items()
    }


def parent_columns(table: SourceTable, choice: Choice, grouping: Sequence[str]) -> tuple[str, ...]:
    """Those that name a row's course, if the rows are lessons."""
    names = _folded_names(table)
    usual = [names[key] for key in (*_PARENT_IDS, *_COURSE_IDS, *_COURSE_TITLES) if key in names]
    return tuple(choice.get("parent") or grouping or choice.get("group") or usual[:1])


def _folded_names(table: SourceTable) -> dict[str, str]:
    return {fold(name): name for name in reversed(table.columns) if table.columns[name]}


def _joined(table: SourceTable, names: Sequence[str], read: Callable[[Any], str] = as_verbatim) -> dict[int, str]:
    cells = ([table.columns[name].get(row) for name in names] for row in range(len(table.places)))
    texts = (" ".join(read(cell) for cell in own if not is_null(cell)) for own in cells)
    return {row: text for row, text in enumerate(texts) if text}


def _are_lessons(
    courses: Mapping[int, Course],
    parents: Mapping[int, str],
    named_by: Sequence[str],
    table: SourceTable,
    names: Mapping[str, str],
) -> bool:
    """The runs of a course repeat its title or its text, and its lessons repeat neither."""
    siblings = defaultdict(list)
    for row, parent in parents.items():
        siblings[parent].append(courses[row])
    several = [own for own in siblings.values() if len(own) > 1]
    if 2 * sum(map(_differ, several)) < len(several):
        return False
    is_parent_column = all(fold(name) in _PARENT_IDS for name in named_by)
    # A record that comes alone cannot show that its course has others.
    names_a_row = len(courses) == 1 or any(course.id in siblings for course in courses.values())
    if is_parent_column and names_a_row:
        return True
    kinds = {str(cell) for key in ("type", "kind") if key in names for cell in table.columns[names[key]].values()}
    return bool(parents and (several or is_parent_column or names_a_row)) and (
        any(map(_LESSON_COLUMN.fullmatch, names))
        or any(_LESSON_KIND.fullmatch(fold(word)) for word in (table.path.stem, *kinds))
        or any(course.outline and course.outline.cues for course in courses.values())
        or table.path.is_dir()
    )


def _differ(courses: Sequence[Course]) -> bool:
    texts = [course.description for course in courses if course.description]
    titles = [course.title for course in courses]
    return all(2 * len(set(values)) > len(values) for values in (titles, texts) if values)


def _note_course_titles(table: SourceTable, choice: Choice, names: Mapping[str, str], source: str) -> None:
    """An export of lessons may have been read with each lesson under the title of its course."""
    own = next((name for key, name in names.items() if _LESSON_TITLE.fullmatch(key)), None)
    if own and own not in choice.get("title", ()):
        table.diagnostics.notes.append(
            f"If the rows are lessons, --map title={own} --map parent={source} reads them so."
        )


def _course_folders(table: SourceTable) -> dict[int, str]:
    """The top folder of each file of subtitles, if there are several such folders and they seem to be courses."""
    files = ((row, place) for row, place in enumerate(table.places) if place.lower().endswith(SUBTITLES))
    folders = {row: place.partition("/")[0] for row, place in files if "/" in place}
    named = set(folders.values())
    return folders if len(named) > 1 and not all(map(_PART.fullmatch, named)) else {}


def under_their_courses(courses: Sequence[Course]) -> list[Course]:
    """A lesson names its course by an id, or by a title that no other course has. They may be in different sources."""
    if not any(course.parent for course in courses):
        return list(courses)
    whole = [course for course in courses if not course.parent]
    counts = Counter(title for title, _ in {(course.title, course.group or course.id) for course in whole})
    known = {course.title: course for course in reversed(whole) if counts[course.title] == 1}
    # Where lessons have only their course's id, they and the course were each given a suffix.
    known |= {whole_id(named(course.id)): course for named in (shared_id, str) for course in whole}

    def placed(lesson: Course) -> Course:
        course = known.get(whole_id(lesson.parent))
        return under(lesson, course) if course else replace(lesson, group="")

    return [placed(one) if one.parent else one for one in courses]
