"""Unique ids that survive edits and reordering."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from indexer.sources.report import Diagnostics, Problem
from search_core.course import ID_DIGEST_BYTES, LANGUAGE_SEPARATOR, Course

_TRACKING = re.compile(r"[?&](utm_\w+|ref|search|fbclid|gclid)=[^&#]*")
_SECTION = re.compile(r"section|crn|term|semester|year|session|run|class|start", re.IGNORECASE)
#: Ids that are being served were made from a course without these fields.
_OUTSIDE_IDS = ("parent", "parent_title", "outline")


@dataclass(frozen=True)
class Entry:
    course: Course
    place: str
    #: The index of its source.
    source: int
    #: The columns in `extra` that only count the source's rows.
    row_numbers: tuple[str, ...] = ()
    #: Whether the source gave it an id that no different row has.
    own_id: bool = False
    #: Stands for the source's id or URL, where a different row has it too.
    shared_id: str = ""


def make_key(label: str, content: Any) -> str:
    """Readable where the label is in Latin letters, and safe in a URL."""
    latin = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", latin.lower())
    return f"{'-'.join(words)[:48].rstrip('-')}-{_digest(content)}".lstrip("-")


def _encode(content: Any) -> bytes:
    return msgspec.json.encode(content, order="sorted")


def _digest(content: Any) -> str:
    return hashlib.blake2b(_encode(content), digest_size=ID_DIGEST_BYTES).hexdigest()


def _derived_id(course: Course) -> str:
    if course.url:
        page = _TRACKING.sub("", course.url).split("://")[-1].rstrip("/")
        return make_key(page.rsplit("/", 1)[-1], page)
    return make_key(f"{course.code} {course.title}", (course.code, course.title, course.org))


def _names(course: Course) -> Any:
    return course.url, course.code, course.title, course.org


# What tells rows with one id apart, the least often edited first.
_DISTINCTIONS: tuple[Callable[[Course], Any], ...] = (
    _names,
    lambda course: (_names(course), {k: v for k, v in course.extra.items() if _SECTION.search(k)}),
    lambda course: (_names(course), course.extra, course.instructors, course.level, course.language),
    lambda course: {name: value for name, value in asdict(course).items() if name not in _OUTSIDE_IDS},
    lambda course: course,
)


def identify(entries: Sequence[Entry], diagnostics: Sequence[Diagnostics]) -> list[Entry]:
    """The entries in order, without exact duplicates, each with an id that no other has.

    Of different rows with one id, none keeps it: whichever did, the id would pass to another course when rows are
    reordered or removed. `search_core.course.shared_id` gives it back.
    """
    sharing: dict[str, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        sharing[entry.course.id or _derived_id(entry.course)].append(index)
    result: dict[int, Entry] = {}
    for key, indexes in sharing.items():
        if len(indexes) > 1:
            # Backwards, so that the first of equal rows is the one that stays.
            indexes = sorted({_encode(_content(entries[i])): i for i in reversed(indexes)}.values())
        if len(indexes) == 1:
            entry = entries[indexes[0]]
            course = replace(entry.course, id=key)
            result[indexes[0]] = Entry(course, entry.place, entry.source, own_id=bool(entry.course.id))
            continue
        for index, suffix in zip(indexes, _suffixes([_content(entries[i]) for i in indexes]), strict=True):
            entry, new_id = entries[index], f"{key}-{suffix}"
            # Another source may be an export of this very catalogue.
            while new_id in sharing:
                new_id = f"{key}-{_digest(new_id)}"
            if entry.course.id:
                reason = f"{len(indexes)} different rows have the id {key!r}, so this one is {new_id!r}"
                diagnostics[entry.source].warnings.append(Problem(entry.place, reason))
            shared = key if entry.course.id or entry.course.url else ""
            result[index] = Entry(replace(entry.course, id=new_id), entry.place, entry.source, shared_id=shared)
    return [result[index] for index in sorted(result)]


def _content(entry: Entry) -> Course:
    extra = {name: value for name, value in entry.course.extra.items() if name not in entry.row_numbers}
    # Ids that are being served were made from the first language alone.
    return replace(entry.course, extra=extra, language=entry.course.language.partition(LANGUAGE_SEPARATOR)[0])


def _suffixes(rivals: list[Course]) -> list[str]:
    suffixes = [""] * len(rivals)
    for distinction in _DISTINCTIONS:
        digests = [_digest(distinction(course)) for course in rivals]
        counts = Counter(digests)
        suffixes = [old or (new if counts[new] == 1 else "") for old, new in zip(suffixes, digests, strict=True)]
    return suffixes
