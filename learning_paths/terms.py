"""The terms of a catalogue, each with its variants merged, and the terms that a stated prerequisite names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from learning_paths.stated import Form, Statement
from search_core.analysis import STOP_WORDS, code_key, fold, name_key, singular, words, words_and_breaks
from search_core.corpus import LARGE
from search_core.course import Course, shared_id, whole_id
from search_core.knowledge.entity import Entity
from search_core.names import NameFinder, name_keys

#: Any one of these terms meets the need.
Need = tuple[int, ...]

#: A prerequisite that the catalogue has no term for becomes one only if it is short enough to be a name.
_MAX_NEW_WORDS = 3
#: A longer piece between commas is talk, and no name of a prerequisite.
_MAX_PART_WORDS = 10
#: Words that surround the name of a prerequisite and are no part of it.
_FILLER = frozenset(
    """a an the some any at least little good solid strong sound basic basics elementary introductory
    intermediate advanced working prior previous general knowledge experience familiarity familiar
    comfortable background understanding grounding proficiency skill course concept fundamental level
    equivalent similar completion completed credit concurrent registration especially particularly
    including preferably ideally such as like both either e g i etc also plus of in with you know have
    that are how to use using one two three year semester high school college undergraduate graduate
    able ability learn recommended required optional helpful related topic
    more before beyond taking first complete specialization specialisation objective material content module lesson
    class""".split()  # noqa: SIM905
)
#: A clause with one of these is about who may enrol, and not about what they know.
_RULES = re.compile(
    r"\b(?:consent|permission|approv|standing|restrict|enroll|admission|admitted|major|hours|instructor|student|senior|junior"
    r"|sophomore|placement|departm|status|only|phase|curricul|acceptance|program\b|orientation|practicum|campus|year\b"
    r"|gpa|grade|classm[ae]n|requirement|score"
    r"|computer\b(?! \w)|internet (?:access|conn)|desire|willing|interest)",
    re.IGNORECASE,
)
_CODE = re.compile(r"\b[A-Z]{2,8}[ -]?\d{2,4}[A-Z]?\b")
_PARTS = re.compile(r"(,? \bor\b|/(?=[A-Z]))|[,;|()\n•&]|(?<!\w-)\band\b|(?:^|\s)[-*]\s")


class Terms:
    def __init__(self, courses: Sequence[Course], keywords: Iterable[str], entities: Iterable[Entity]) -> None:
        self.labels: list[str] = []
        #: By `name_key`. An abbreviation that is also a word is in capitals.
        self.names: dict[str, int] = {}
        #: Terms that stand for a course of the catalogue, which only its runs explain.
        self.courses: dict[int, list[int]] = {}
        #: Rows and terms of the stated needs that were found among other words, and so may be no subject at all.
        self.in_passing: set[tuple[int, int]] = set()
        self._catalogue = courses
        self._add_entities(list(entities))
        tags = Counter(skill for course in courses for skill in course.skills)
        least, empty = 3 if len(courses) >= LARGE else 1, _FILLER | STOP_WORDS
        for text in (*keywords, *(skill for skill, count in tags.items() if count >= least)):
            own = name_key(text).split()
            # "knowledge of C#" would hide "C#".
            if (
                _has_letters(text)
                and own[:1] != ["learn"]
                and not empty.issuperset(own)
                and not (empty.issuperset(own[:2]) and STOP_WORDS.intersection(own[1:2]))
            ):
                self._add(text)
        self._finder = NameFinder(self.names)
        self._rows: dict[str, list[int]] = defaultdict(list)
        sharing = Counter(shared_id(course.id) for course in courses)
        for row, course in enumerate(courses):
            ids = (course.id, shared) if sharing[shared := shared_id(course.id)] > 1 else (course.id,)
            for key in {
                *(f"id:{whole_id(one)}" for one in ids),
                f"code:{code_key(course.code)}",
                f"title:{fold(course.title)}",
            }:
                self._rows[key].append(row)
        self._numbers: dict[tuple[int, ...], int] = {}

    def needs(self, statement: Statement, row: int) -> list[Need]:
        """A prerequisite that is no term yet becomes one, so that it can be listed even if nothing explains it."""
        text = statement.text.strip(" .")
        if statement.form is Form.HINT:
            own = f" {name_key(' , '.join((self._catalogue[row].title, *self._catalogue[row].skills)))} "
            terms = [term for _, _, term in self._known(words_and_breaks(text))]
            terms = [term for term in terms if f" {name_key(self.labels[term])} " not in own]
            self.in_passing.update((row, term) for term in terms)
            return list(zip(terms))
        if named := self._course(text, row, "id", "code", "title"):
            return [named]
        found: list[Need] = []
        pieces = _PARTS.split(text)
        alternative, is_choice = False, re.search(r"\b(?:one|any|either) of\b", text, re.IGNORECASE)
        for at, part in enumerate(pieces[::2]):
            alternative |= at > 0 and pieces[2 * at - 1] is not None
            terms = list(self._read(part.strip(), row, statement.form is Form.LIST))
            if terms and alternative and found:
                found[-1] += (terms.pop(0),)
                if is_choice:
                    found = [tuple(term for need in found for term in need)]
            found += [(term,) for term in terms]
            alternative &= not part.strip()
        return found

    def _read(self, part: str, row: int, is_list: bool) -> Iterator[int]:
        if named := self._course(part, row, "id", "code"):
            yield from named
        elif codes := _CODE.findall(part):
            for code in codes:
                yield from self._course(code, row, "code") or [self._add(code)]
        elif not _RULES.search(part) and len(part.split()) <= _MAX_PART_WORDS:
            whole = name_key(part) not in self.names and " " in part and self._course(part, row, "title")
            yield from whole or self._named_in(part, row, is_list)

    def _named_in(self, part: str, row: int, is_list: bool) -> Iterator[int]:
        typed = words_and_breaks(part)
        keys = list(map(singular, typed))
        telling = [
            at for at, key in enumerate(keys) if _has_letters(key) and key not in _FILLER and key not in STOP_WORDS
        ]
        known = self._known(typed)
        if telling and telling[-1] - telling[0] + 1 == len(telling) <= _MAX_NEW_WORDS:
            start, end = telling[0], telling[-1] + 1
            # "quantum mechanics" is not "mechanics", but "writing functions" is "functions".
            is_covered = any(low <= start + keys[start].endswith("ing") and high >= end for low, high, _ in known)
            if not is_covered and (is_list or not known) and " ".join(typed[start:end]) in part:
                return iter([self._add(" ".join(typed[start:end]))])
            if is_covered and (is_list or end - start > 1):
                return iter([known[-1][2]])
            known = known[-1:] if is_covered else known
        self.in_passing.update((row, term) for _, _, term in known)
        return (term for _, _, term in known)

    def _known(self, typed: list[str]) -> list[tuple[int, int, int]]:
        """The start, end and term of each name in the words, the longest winning an overlap."""
        keys = name_keys(typed, self.names)
        known: list[tuple[int, int, int]] = []
        for start, end, name in self._finder.find(keys):
            if not known or start >= known[-1][1]:
                known.append((start, end, self.names[name]))
        return known

    def split_lists(self) -> None:
        """A keyword such as "derivatives and integrals" would hide the two terms that it joins."""
        joined = [name for name in self.names if " and " in name]
        for name in joined:
            if all(part in self.names for part in name.split(" and ")):
                del self.names[name]

    def _course(self, text: str, row: int, *ways: str) -> Need:
        """The term of the course that the text names. Of several, those of the same provider count."""
        keys = {"id": whole_id(text), "code": code_key(text), "title": fold(text)}
        rows = next(filter(None, (keys[way] and self._rows.get(f"{way}:{keys[way]}") for way in ways)), None) or []
        rows = [other for other in rows if other != row]
        rows = [other for other in rows if self._catalogue[other].org == self._catalogue[row].org] or rows
        if not rows:
            return ()
        if (number := self._numbers.setdefault(tuple(rows), len(self.labels))) == len(self.labels):
            self.labels.append(text)
            self.courses[number] = rows
        return (number,)

    def _add(self, label: str) -> int:
        if (number := self.names.setdefault(name_key(label), len(self.labels))) == len(self.labels):
            self.labels.append(label)
        return number

    def _add_entities(self, entities: list[Entity]) -> None:
        """An alias joins its entity's term, unless it is the name or the alias of another."""
        entities = [entity for entity in entities if _has_letters(entity.name)]
        numbers = [self._add(entity.name) for entity in entities]
        meanings: dict[str, set[int]] = defaultdict(set)
        for entity, number in zip(entities, numbers, strict=True):
            for alias in entity.aliases:
                meanings[alias if alias.isupper() and words(alias) == [alias] else name_key(alias)].add(number)
        self.names |= {key: own.pop() for key, own in meanings.items() if len(own) == 1 and key not in self.names}


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
