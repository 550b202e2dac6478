"""Finds the courses that a prerequisite names: by id anywhere, and by code or title within one provider."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from search_core.analysis import code_key, fold, name_key, singular, words, words_with_starts
from search_core.course import Course, shared_id, whole_id
from search_core.names import NameFinder
from search_core.offering import providers

_SECTION = re.compile(r"^(\S+[ -]\S+|[A-Za-z]+\d\S*)[ -]\d{1,3}$")
_DEPARTMENT = re.compile(r"\D+?(?= ?\d| \S+$)")
_NUMBER = (
    r"\d{1,5}[A-Za-z]{0,2}(?:\.\d+(?=\w))?\b(?![.,]\d|%|-level|[ -](?:hours?|credits?|years?|levels?|semesters?)\b)"
)
_CODE = re.compile(
    rf"\b(?:(?P<first>[A-Z][a-z]+) (?=[A-Z][a-z]+ ))?(?P<name>[A-Za-z]{{2,}}(?:-[A-Z][A-Za-z]+)?)"
    rf"(?:[ -]?(?P<number>{_NUMBER})| (?P<letters>[A-Z][A-Za-z]?)\b)|^(?P<bare>{_NUMBER})"
)
#: A further number in the same department, as in "MATH 220 or 221".
_NEXT = re.compile(rf"(?:,? (?:and/or|and|or|&|et|ou) |, ?| ?/ ?| \()({_NUMBER})")
_PARTS = re.compile(r" \(([A-Z]) and ([A-Z])\)")
#: A title with more capitals after or before it is only part of another.
_RUNS_ON = re.compile(r":? (?!(?:AND|OR|Course|Speciali[sz]ation)\b)[A-Z]|-\w")
_RUNS_IN = re.compile(r"\w ([A-Z]\w*):? $|\w-$")
#: Before and after a short title, these show that it is one.
_ANNOUNCED = re.compile(r"[Cc]omplet|\bcourses\b")
_MARKED = re.compile(r"[,.]?[\"”]| course\b")
_LINKS = ("a", "an", "and", "for", "in", "of", "on", "the", "to", "with")
_CAPITALISED = r"[A-Z][\w'’+#-]*"
_TITLE = rf"{_CAPITALISED}(?::? (?:(?:{'|'.join(_LINKS)}|&) ){{0,2}}(?!Course\b){_CAPITALISED}| \d\b)+"
#: Capitalised words are a course's title if they are said to be completed, or are called a course.
_CALLED_A_COURSE = re.compile(
    rf"(?:\b(?:[Cc]omplet(?:ed|ion of)|taken|(?<!his )[Cc]ourse(?: \d:)?) (?:the )?[\"“\ufffd]?"
    rf"|\b(?={_TITLE}[\"”]? [Cc]ourse\b))(?!Course|The\b)({_TITLE})"
)


class Reference(NamedTuple):
    label: str
    #: The runs of the course. A code that the provider's catalogue lacks has none.
    rows: tuple[int, ...]
    #: Tells one such code from another.
    key: tuple[str, ...] = ()


class _Provider:
    def __init__(self, courses: Sequence[Course], rows: list[int]) -> None:
        self.codes: dict[str, list[int]] = defaultdict(list)
        self.titles: dict[str, list[int]] = defaultdict(list)
        #: By `_loose_key` of a title, of its main part and of its subtitle.
        self.short_titles: dict[str, list[int]] = defaultdict(list)
        self.departments: set[str] = set()
        for row in rows:
            course = courses[row]
            self.titles[" ".join(map(fold, words(course.title)))].append(row)
            for key in set(map(_loose_key, [course.title, *course.title.split(":")])):
                self.short_titles[key].append(row)
            if course.code:
                for key in {code_key(course.code), code_key(_SECTION.sub(r"\1", course.code))}:
                    self.codes[key].append(row)
                self.departments.add(_department(course))
        self.departments.discard("")
        self.finder = NameFinder(self.titles)


class References:
    def __init__(self, courses: Sequence[Course], names: Container[str]) -> None:
        """`names` are those of subjects, by `name_key`."""
        self._courses, self._names = courses, names
        self._ids: dict[str, list[int]] = defaultdict(list)
        self._offered: dict[str, list[int]] = defaultdict(list)
        self._providers: dict[tuple[str, ...], _Provider] = {}
        sharing = Counter(shared_id(course.id) for course in courses)
        for row, course in enumerate(courses):
            ids = (course.id, shared) if sharing[shared := shared_id(course.id)] > 1 else (course.id,)
            for key in set(map(whole_id, ids)):
                self._ids[key].append(row)
            for provider in providers(course) or ("",):
                self._offered[provider].append(row)

    def by_id(self, text: str, row: int) -> Reference | None:
        """A code of any shape counts too. Of courses that share an id, those of the same provider come first."""
        rows = self._ids.get(whole_id(text)) or self._provider(row).codes.get(code_key(text), [])
        rows = [other for other in rows if other != row]
        own = providers(self._courses[row])
        rows = [other for other in rows if providers(self._courses[other]) == own] or rows
        return Reference(text, tuple(rows)) if rows else None

    def whole(self, text: str, row: int) -> Reference | None:
        """The course whose id, code or title is all of the text."""
        rows = self._provider(row).titles.get(" ".join(map(fold, words(text))), [])
        return self.by_id(text, row) or (Reference(text, tuple(rows)) if text and rows and row not in rows else None)

    def within(self, text: str, row: int) -> list[tuple[int, int, Reference]]:
        """The start, end and course of each title and code in the text, in order. One may be the course itself."""
        found: list[tuple[int, int, Reference]] = []
        for one in sorted([*self._titles(text, row), *self._codes(text, row)], key=lambda one: (one[0], -one[1])):
            if not found or one[0] >= found[-1][1]:
                found.append(one)
        loose = [one for one in self._loose_titles(text, row) if all(one[1] <= a or b <= one[0] for a, b, _ in found)]
        return sorted(found + loose, key=lambda one: one[0])

    def is_department(self, text: str, row: int) -> bool:
        return text.isupper() and code_key(text) in self._provider(row).departments

    def _provider(self, row: int) -> _Provider:
        own = providers(self._courses[row]) or ("",)
        if own not in self._providers:
            rows = sorted({other for provider in own for other in self._offered[provider]})
            self._providers[own] = _Provider(self._courses, rows)
        return self._providers[own]

    def _titles(self, text: str, row: int) -> Iterator[tuple[int, int, Reference]]:
        """Among other words a title has capitals and several words, and is not simply the name of a subject."""
        provider, typed = self._provider(row), list(words_with_starts(text))
        for low, high, title in provider.finder.find([fold(word) for word, _ in typed]):
            start, end = typed[low][1], typed[high - 1][1] + len(typed[high - 1][0])
            end += text.count("(", start, end) > text.count(")", start, end) and text[end : end + 1] == ")"
            label, lead = text[start:end], _RUNS_IN.search(text, max(0, start - 30), start)
            is_marked = high - low > 2 or _MARKED.match(text, end) or _ANNOUNCED.search(text, 0, start)
            if (
                high - low > 1
                and not label[1:].islower()
                and (is_marked or name_key(label) not in self._names)
                and not _RUNS_ON.match(text, end)
                and (not lead or lead[1] in " ".join(providers(self._courses[row])).split())
            ):
                yield start, end, Reference(label, tuple(provider.titles[title]))

    def _loose_titles(self, text: str, row: int) -> Iterator[tuple[int, int, Reference]]:
        """A course that the catalogue lacks is kept whole, or the words of its title would pass for subjects."""
        provider = self._provider(row)
        for called in _CALLED_A_COURSE.finditer(text):
            label, key = called[1], _loose_key(called[1])
            rows = provider.short_titles.get(key, [])
            is_subject = all(name_key(part) in self._names for part in label.split(" and "))
            if len({self._courses[other].title for other in rows}) == 1 and row not in rows:
                yield *called.span(1), Reference(label, tuple(rows))
            # A provider with codes cites its courses by them, and keeps capitals for its degrees and rules.
            elif len(key.split()) > 2 and not is_subject and not provider.departments:
                yield *called.span(1), Reference(label, (), (*providers(self._courses[row]), key))

    def _codes(self, text: str, row: int) -> Iterator[tuple[int, int, Reference]]:
        codes, own, at = self._provider(row).codes, _department(self._courses[row]), 0
        while code := _CODE.search(text, at):
            number, at = code["number"] or code["letters"] or code["bare"], code.end()
            start, department = self._written_department(code, number, row)
            if department:
                name, label = text[start : code.end("name")], text[start:at]
            elif not code["letters"] and code["name"] in (None, "of", "or") and own + code_key(number) in codes:
                department, name, start = own, own.upper(), at - len(number)
                label = f"{name} {number}"
            else:
                at = max(code.end("name"), code.end("bare"))
                continue
            if parts := _PARTS.match(text, at):
                yield start, at, self._coded(label + parts[1], department + code_key(number + parts[1]), row)
                start, label, number, at = at + 1, label + parts[2], number + parts[2], parts.end()
            yield start, at, self._coded(label, department + code_key(number), row)
            while (more := _NEXT.match(text, at)) and (len(more[1]) >= len(number) - 1):
                at = more.end()
                yield more.start(1), at, self._coded(f"{name} {more[1]}", department + code_key(more[1]), row)

    def _written_department(self, code: re.Match[str], number: str, row: int) -> tuple[int, str]:
        """Where the department of a code starts, and its key. "Economics 10" and "Ec 10" may both be ECON 10."""
        if code["bare"]:
            return 0, ""
        provider, own = self._provider(row), _department(self._courses[row])
        name, start, number = code["name"], code.start("name"), code_key(number)
        key = code_key(name)
        if key + number in provider.codes or (key in provider.departments and code["number"] and not name.islower()):
            return start, key
        spellings = [(code.start(), code_key(code["first"]) + key), (start, key)] if code["first"] else [(start, key)]
        # Capitals are a department's own abbreviation, so they stand for no other department but the course's.
        others = [] if name.isupper() else sorted(provider.departments)
        for at, spelt in spellings if name[0].isupper() and key not in provider.departments else []:
            for department in filter(None, [own, *others]):
                is_listed = department + number in provider.codes and (department == own or len(number) > 1)
                if is_listed and (_abbreviates(department, spelt) or _abbreviates(spelt, department)):
                    return at, department
        if not code["number"] or len(number) < 2:
            return start, ""
        if name.isupper():
            # "ISO 9001" and "COP26" are subjects.
            is_subject = not own and (len(number) < 3 or name_key(f"{name} {number}") in self._names)
            return start, "" if is_subject else key
        for at, spelt in spellings if name[0].isupper() else []:
            for department in [own, *others]:
                if len(department) > 3 and (
                    spelt.startswith(department) or (department == own and _abbreviates(own, spelt))
                ):
                    return at, department
        return start, ""

    def _coded(self, label: str, key: str, row: int) -> Reference:
        return Reference(label, tuple(self._provider(row).codes.get(key, ())), (*providers(self._courses[row]), key))


def _loose_key(title: str) -> str:
    """Those who cite a title change its small words and plurals, and shorten "Introduction"."""
    keys = (singular(fold(word)) for word in words(title))
    return " ".join("intro" if key == "introduction" else key for key in keys if key not in _LINKS)


def _department(course: Course) -> str:
    found = _DEPARTMENT.match(_SECTION.sub(r"\1", course.code))
    return code_key(found[0]) if found else ""


def _abbreviates(short: str, long: str) -> bool:
    letters = iter(long)
    return short[0] == long[0] and all(letter in letters for letter in short)
