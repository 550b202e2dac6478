"""Finds an instructor in a query: by full name in either order, by initials and surname, or by surname alone."""

import copy
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from search_core.analysis import fold
from search_core.ragged import extended

_TOKEN = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_JOINERS = re.compile(r"['-]")
_HONOURS = frozenset("dr prof professor mr mrs ms jr sr ii iii phd md mba msc pmp cpa cfa".split())  # noqa: SIM905
#: Words beside the surname. Longer names are rare, and their last words still find them.
_MAX_GIVEN = 5
#: As in "EH Thornby".
_MAX_JOINED_INITIALS = 3


@dataclass(frozen=True)
class PersonName:
    #: The spellings of the name in the catalogue.
    labels: tuple[str, ...]
    #: False for a surname alone.
    is_full: bool


class People:
    def __init__(self, named: Collection[tuple[str, str]]) -> None:
        """Each is a field and a label, and those of `instructors` count."""
        #: Each label, with its other names in order.
        self._by_surname: dict[str, list[tuple[str, list[str]]]] = {}
        self._shown = named
        self._add(named)

    def having(self, named: Collection[tuple[str, str]]) -> "People":
        """It knows these too, for when they are among the shown."""
        other = copy.copy(self)
        other._add(named)
        return other

    def among(self, shown: Collection[tuple[str, str]]) -> "People":
        """As if it had been made from only these, which it knows."""
        other = copy.copy(self)
        other._shown = shown
        return other

    def _add(self, named: Collection[tuple[str, str]]) -> None:
        new = defaultdict(list)
        for label in (label for field, label in named if field == "instructors"):
            for surname, given in _readings(label):
                if (label, given) not in self._by_surname.get(surname, ()):
                    new[surname].append((label, given))
        if new:
            self._by_surname = extended(self._by_surname, new)

    def find(self, text: str) -> Iterator[tuple[int, int, PersonName]]:
        """The span of each name in the text, the longest first."""
        tokens = list(_TOKEN.finditer(text))
        keys, found = [_key(token[0]) for token in tokens], []
        for at, key in enumerate(keys):
            bearers = self._by_surname.get(key)
            if not (bearers := bearers and [one for one in bearers if ("instructors", one[0]) in self._shown]):
                continue
            found.append((at, at + 1, PersonName(tuple(dict.fromkeys(label for label, _ in bearers)), False)))
            before = [(start, at + 1, tokens[start:at]) for start in range(max(at - _MAX_GIVEN, 0), at)]
            after = [(at, end + 1, tokens[at + 1 : end + 1]) for end in range(at + 1, min(at + 3, len(tokens)))]
            for start, end, others in (*before, *after):
                is_whole_text = end - start == len(tokens)
                if labels := _best_bearers([token[0] for token in others], bearers, is_whole_text):
                    found.append((start, end, PersonName(labels, True)))
        for start, end, name in sorted(found, key=lambda one: one[0] - one[1]):
            yield tokens[start].start(), tokens[end - 1].end(), name


def _key(word: str) -> str:
    return _JOINERS.sub("", fold(word))


def _readings(label: str) -> Iterator[tuple[str, list[str]]]:
    """Each word that may be the surname, with the other names. After a comma come given names, or degrees."""
    family, _, rest = label.partition(",")
    words, later = ([word for word in _TOKEN.findall(part) if _key(word) not in _HONOURS] for part in (family, rest))
    if not words:
        return
    given = [*map(_key, later), *map(_key, words[:-1])]
    if later and len(words) > 1:
        yield _key(words[-1]), [_key(word) for word in words[:-1]]
    *first_halves, last_half = words[-1].split("-")
    yield _key(words[-1]), given
    if first_halves:
        yield _key(last_half), [*given, *map(_key, first_halves)]


def _best_bearers(typed: list[str], bearers: Sequence[tuple[str, list[str]]], is_whole_text: bool) -> tuple[str, ...]:
    """Those whose names are typed in full, or failing that, those whom initials fit."""
    names = [_key(word) for word in typed]
    # In "be a cook", "a" is no initial.
    if not is_whole_text and len(typed[0]) == 1 and typed[0].islower():
        return ()
    spelt_out = [label for label, given in bearers if given[:1] == names[:1] and _fit(names, given)]
    if spelt_out:
        return tuple(dict.fromkeys(spelt_out))
    if len(typed) == 1 and len(typed[0]) <= _MAX_JOINED_INITIALS and (typed[0].isupper() or is_whole_text):
        by_initials = [label for label, given in bearers if _fit(list(names[0]), given)]
        if by_initials:
            return tuple(dict.fromkeys(by_initials))
    # Any word has an initial, so "John Smith" is taken for "Smith, J" only where it is written as a name.
    if len(names[0]) == 1 or all(word.istitle() for word in typed):
        return tuple(dict.fromkeys(label for label, given in bearers if _fit(names, given)))
    return ()


def _fit(typed: list[str], given: list[str]) -> bool:
    """The first names agree, and the other typed ones follow in order. Either side may lack a middle initial."""
    if not given or not _agree(typed[0], given[0]):
        return False
    later = iter(given[1:])
    is_bare = len(given) == 1 and len(given[0]) > 1
    return all((is_bare and len(name) == 1) or any(_agree(name, other) for other in later) for name in typed[1:])


def _agree(one: str, other: str) -> bool:
    return one == other or (min(len(one), len(other)) == 1 and one[0] == other[0])
