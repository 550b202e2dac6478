"""The names in the part of a catalogue that a request may see. Each table is made when a query first needs it."""

from collections.abc import Collection
from functools import cached_property

import msgspec
import numpy as np

from query_rewriter.codes import Codes, NamedCodes
from query_rewriter.people import People
from query_rewriter.providers import FIELDS, Providers
from query_rewriter.titles import NamedTitles, find_titles, rows_by_initials
from search_core.analysis import code_key, fold, words
from search_core.course import course_zones
from search_core.filters import Filter
from search_core.view import CatalogueView

#: A word that more courses use than this is searched as a word, and not as the initials of a title.
_RARE_WORD = 3


class _Coded(msgspec.Struct):
    code: str = ""


class Directory:
    def __init__(self, view: CatalogueView, unsearched: Collection[str] = ()) -> None:
        """No name is looked up in the fields that the settings leave `unsearched`."""
        self.view = view
        self.unsearched = unsearched
        self._own_uses: dict[tuple[str, str], int] = {}
        self._columns = view.bundle.columns

    def warm(self) -> None:
        _ = self.providers, self.people, self._codes, self._initials

    def restricted(self, view: CatalogueView) -> "Directory":
        """For a view of fewer courses. It reads no name again."""
        other = Directory(view, self.unsearched)
        counts, other._codes, other._initials = other.counts, self._codes, self._initials
        other.providers = self.providers.among(counts)
        other.people = self.people.among(lambda label: ("instructors", label) in counts)
        return other

    @cached_property
    def providers(self) -> Providers:
        return Providers({key: count for key, count in self.counts.items() if key[0] in FIELDS})

    @cached_property
    def people(self) -> People:
        return People(label for field, label in self.counts if field == "instructors")

    @cached_property
    def counts(self) -> dict[tuple[str, str], int]:
        """How many visible courses have each provider, platform and instructor, by (field, label)."""
        columns = self._columns
        carried = np.bincount(columns.labels_of(np.flatnonzero(self.view.visible))[0], minlength=columns.label_count)
        return {
            (field, columns.labels[field][at]): carried.item(columns.ranges[field][at])
            for field in (*FIELDS, "instructors")
            if field in self.view.fields and field not in self.unsearched
            for at in carried[columns.ranges[field].start : columns.ranges[field].stop].nonzero()[0].tolist()
        }

    def own_uses(self, org: str, word: str) -> int:
        """How many of the organisation's visible courses have the word, which is one of its names."""
        if (org, word) not in self._own_uses:
            rows, courses = np.flatnonzero(self.view.visible), self.view.bundle.courses
            own = rows[Filter("org", (org,)).passes(rows, self._columns)].tolist()
            texts = (fold(" ".join(course_zones(courses[row]))) for row in own)
            self._own_uses[org, word] = sum(word in text and word in words(text) for text in texts)
        return self._own_uses[org, word]

    def codes_in(self, text: str) -> NamedCodes:
        rows = self._columns.codes
        if not rows or not (any(map(str.isdigit, text)) or code_key(text) in rows):
            return NamedCodes()
        return self._codes.find(text, lambda key: bool(self.view.visible[rows[key]].any()))

    def titles_named(self, text: str) -> NamedTitles:
        found, vocabulary = find_titles(text, self.view.bundle.suggestions), self.view.vocabulary
        word = fold(text.strip())
        if not found.exact and word.isalpha() and vocabulary.count(word) <= _RARE_WORD and self._is_no_word(word):
            found = NamedTitles(likely=tuple(self._initials.get(word, ())))
        if not found:
            return found
        visible = self.view.visible
        return NamedTitles(*(tuple(row for row in rows if visible[row]) for rows in (found.exact, found.likely)))

    def _is_no_word(self, word: str) -> bool:
        vocabulary = self.view.vocabulary
        return (number := vocabulary.number(word)) is None or not (
            vocabulary.general[number] and vocabulary.sound[number]
        )

    @cached_property
    def _codes(self) -> Codes:
        return Codes({course.code for course in self.view.bundle.courses.projected(_Coded)} - {""})

    @cached_property
    def _initials(self) -> dict[str, list[int]]:
        return rows_by_initials(self.view.bundle.suggestions)
