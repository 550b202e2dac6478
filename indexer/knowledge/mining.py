"""Entities that the catalogue itself names."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from search_core.analysis import STOP_WORDS, name_key, words
from search_core.course import Course, course_text
from search_core.knowledge.base import MINED
from search_core.knowledge.entity import Entity

_BRACKETED = re.compile(r"\(([A-Z][A-Za-z]{0,4}[A-Z])s?\)")
#: A longer value in a column of names is a sentence or a list that was not split.
_MAX_NAME_WORDS = 10

#: An entity, and the rows of the courses that it comes from.
Mined = tuple[Entity, list[int]]


def proper_names(courses: Sequence[Course]) -> list[Mined]:
    """Organisations, instructors and course codes."""
    found: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, course in enumerate(courses):
        for kind, names in (
            ("organisation", course.org),
            ("person", course.instructors),
            ("course code", [course.code]),
        ):
            for name in filter(None, names):
                found[kind, name].append(row)
    mined: dict[str, Mined] = {}
    for (kind, name), rows in found.items():
        min_words = 1 if kind == "organisation" else 2
        # One word, such as "Staff" or "101", would be found in texts that do not mean it.
        if min_words <= len(words(name)) <= _MAX_NAME_WORDS:
            entity = _entity(kind, name)
            mined.setdefault(entity.id, (entity, []))[1].extend(rows)
    return list(mined.values())


def terms(
    courses: Sequence[Course], keyphrases: dict[str, list[int]], known: list[Entity], is_proper: Callable[[str], bool]
) -> list[Mined]:
    """Abbreviations with their long forms, and shared keyphrases. `known` entities gain the abbreviations of theirs."""
    taken = {name_key(name): at for at, entity in enumerate(known) for name in (*entity.aliases, entity.name)}
    # "Java programming" as an entity would hide which Java is meant.
    proper = {key for key, at in taken.items() if not known[at].label.islower() or "(" in known[at].label}
    mined: dict[str, Mined] = {}
    for text, rows in keyphrases.items():
        key = name_key(text)
        if (
            key not in taken
            and proper.isdisjoint(key.split())
            and (" " in text or is_proper(key) or any(map(str.isupper, text[1:])))
        ):
            mined[key] = _entity("", text), list(rows)

    defined: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, course in enumerate(courses):
        for pair in _abbreviations(course_text(course)):
            defined[pair].append(row)
    for (short, long), rows in sorted(defined.items(), key=lambda item: -len(item[1])):
        key = name_key(long)
        # Initials fit by chance, and a course may coin its own. Common ones need more than one course's word.
        if name_key(short) in taken:
            min_courses = 3
        elif len(short) == 2:
            min_courses = 2
        else:
            min_courses = 1
        if len(rows) < min_courses:
            continue
        if key in taken:
            known[taken[key]] = _with_alias(known[taken[key]], short)
        else:
            entity, own = mined.get(key, (_entity("", long), []))
            mined[key] = _with_alias(entity, short), own + rows
    shorts = Counter(name_key(alias) for entity, _ in mined.values() for alias in entity.aliases)
    return [pair for key, pair in mined.items() if key not in shorts]


def _abbreviations(text: str) -> Iterator[tuple[str, str]]:
    """As in "Natural Language Processing (NLP)", the initials of the words before the bracket must spell it."""
    for found in _BRACKETED.finditer(text):
        before = re.split(r"[^\w '’-]", text[max(0, found.start() - 100) : found.start()])[-1]
        letters = list(found[1].lower())
        for word in reversed(list(re.finditer(r"[\w'’]+", before))):
            if word[0][0].lower() == letters[-1]:
                letters.pop()
            elif word[0].lower() not in STOP_WORDS or len(letters) == len(found[1]):
                break
            if not letters:
                if word[0].lower() not in STOP_WORDS:
                    yield found[1], before[word.start() :].strip()
                break


def _entity(kind: str, name: str) -> Entity:
    return Entity(f"{MINED}{kind or 'term'}/{name_key(name)}", name, type=kind)


def _with_alias(entity: Entity, alias: str) -> Entity:
    return (
        entity
        if name_key(alias) in map(name_key, entity.aliases)
        else replace(entity, aliases=(*entity.aliases, alias))
    )
