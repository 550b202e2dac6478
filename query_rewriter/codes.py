"""Finds course codes in a query, with or without their letters and sections, and families such as CS 43XX."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import msgspec

from search_core.analysis import STOP_WORDS, code_key, fold, words
from search_core.ragged import extended

_CROSS_LISTED = re.compile(r"[/,;|]| & ")
#: The letter of "COGSCI C100" belongs to the suffix, as it would in "COGSCI 100C".
_CODE = re.compile(r"(?P<department>\D*?)(?:(?<=\w )(?P<letter>[a-z]))?(?P<number>\d+(?:\.\d+)?)(?P<suffix>.*)", re.S)
_IN_TEXT = re.compile(
    r"(?<![\w.])((?:[^\W\d]+[ -]){0,2}[^\W\d]+[ -]?(?=\d)|(?=\d+\.\d))(\d+(?:\.\d+)?)([^\W\d]{0,3})\b"
)
_WILDCARD = re.compile(r"x+|\*|level")
#: A shorter number alone is a part of a title, and after a whole word it is too, as in "physics 2".
_TELLING_DIGITS = 3
#: Letters that a department and a longer or shorter spelling of it must share.
_SHARED_LETTERS = 3
#: After a longer word, one digit is a part of a series: "CS 4" starts a code, and "physics 1" does not.
_MAX_ABBREVIATION = 4
#: As in "COMP SCI 101 A".
_MAX_CODE_WORDS = 4


class _Code(NamedTuple):
    department: str
    number: str
    suffix: str
    #: Its key in `Columns.codes`.
    key: str = ""


class NamedCodes(msgspec.Struct, frozen=True):
    """Keys in `Columns.codes`."""

    exact: tuple[str, ...] = ()
    #: The codes that go on from what was typed.
    longer: tuple[str, ...] = ()


class Codes:
    def __init__(self, written: Iterable[str]) -> None:
        self._keys = set[str]()
        self._by_number: dict[str, list[_Code]] = {}
        self._by_department: dict[str, list[_Code]] = {}
        self._add(written)

    def having(self, written: Collection[str]) -> "Codes":
        """With these too."""
        if not (new := {text for text in written if code_key(text) not in self._keys}):
            return self
        other = copy.copy(self)
        other._add(new)
        return other

    def _add(self, written: Iterable[str]) -> None:
        """It changes none of the earlier tables, which may be in use."""
        keys, by_number, by_department = set(), defaultdict(list), defaultdict(list)
        for text in written:
            keys.add(key := code_key(text))
            for code in _listed_in(text):
                by_number[code.number].append(code._replace(key=key))
                by_department[code.department].append(code._replace(key=key))
        self._keys = self._keys | keys
        self._by_number = extended(self._by_number, by_number)
        self._by_department = extended(self._by_department, by_department)

    def find(self, text: str, is_visible: Callable[[str], bool]) -> NamedCodes:
        """A bare number, a family and another spelling of a department count only as the whole text."""
        for found in self._readings(fold(text).strip()):
            exact, longer = (tuple(filter(is_visible, dict.fromkeys(keys))) for keys in found)
            if exact or longer:
                return NamedCodes(exact, tuple(key for key in longer if key not in exact))
        return NamedCodes()

    def _readings(self, text: str) -> Iterator[tuple[list[str], list[str]]]:
        """The exact and the longer codes, by one reading after another, the strictest first."""
        whole = _parsed(text)
        if whole:
            yield self._as_typed([whole], ["".join(words(text))] if "".join(words(text)) in self._keys else [])
        yield self._as_typed(list(_inside(text)), self._spelt_out(text))
        if whole is None or not STOP_WORDS.isdisjoint(words(text)[1:-1]):  # as in "history of 1900"
            return
        is_family = bool(_WILDCARD.fullmatch(whole.suffix)) or text.endswith("*")
        others = [
            code
            for code in self._by_number.get(whole.number, ())
            if code.suffix.startswith(whole.suffix)
            and not is_family
            and _may_mean(whole.department, len(whole.number), code.department)
        ]
        yield [code.key for code in others if code.suffix == whole.suffix], [code.key for code in others]
        is_series = len(whole.number) == 1 and len(whole.department) > _MAX_ABBREVIATION
        if whole.department and (is_family or not (whole.suffix or is_series)):
            start = whole.number.rstrip("0") if whole.suffix == "level" else whole.number
            digits = len(whole.number) + whole.suffix.count("x")
            meant = [whole.department]
            if is_family and whole.department not in self._by_department:
                meant = [one for one in self._by_department if _may_mean(whole.department, digits, one)]
            family = [code for one in meant for code in self._by_department.get(one, ())]
            family = [code for code in family if code.number.startswith(start)]
            yield [], [code.key for code in family if not whole.suffix or len(code.number) == digits]

    def _as_typed(self, readings: list[_Code], exact: list[str]) -> tuple[list[str], list[str]]:
        longer = []
        for typed in readings:
            same = [code for code in self._by_number.get(typed.number, ()) if code.department == typed.department]
            if typed.department or "." in typed.number:
                exact += [code.key for code in same if code.suffix == typed.suffix]
                longer += [code.key for code in same if code.suffix.startswith(typed.suffix)]
        return exact, longer

    def _spelt_out(self, text: str) -> list[str]:
        """Whole codes of any shape, however spaced."""
        typed = words(text)
        spans = ("".join(typed[at : at + n]) for at in range(len(typed)) for n in range(1, _MAX_CODE_WORDS + 1))
        keys = ["".join(typed), *(key for key in spans if not key.isalpha() and not key.isdigit())]
        found = [key for key in dict.fromkeys(keys) if key in self._keys]
        return [key for key in found if not any(other != key and key in other for other in found)]


def _may_mean(typed: str, digits: int, department: str) -> bool:
    """As "cs" may mean COMPSCI, "info" LINFO and "psychology" PSYC, before a number of so many digits."""
    is_telling = digits >= _TELLING_DIGITS
    if not typed:
        return is_telling
    if min(len(typed), len(department)) >= _SHARED_LETTERS and (
        department.startswith(typed) or (is_telling and (typed.startswith(department) or department.endswith(typed)))
    ):
        return True
    letters = iter(department)
    is_abbreviation = 1 < len(typed) <= _SHARED_LETTERS and digits > 1
    return is_abbreviation and typed[0] == department[:1] and all(letter in letters for letter in typed)


def _parsed(text: str) -> _Code | None:
    if not (found := _CODE.fullmatch(text)):
        return None
    suffix = (found["letter"] or "") + "".join(filter(str.isalnum, found["suffix"]))
    return _Code("".join(filter(str.isalpha, found["department"])), found["number"].lstrip("0") or "0", suffix)


def _listed_in(text: str) -> Iterator[_Code]:
    """In "CS/INFO 3300" and "CS 3300/5300", a part takes what it lacks from its neighbour."""
    department, waiting = "", list[str]()
    for part in _CROSS_LISTED.split(fold(text)):
        if code := _parsed(part.strip()):
            department = code.department or department
            yield from (code._replace(department=one) for one in (*waiting, department))
            waiting = []
        elif name := "".join(filter(str.isalpha, part)):
            waiting.append(name)


def _inside(text: str) -> Iterator[_Code]:
    """Each number in the text, with the last one, two or three words before it as its department."""
    for before, number, suffix in _IN_TEXT.findall(text):
        parts = re.findall(r"[^\W\d]+", before)
        for start in range(len(parts) or 1):
            yield _Code("".join(parts[start:]), number.lstrip("0") or "0", suffix)
