"""The prerequisites that a course states outright, in its text or in a column."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from search_core.course import Course

_HEADING = r"\b(?:pre-? ?requisites?|prereqs?|pr[ée]-?requis|requisitos(?: previos)?|voraussetzungen|assumed knowledge)"
_KNOWLEDGE = r"(?:knowledge|experience|familiarity|background|understanding|grounding|proficiency|skills)"
_NEEDED = (
    r"(?:is|are|will\sbe)\s(?:(?:also|strongly|highly)\s)?(?:required|expected|assumed|recommended|needed|essential)"
)
_LIST = re.compile(rf"{_HEADING}(?:\(s\))?(?:\s*[:–—]|\s+-|[ \t]*\n| (?:are|is|includes?)\b:?)\s*", re.IGNORECASE)
_PROSE = re.compile(
    rf"""\b(?:
        (?:you|learners|students|participants)\ (?:should|must|need\ to|will\ need\ to|are\ (?:expected|assumed)\ to)
            \ (?:already\ )?(?:know(?!\ that)|understand(?!\ that)|be\ (?:already\ )?(?:familiar|comfortable|confident)
            |have\ (?:already\ )?(?:completed|taken|studied|(?:\w+\ ){{0,3}}{_KNOWLEDGE}))
      | (?:course|module|lesson|class|we|it|this|^)\ ?assumes?
            (?=\ (?:that\ )?(?:you|students|learners|(?:\w+\ ){{0,3}}{_KNOWLEDGE}))
      | (?:course|module|lesson|class|it|^)\ ?(?:builds\ (?:up)?on|assumes(?!\ that))
      | (?:requires|bring|you(?:\ will|['’]ll)?\ need)(?=\ (?:\w+\ ){{0,3}}{_KNOWLEDGE})
      | ^(?:course\ |this\ course\ )?requires
      | (?={_KNOWLEDGE}\ (?:of|with|in)\ .{{1,150}}?{_NEEDED})
    )""",
    re.IGNORECASE | re.VERBOSE,
)
#: These may speak of a prerequisite, anywhere in their clause.
_LOOSE = re.compile(
    rf"""\b(?:
        (?<!^)assum(?:es?|ed|ing)(?!\ that\ (?!you)) | {_NEEDED}
      | (?:is|are)\ (?:a\ |the\ )?(?:prerequisites?|expected) | follows\ on | we\ expect
      | (?:you|learners|students|participants|applicants)\ (?:should|must|are\ expected)
      | ^(?:you|learners|students)\ (?:will\ |only\ |also\ )?need
      | (?:prior|previous|earlier)\ (?:study|training|exposure|{_KNOWLEDGE}) | ^familiarity | ^comfort\ with
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
#: A sentence that the patterns above could match has one of these, which are quicker to look for.
_HINTS = (
    *("should", "must ", "need", "expect", "assum", "builds ", "requi", "bring ", "recommended", "essential"),
    *("follows on", "prior ", "previous ", "earlier ", "familiarity", "comfort with"),
)
_OUTCOME = re.compile(r"by the end|at the end|after (?:complet|tak|finish|this)|upon complet|^when you", re.IGNORECASE)
_DENIAL = re.compile(
    r"\b(?<!\w-)(?:no|not|none|never|without|nothing|aucun|ningun\w*|keine)\b(?!-\w)|n['’]t\b", re.IGNORECASE
)
_DENIED = re.compile(rf"(?:{_DENIAL.pattern})[^,)\n]*", re.IGNORECASE)
_SEQUEL = re.compile(r"(?<=requisite)s? (?:for|to|of)\b.*", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?](?:\s+|$)|\n(?!\s*[-*•])")
_CLAUSE_END = re.compile(r";|\b(?:but|though|although|however|because|since|so that)\b", re.IGNORECASE)
_TURN = re.compile(rf"{_CLAUSE_END.pattern}|\b{_NEEDED}\b", re.IGNORECASE)
_COLUMN = re.compile(rf"(?:course)?{_HEADING[2:].replace(' ', '')}s?(?:courses?)?(?:ids?|codes?)?|requires")
#: Rules of enrolment, among which a prerequisite has a heading.
_REQUIREMENTS = re.compile(r"(?:course|entry|enroll?ment)?requirements")
#: What names a course in an object, best first.
_NAMING_KEYS = ("id", "course_id", "code", "title", "name")
#: In characters. A statement ends here at the latest, since some descriptions have no full stops.
_MAX_CLAUSE = 600
#: In characters. A text this short is a course's description, and no lesson.
_SHORT = 700


class Form(Enum):
    #: Everything in a list is a prerequisite. Prose has other words among them. A hint may have none at all.
    LIST, PROSE, HINT = range(3)


class Statement(NamedTuple):
    text: str
    form: Form


def is_description(course: Course) -> bool:
    """Whether the text describes a course, and is not itself the lesson."""
    has_facts = course.level or course.code or course.skills or course.org or course.price is not None
    return bool(has_facts) or len(course.description) < _SHORT or "this course" in course.description[:1500].lower()


def is_prerequisite_column(name: str) -> bool:
    return bool(_COLUMN.fullmatch(_column_key(name)))


@lru_cache(maxsize=1024)
def _column_key(name: str) -> str:
    return "".join(filter(str.isalpha, name.rstrip(". ").rpartition(".")[2].lower()))


def statements(course: Course) -> Iterator[Statement]:
    """One that denies a need, such as "Prerequisite: none", comes as an empty text."""
    for name, value in course.extra.items():
        if value and is_prerequisite_column(name):
            for item in value if isinstance(value, list | tuple) else [value]:
                yield from _listed(_item_text(item))
        elif isinstance(value, str) and _REQUIREMENTS.fullmatch(_column_key(name)):
            yield from _under_headings(value)
    text, lowered = course.description, course.description.lower()
    if any(hint in lowered for hint in ("requis", "prereq", "voraus", "assumed kn")):
        yield from _under_headings(text)
    for sentence in _hinted_sentences(text if len(lowered) == len(text) else lowered, lowered):
        if _OUTCOME.search(sentence):
            continue
        if cue := _PROSE.search(sentence):
            lead, rest = _TURN.split(sentence[: cue.end()])[-1], _TURN.split(sentence[cue.end() :], maxsplit=1)[0]
            yield Statement("" if _DENIAL.search(lead + rest[:12]) else _DENIAL.split(rest)[0], Form.PROSE)
        elif is_description(course):
            clauses = _CLAUSE_END.split(_SEQUEL.sub("", sentence))
            yield from (
                Statement(one, Form.HINT) for one in clauses if _LOOSE.search(one.strip()) and not _DENIAL.search(one)
            )


def _item_text(item: object) -> str:
    if isinstance(item, dict):
        return next((str(item[key]) for key in _NAMING_KEYS if item.get(key) is not None), "")
    return str(item)


def _under_headings(text: str) -> Iterator[Statement]:
    for heading in _LIST.finditer(text):
        before = text[max(0, heading.start() - 12) : heading.start()]
        yield from _listed("no" if _DENIAL.search(before.rpartition(".")[2]) else _sentence_at(text, heading.end()))


def _sentence_at(text: str, start: int) -> str:
    return _SENTENCE_END.split(text[start : start + _MAX_CLAUSE].lstrip(), maxsplit=1)[0]


def _listed(text: str) -> Iterator[Statement]:
    for part in _TURN.split(text):
        # A denial at the start is of the whole list, and any other only of its own item.
        yield Statement("" if _DENIAL.match(part.strip()) else _DENIED.sub("", part), Form.LIST)


def _hinted_sentences(text: str, lowered: str) -> list[str]:
    starts = set()
    for hint in _HINTS:
        at = lowered.find(hint)
        while at >= 0:
            low = max(0, at - _MAX_CLAUSE)
            starts.add(max(low - 1, lowered.rfind(". ", low, at), lowered.rfind("\n", low, at)) + 1)
            at = lowered.find(hint, at + 1)
    return [_sentence_at(text, start) for start in sorted(starts)]
