"""The catalogue as one request may see it. Every feature reads courses, their words and their fields through this."""

import copy
from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace

from search_core.bundle import Bundle
from search_core.columns import LABEL_FIELDS, NUMBER_FIELDS
from search_core.course import Course
from search_core.errors import BadRequestError, NotFoundError
from search_core.filters import Filter, parse_filters
from search_core.knowledge.base import MINED
from search_core.ragged import Rows, padded
from search_core.roles import Roles
from search_core.visibility import Mask

#: Fields whose labels are made from many courses, hidden ones too.
_SHARED_LABELS = ("topic", "cluster")


class CatalogueView:
    def __init__(self, bundle: Bundle, visible: Mask, private_columns: Collection[str]) -> None:
        self.bundle = bundle
        #: Without the words that only hidden courses use.
        self.vocabulary = bundle.vocabulary.of_visible(visible, bundle.courses)
        self._show_columns(private_columns)
        self._withhold_entities(visible)
        self._show(visible)

    @property
    def hides_any(self) -> bool:
        return self.size < len(self.bundle.columns.row_of)

    def edited(self, bundle: Bundle, visible: Mask, private_columns: Collection[str]) -> "CatalogueView":
        """The view of the same bundle after more edits, in a time that depends on those alone."""
        view, count = copy.copy(self), len(self.visible)
        view.bundle, view.visible, view.size = bundle, visible, int(visible.sum())
        rows = view.changed_since(self)
        view.vocabulary = self.vocabulary.edited(self.stored_courses(rows), view.stored_courses(rows))
        view._show_columns(private_columns)
        if not np.array_equal(visible[:count], self.visible):  # a new row has no keyword and no entity
            view._withhold_entities(visible)
            view._show(visible)
        return view

    def changed_since(self, earlier: "CatalogueView") -> Rows:
        """The rows that differ from an earlier view's, in their course or in being visible."""
        count = len(self.visible)
        is_edited = padded(earlier.bundle.revisions, count, 0) != self.bundle.revisions
        return np.flatnonzero(is_edited | (padded(earlier.visible, count, False) != self.visible))

    def stored_courses(self, rows: Rows) -> list[Course]:
        """The visible ones among the rows, with their private columns."""
        return [self.bundle.courses[row] for row in self.only_visible(rows[rows < len(self.visible)]).tolist()]

    def of_bundle(self, bundle: Bundle) -> "CatalogueView":
        """The same view of a bundle that has the same courses."""
        view = copy.copy(self)
        view.bundle = bundle
        return view

    def narrowed(self, filters: Sequence[str]) -> "CatalogueView":
        """Only the courses that pass a request's filters. The vocabulary stays, since spelling ignores filters."""
        if not filters:
            return self
        visible, everything = self.visible.copy(), np.arange(len(self.visible))
        for chosen in self.parse_filters(filters):
            visible &= chosen.passes(everything, self.bundle.columns)
        view = copy.copy(self)
        view._show(visible)
        return view

    def parse_filters(self, texts: Sequence[str]) -> list[Filter]:
        """A typed column takes a word such as "Self-paced" only if a visible course has it, to confirm no guess."""
        filters = parse_filters(texts, self.fields)
        for chosen in filters if self.hides_any else ():
            if scale := self.bundle.columns.scale(chosen.field):
                for value in chosen.values:
                    try:
                        scale.wanted(value)
                    except BadRequestError:
                        if not self.has_label(chosen.field, value):
                            raise
        return filters

    def find(self, course_id: str) -> int | None:
        row = self.bundle.columns.row_of.get(course_id)
        return row if row is not None and self.visible[row] else None

    def row(self, course_id: str) -> int:
        if (row := self.find(course_id)) is None:
            raise NotFoundError(f"There is no course {course_id[:200]!r}. It may have been removed: search for it.")
        return row

    def only_visible(self, rows: Rows) -> Rows:
        return rows[self.visible[rows]]

    def course(self, row: int) -> Course:
        """Without its private columns, and without any label that would give a hidden course away."""
        course = self.bundle.courses[row]
        if not self._private_columns.isdisjoint(course.extra):
            public = {name: cell for name, cell in course.extra.items() if name not in self._private_columns}
            course = replace(course, extra=public)
        if self._withheld_labels and not self._withheld_labels.isdisjoint(course.entities):
            course = replace(course, entities=tuple(one for one in course.entities if one not in self._withheld_labels))
        for field in _SHARED_LABELS if self.vocabulary.withheld else ():
            if not self.may_list(field, getattr(course, field)):
                course = replace(course, **{field: ""})
        return course

    def keywords_in(self, keys: Sequence[str]) -> list[tuple[int, int, int]]:
        """The start, end and number of each keyword among the words."""
        return [found for found in self.bundle.keywords.mentioned(keys) if self.keyword_counts[found[2]]]

    def has_words(self, label: str) -> bool:
        """False if the label holds a word that only hidden courses use."""
        return self.vocabulary.has_words(label)

    def has_label(self, field: str, label: str) -> bool:
        """False if only hidden courses could have the label, so that no reply confirms a guess at it."""
        is_number = field in NUMBER_FIELDS and self.bundle.columns.label_number(field, label) is None
        if not self.hides_any or is_number:
            return True
        return bool(Filter(field, (label,)).passes(np.flatnonzero(self.visible), self.bundle.columns).any())

    def may_list(self, field: str, label: str) -> bool:
        """Whether a label that a visible course carries may be shown."""
        if field == "entities":
            return label not in self._withheld_labels
        if field == "topic" and self.bundle.topics.is_built_in(label):
            return True
        return field not in _SHARED_LABELS or self.has_words(label)

    def _show_columns(self, private_columns: Collection[str]) -> None:
        columns = self.bundle.columns
        self._private_columns = frozenset(private_columns)
        #: What a request may filter, count or sort by.
        self.fields = [
            field
            for field in columns.labels
            if field in LABEL_FIELDS or field in NUMBER_FIELDS or field not in self._private_columns
        ]
        self.roles = Roles.of(filter(None, (columns.scale(one) for one in self.fields if one not in NUMBER_FIELDS)))

    def _show(self, visible: Mask) -> None:
        self.visible = visible
        self.size = int(visible.sum())
        #: In how many visible courses each keyword and each entity occurs.
        self.keyword_counts = self.bundle.keywords.counts(visible)
        self.entity_counts = self.bundle.knowledge.counts(visible)
        self.entity_counts[self._withheld_entities] = 0

    def _withhold_entities(self, visible: Mask) -> None:
        """Those that a hidden course spells out, and that a visible one has only by their abbreviation."""
        knowledge = self.bundle.knowledge
        shared = np.flatnonzero(knowledge.counts(visible) * knowledge.counts(~visible)).tolist()
        self._withheld_entities = [
            number
            for number in (shared if self.vocabulary.withheld else ())
            if (entity := knowledge.entities[number]).id.startswith(MINED) and not self.has_words(entity.label)
        ]
        self._withheld_labels = {knowledge.entities[number].label for number in self._withheld_entities}
