"""The terms of edited courses. A few thousand courses are searched quickest in plain dictionaries."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from search_core.coverage import Places, TermPlaces
from search_core.edits.edit import Prepared

Key = TypeVar("Key")
#: For each key, a number for each row that has it.
Postings = dict[Key, dict[int, int]]


@dataclass(frozen=True)
class EditedTerms:
    """Searches share it, so a change makes another, which copies only the postings that it touches."""

    prepared: dict[int, Prepared] = field(default_factory=dict)
    #: By the engine's field, how often each course has each term there, and how many terms it has there in all.
    counts: dict[str, Postings[str]] = field(default_factory=dict)
    lengths: Postings[str] = field(default_factory=dict)
    places: Postings[str] = field(default_factory=dict)

    def changed(self, prepared: Mapping[int, Prepared]) -> "EditedTerms":
        old = {row: self.prepared[row] for row in prepared if row in self.prepared}

        def counted(courses: Mapping[int, Prepared], name: str) -> dict[int, Mapping[str, int]]:
            return {row: Counter(one.document.get(name, "").split()) for row, one in courses.items()}

        def lengths(courses: Mapping[int, Prepared]) -> dict[int, Mapping[str, int]]:
            return {
                row: {name: len(terms.split()) for name, terms in one.document.items()} for row, one in courses.items()
            }

        def places(courses: Mapping[int, Prepared]) -> dict[int, Mapping[str, int]]:
            return {row: one.places for row, one in courses.items()}

        names = {name for one in prepared.values() for name in one.document} | self.counts.keys()
        return EditedTerms(
            self.prepared | dict(prepared),
            {name: _changed(self.counts.get(name, {}), counted(old, name), counted(prepared, name)) for name in names},
            _changed(self.lengths, lengths(old), lengths(prepared)),
            _changed(self.places, places(old), places(prepared)),
        )

    def having(self, name: str, terms: tuple[str, ...]) -> dict[int, int]:
        """How often each course has these terms in a row, in one of the engine's fields."""
        first, *others = (self.counts.get(name, {}).get(term, {}) for term in terms)
        if not others:
            return first
        phrase, rows = f" {' '.join(terms)} ", set(first).intersection(*others)
        return {row: count for row in rows if (count := f" {self.prepared[row].document[name]} ".count(phrase))}


def _changed(
    postings: Postings[Key], old: Mapping[int, Mapping[Key, int]], new: Mapping[int, Mapping[Key, int]]
) -> Postings[Key]:
    added: Postings[Key] = defaultdict(dict)
    for row, numbers in new.items():
        for key, number in numbers.items():
            added[key][row] = number
    postings = postings | {key: postings.get(key, {}) | own for key, own in added.items()}
    for key in {key for row, numbers in old.items() for key in numbers.keys() - new[row].keys()}:
        postings[key] = {row: number for row, number in postings[key].items() if row not in new or key in new[row]}
    return postings


@dataclass(frozen=True, eq=False, kw_only=True)
class EditedPlaces(TermPlaces):
    own: Postings[str]
    #: Whether each course is in the catalogue, and whether it is there as it was stored.
    is_present: NDArray[np.bool_]
    is_as_stored: NDArray[np.bool_]

    def find(self, term: str, rows: NDArray[np.int32], visible: NDArray[np.bool_] | None) -> tuple[Places, int]:
        stored = self.is_as_stored if visible is None else self.is_as_stored & visible
        places, count = super().find(term, rows, stored)
        places *= self.is_as_stored.take(rows)
        if own := self.own.get(term):
            having, everyone = np.fromiter(own, np.int64, len(own)), np.zeros(len(stored), np.uint8)
            everyone[having] = np.fromiter(own.values(), np.uint8, len(own))
            places += everyone.take(rows)
            count += int((self.is_present if visible is None else visible).take(having).sum())
        return places, count
