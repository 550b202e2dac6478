"""The names in the part of a catalogue that a request may see. Each table is made when a query first needs it."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from query_rewriter.codes import Codes, NamedCodes
from query_rewriter.people import People
from query_rewriter.providers import FIELDS, Providers
from query_rewriter.titles import NamedTitles, all_titles, find_titles, rows_by_initials
from search_core.analysis import code_key, fold, words
from search_core.course import course_zones
from search_core.filters import Filter
from search_core.ragged import Rows, extended
from search_core.suggestions import title_entries
from search_core.view import CatalogueView

#: A word that more courses use than this is searched as a word, and not as the initials of a title.
_RARE_WORD = 3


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
        other.providers, other.people = self.providers.among(other.counts), self.people.among(other.counts)
        other._codes, other._initials = self._codes, self._initials
        return other

    @cached_property
    def providers(self) -> Providers:
        return Providers(self.counts)

    @cached_property
    def people(self) -> People:
        return People(self.counts)

    @cached_property
    def counts(self) -> dict[tuple[str, str], int]:
        """How many visible courses have each provider, platform and instructor, by (field, label)."""
        return self._counts_among(np.arange(len(self.view.visible)))

    def edited(self, view: CatalogueView) -> "Directory":
        """For the view after more edits. Each table that has been made is brought up to date."""
        other, made, rows = Directory(view, self.unsearched), vars(self), view.changed_since(self.view)
        courses = {row: view.bundle.courses[row] for row in rows.tolist()}
        if "counts" in made:
            before, after = self._counts_among(rows[rows < len(self.view.visible)]), other._counts_among(rows)
            other.counts = dict(self.counts)
            for key in before.keys() | after.keys():
                other.counts[key] = self.counts.get(key, 0) - before.get(key, 0) + after.get(key, 0)
                if not other.counts[key]:
                    del other.counts[key]
            if "providers" in made:
                other.providers = self.providers.having(after).among(other.counts)
            if "people" in made:
                other.people = self.people.having(after).among(other.counts)
        if "_codes" in made:
            other._codes = self._codes.having({course.code for course in courses.values()} - {""})
        if "_initials" in made:
            titles = ((one.key, row) for row, course in courses.items() for one in title_entries(course, row))
            other._initials = extended(self._initials, rows_by_initials(titles))
        return other

    def _counts_among(self, rows: Rows) -> dict[tuple[str, str], int]:
        columns, visible, counts = self._columns, self.view.only_visible(rows), dict[tuple[str, str], int]()
        for field in (*FIELDS, "instructors"):
            if field in self.view.fields and field not in self.unsearched:
                carried = np.bincount(columns.values_of(field, visible)[0])
                counts |= {(field, columns.labels[field][at]): carried.item(at) for at in carried.nonzero()[0].tolist()}
        return counts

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
            found = NamedTitles(likely=self._with_initials(word))
        if not found:
            return found
        visible = self.view.visible
        return NamedTitles(*(tuple(row for row in rows if visible[row]) for rows in (found.exact, found.likely)))

    def _with_initials(self, word: str) -> tuple[int, ...]:
        """An edited course is also filed under the title that it had."""
        courses, rows = self.view.bundle.courses, dict.fromkeys(self._initials.get(word, ()))
        titles = ((one.key, row) for row in rows for one in title_entries(courses[row], row))
        return tuple(rows_by_initials(titles).get(word, ()))

    def _is_no_word(self, word: str) -> bool:
        vocabulary = self.view.vocabulary
        return (number := vocabulary.number(word)) is None or not (
            vocabulary.general[number] and vocabulary.sound[number]
        )

    @cached_property
    def _codes(self) -> Codes:
        return Codes(set(self.view.bundle.courses.values("code")) - {""})

    @cached_property
    def _initials(self) -> dict[str, list[int]]:
        return rows_by_initials(all_titles(self.view.bundle.suggestions))
