"""The prerequisites that a course states outright, in its text or in a column."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from search_core.course import Course

_HEADING = (
    r"\b(?:pre-?\s?requisites?|prereqs?|pr[ée]-?requis|requisitos(?:\s?previos)?|voraussetzungen|assumed\s?knowledge)"
)
_KNOWLEDGE = (
    r"(?:knowledge|experience|familiarity|background|understanding|grounding|proficiency|skills|exposure|grasp"
    r"|coursework(?=\sin)|command(?=\sof))"
)
_NEEDED = (
    r"(?:is|are|will\sbe)\s(?:(?:also|strongly|highly)\s)?(?:required|expected|assumed|recommended|needed|essential)"
    r"(?!(?<=essential)\s(?!to|for|and|but|before)[a-z])"
    # "Skills in sales are needed to run a shop" is about the world, and not about the course.
    r"(?!\s(?:to|for|in)\s(?!(?:\w+\s){0,6}(?:this|the\s(?:course|class|project))|succe|follow|enrol))"
)
_LEARNERS = r"(?:you|learners|students|participants|applicants)"
#: Not so "everything you need to know", which the course itself teaches.
_OPENING = r"(?:^|(?<=[,:;(•-]\ )|(?<=course\ )|(?<=project\ )|(?<=but\ ))"
_MUST = r"(?:should|must|are\ (?:expected|assumed|required)\ to)"
_LIST = re.compile(
    rf"""(?:{_HEADING}|\b(?:recommended|required)\ (?:prep(?:aration)?|background(?=:))
          |\b{_LEARNERS}\ should\ have(?=:))(?:\(s\))?
        (?:\ (?:for|to|of|pour|de|para)\ (?:this|the|ce|este)\ \w+ | \ (?:knowledge|skills|courses?|and\ \w+(?=:)))?
        (?:\s*[:–—] | \s+- | [ \t]*\n | \ (?:are|is|includes?|sont|son)\b(?:\ (?:recommended|required|as\ follows))?:?
          | (?<=prep)\ of)\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_PROSE = re.compile(
    rf"""\b(?:
        (?:{_LEARNERS}\ {_MUST}|{_OPENING}{_LEARNERS}(?:\ will|['’]ll)?\ need\ to(?!\ understand)
          |(?:recommend(?:ed)?|required|expect(?:ed)?)\ that\ {_LEARNERS})
            \ (?:already\ |also\ |ideally\ )?(?:know(?!\ that|\ for)|understand(?!\ that)
            |complete(?=\ (?-i:[A-Z])|\ the\ pr)
            |(?:be|are)\ (?:already\ )?(?:familiar|comfortable|confident|proficient|competent)
            |have\ (?:\w+\ )?(?:completed|taken|studied|passed)|have(?=\ (?:[\w-]+\ ){{0,5}}{_KNOWLEDGE}))
      | (?:(?:course|module|lesson|class|we|it|this|does|^)\ ?assumes?|it\ is\ assumed)
            (?:\ only\b|(?=\ (?:that\ )?(?:you|students|learners|(?:\w+\ ){{0,3}}{_KNOWLEDGE})))
      | (?<!each\ )(?:course|module|lesson|class|specialization|it|^)\ ?(?:builds\ (?:up)?on|assumes(?!\ that))
      | (?:(?:course|module|lesson|class|project|it|^)\ ?(?:requires|does\ require)|^bring(?!\ your)
            |{_OPENING}you(?:\ will|['’]ll)?\ (?:only\ |also\ )?need)
            (?=\ (?:(?!to\ )[\w-]+\ ){{0,3}}{_KNOWLEDGE}\ (?:of|with|in)\b)
      | ^(?:course\ |this\ course\ )?requires(?=\ (?:(?-i:[A-Z])|basic|completion|no\b|some\b))
      | ^(?=credit\ (?:\w+\ )?or\ concurrent)
      | (?:{_OPENING}|(?<=though\ ))
            (?=(?:[\w-]+\ ){{0,4}}{_KNOWLEDGE}\ (?:of|with|in|using)\ .{{1,150}}?{_NEEDED})
      | ^(?=(?:basic|some|prior|previous)\ (?:[\w-]+\ ){{1,3}}{_KNOWLEDGE}\ {_NEEDED})
    )""",
    re.IGNORECASE | re.VERBOSE,
)
#: These may speak of a prerequisite, anywhere in their clause.
_LOOSE = re.compile(
    rf"""\b(?:
        (?<!^)assum(?:es?|ed|ing)(?!\ that\ (?!you)|,) | {_NEEDED} | follows\ on | ^(?:this\ course\ )?requires
      | {_LEARNERS}\ {_MUST}\ (?:already\ )?(?:be|have|arrive|come|bring|manage) | (?:is|are)\ the\ expected
      | (?:is|are|as)\ (?:a\ |the\ )?(?:\w+\ )?pre-?requisites?
      | (?:est|sont|constituen?t?)\ (?:\w+\ )?(?:un|des|les)\ pr[ée]-?requis
      | we\ (?:expect|recommend)\ (?:\w+\ ){{0,4}}(?:take|taken|complete|completed|know|familiar|{_KNOWLEDGE})
      | ^(?:you|learners|students)\ (?:will\ |only\ |also\ )?need
      | (?:prior|previous|earlier)\ (?:study|training|{_KNOWLEDGE}) | ^familiarity | ^comfort\ with
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
#: A hint with one of these is about what a learner must do or own, and not about what they must know.
_DUTIES = re.compile(
    r"\b(?:attend|participation|enrol|regist|permission|consent|approv|appl(?:y|ication)\b|meeting|submi|presentation"
    r"|papers?\b|exams?\b|projects\b|trips?\b|fees?\b|credit|access\b|account\b|install|purchase|textbook|certificate"
    r"|audit(?:ion|or)|interview|proposal|readings|reports|hours)",
    re.IGNORECASE,
)
_CONTINUED = re.compile(
    r"(?:^(?:an? )?|\b(?:is|provides) (?:a|the) |\bin )(?:continuation of|sequel to|follow[- ](?:on|up) to) ",
    re.IGNORECASE,
)
_NOTHING_NEEDED = re.compile(
    rf"""\bno\ (?:\w+\ )?pre-?\ ?requisites?\b(?!\ for\ (?!this|the|tak)) | \b(?:aucun|sans|pas\ de)\ pr[ée]-?requis
      | \b(?:sin|no\ hay)\ requisitos
      | \bno\ (?:[\w-]+\ ){{0,3}}{_KNOWLEDGE}\b[^,;]{{0,80}}\ (?:required|necessary|needed|assumed|expected)
      | (?:\bnot|n['’]t)\ (?:require|assume|need)\ (?:any\ |a\ )?(?:prior|previous)\b
      | \b(?:prior|previous)\ {_KNOWLEDGE}\b[^,;]{{0,80}}\ (?:is|are)\ not\ (?:required|necessary|needed|assumed)""",
    re.IGNORECASE | re.VERBOSE,
)
#: A sentence that the patterns above could match has one of these, which are quicker to look for.
_HINTS = (
    *("should", "must ", "need", "expect", "assum", "builds ", "requi", "bring ", "recommend", "essential"),
    *("follows on", "prior ", "previous ", "earlier ", "familiarity", "comfort with", "necessary"),
    *("continuation of", "sequel to", "follow-", "or concurrent"),
)
_OUTCOME = re.compile(
    r"by the end|at the end|after (?:complet|tak|finish|this)|on (?:course |successful )?complet|^when you",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"\b(?<!\w-)(?:no|not|none|never|without|nothing|aucune?|pas|ningun\w*|keine|n/a)\b(?!-\w)|n['’]t\b", re.IGNORECASE
)
_NOVICE = re.compile(r" (?:that )?\w+(?: are|['’]re) (?:\w+ )?(?:new to|beginners?)\b")
_DENIED = re.compile(rf"(?:{_DENIAL.pattern})[^,;)\n]*", re.IGNORECASE)
#: These tell of a course that may not be taken as well, of another name of this one, or of who may enrol.
_BARRED = re.compile(
    r"\b(?:anti-? ?req|credit (?:is|will|may) not|no credit|not (?:open|intended|available|for)\b|(?:may |can ?)not"
    r"|same as|cross-?list|formerly)[^;)]*|\bfor [^;,\d]* (?:majors|students)\b"
    r"|\b\w+ and (?:(?-i:[A-Z])[a-z]+ )+(?:graduate )?(?:major|minor)s?\b",
    re.IGNORECASE,
)
_SEQUEL = re.compile(r"(?<=requisite)s? (?:for|to|of)\b.*", re.IGNORECASE)
#: An abbreviation or a pair of initials ends no sentence, and neither does the end of an item that another follows.
_SENTENCE_END = re.compile(
    r"(?=[.!?])(?<!\be\.g)(?<!\bi\.e)(?<!\b[A-Z]\.[A-Z])(?<!\b[A-Z]\. [A-Z])(?!(?<=\b[A-Z])\. [A-Z]\.)"
    r"[.!?](?:\s+(?!\s|[2-9]\)|•)|$|(?=[A-Z][a-z]))|\n(?!\s*[-*•])| Notes?:|>>>"
)
_TIGHT_END = re.compile(r"[!?] |[.!?](?=[A-Z][a-z])")
_MORE_COURSES = re.compile(
    r"(?:(?:One of|Either) )?[A-Z]{2,8} ?\d{2,4}\b(?!.*\b(?:is|are|may|will|can\w*|students)\b).*"
)
_CONTRAST = r"\b(?:but|though|although|however|because|since|so that|so (?:we|you|if))\b"
_CLAUSE_END = re.compile(rf";|{_CONTRAST}", re.IGNORECASE)
_TURN = re.compile(rf"{_CLAUSE_END.pattern}|\b{_NEEDED}\b", re.IGNORECASE)
_LIST_TURN = re.compile(_CONTRAST, re.IGNORECASE)
_PURPOSE = re.compile(r"^(?:in order )?to [^,]*,", re.IGNORECASE)
_FOLLOWING = re.compile(r"(?<!one of )(?<!any of )the following\b[^:,]*:")
_EMPHASIS = re.compile(r",|;| (?:with|and|as|in which|that) (?=[a-z])")
_COLUMN = re.compile(rf"(?:course)?{_HEADING[2:]}s?(?:courses?)?(?:ids?|codes?)?|requires")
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
    #: A denial says that nothing is needed, and has no text.
    LIST, PROSE, HINT, DENIAL = range(4)


class Statement(NamedTuple):
    text: str
    form: Form


_NOTHING = Statement("", Form.DENIAL)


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
    """Rules of enrolment, such as "Prerequisite: consent of instructor", come as a list that names no need."""
    for name, value in course.extra.items():
        if value and is_prerequisite_column(name):
            for item in value if isinstance(value, list | tuple) else [value]:
                yield from _listed(_item_text(item))
        elif isinstance(value, str) and _REQUIREMENTS.fullmatch(_column_key(name)):
            yield from _under_headings(value)
    text, lowered = course.description, course.description.lower()
    has_heading = any(
        hint in lowered for hint in ("requis", "prereq", "voraus", "assumed kn", "ed prep", "ed background:", "d have:")
    )
    if has_heading:
        yield from _under_headings(text)
    for sentence in _hinted_sentences(text if len(lowered) == len(text) else lowered, lowered):
        if not _OUTCOME.search(sentence) and not (has_heading and _LIST.search(sentence)):
            yield from _in_sentence(sentence, course)


def _in_sentence(sentence: str, course: Course) -> Iterator[Statement]:
    if is_denial := _NOTHING_NEEDED.search(sentence):
        yield _NOTHING
    if cue := _PROSE.search(sentence):
        lead, rest = _TURN.split(sentence[: cue.end()])[-1], _TURN.split(sentence[cue.end() :], maxsplit=1)[0]
        if not _DENIAL.search(lead + rest[:12]) and not _NOVICE.match(rest):
            if following := _FOLLOWING.search(rest):  # its semicolons part items, and end no clause
                rest = f"{rest[: following.start()]}; {sentence[cue.end() + following.end() :]}"
            yield Statement(_DENIAL.split(rest)[0], Form.PROSE)
        elif not is_denial:
            yield _NOTHING
    elif is_description(course):
        if cue := _CONTINUED.search(sentence):
            yield Statement(_EMPHASIS.split(sentence[cue.end() :], maxsplit=1)[0], Form.HINT)
            return
        for clause in _CLAUSE_END.split(_SEQUEL.sub("", sentence)):
            if _LOOSE.search(clause.strip()) and not _DENIAL.search(clause) and not _DUTIES.search(clause):
                yield Statement(clause, Form.HINT)


def _item_text(item: object) -> str:
    if isinstance(item, dict):
        return next((str(item[key]) for key in _NAMING_KEYS if item.get(key) is not None), "")
    return str(item)


def _under_headings(text: str) -> Iterator[Statement]:
    for heading in _LIST.finditer(text):
        before = text[max(0, heading.start() - 12) : heading.start()]
        if heading[0].lower().endswith("have: ") and _OUTCOME.search(text[: heading.start()].rpartition(". ")[2]):
            continue
        if _DENIAL.search(before.rpartition(".")[2].replace("N/A", "")):
            yield _NOTHING
        else:
            listed = _list_at(text, heading.end())
            yield from _listed(listed.partition(")")[0] if before.endswith("(") else listed)


def _list_at(text: str, start: int) -> str:
    """A list goes on through the sentences that only name more courses."""
    first, *rest = _SENTENCE_END.split(text[start : start + _MAX_CLAUSE].lstrip())
    return "; ".join([first, *takewhile(_MORE_COURSES.fullmatch, rest)])


def _sentence_at(text: str, start: int) -> str:
    return _SENTENCE_END.split(text[start : start + _MAX_CLAUSE].lstrip(), maxsplit=1)[0]


def _listed(text: str) -> Iterator[Statement]:
    for at, part in enumerate(_LIST_TURN.split(_BARRED.sub("", _PURPOSE.sub("", text)))):
        # A denial at the start is of the whole list, and any other only of its own item.
        if _DENIAL.match(part.strip()):
            if not at:
                yield _NOTHING
            part = part.partition(";")[2]
        if part.strip():
            yield Statement(_DENIED.sub("", part), Form.LIST)


def _hinted_sentences(text: str, lowered: str) -> list[str]:
    starts = set()
    for hint in _HINTS:
        at = lowered.find(hint)
        while at >= 0:
            low = max(0, at - _MAX_CLAUSE)
            start = max(low - 1, lowered.rfind(". ", low, at), lowered.rfind("\n", low, at)) + 1
            starts.add(max((end.end() for end in _TIGHT_END.finditer(text, start, at + 2)), default=start))
            at = lowered.find(hint, at + 1)
    return [_sentence_at(text, start) for start in sorted(starts)]
