"""A bundle as the operator's rules leave it. All that a learner sees of the catalogue is checked against this."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from query_rewriter.filters import Filter, parse_filters
from search_core.analysis import fold, name_key, words
from search_core.bundle import Bundle
from search_core.errors import BadRequestError, SettingsError
from search_core.knowledge.base import MINED
from search_core.names import NameFinder
from search_core.ragged import Rows
from search_core.rewrite import Clause
from search_core.rules import Rules

log = logging.getLogger(__name__)

_MAX_SYNONYMS = 16


class Curation:
    def __init__(self, bundle: Bundle, rules: Rules) -> None:
        self._bundle = bundle
        everything = np.arange(len(bundle.courses))
        self.visible = np.ones(len(everything), np.bool_)
        self.visible[self._rows(rules.hidden)] = False
        try:
            for chosen in parse_filters(rules.hidden_where, bundle.columns):
                self.visible &= ~chosen.passes(everything, bundle.columns)
        except BadRequestError as error:
            raise SettingsError(f"hidden_where in rules.toml: {error}") from None
        self.vocabulary = bundle.vocabulary.without(map(bundle.courses.__getitem__, everything[~self.visible]))
        self.keyword_counts = bundle.keywords.counts(self.visible)
        self.entity_counts = bundle.knowledge.counts(self.visible)
        #: Labels that were mined from a hidden course, and that a visible one has only by its abbreviation.
        self.withheld_entities: set[str] = set()
        for number in np.flatnonzero(self.entity_counts * bundle.knowledge.counts(~self.visible)).tolist():
            entity = bundle.knowledge.entities[number]
            if entity.id.startswith(MINED) and not self.may_show(entity.label):
                self.entity_counts[number] = 0
                self.withheld_entities.add(entity.label)

        self._pins = {name_key(text): self._rows(ids) for text, ids in rules.pins.items()}
        self._synonyms: dict[str, list[str]] = defaultdict(list)
        for group in rules.synonyms:
            for text in group:
                self._synonyms[name_key(text)] += [other for other in group if other != text]
        self._synonyms.pop("", None)
        self._finder = NameFinder(self._synonyms)
        named = (*map(name_key, rules.protected), *self._synonyms, *self._pins)
        self.protected = {word for key in named for word in key.split()}

    def pinned(self, text: str) -> Rows:
        rows = self._pins.get(name_key(text), np.empty(0, np.int64))
        return rows[self.visible[rows]]

    def synonyms(self, keys: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        found = ((start, end, other) for start, end, key in self._finder.find(keys) for other in self._synonyms[key])
        return (one for one, _ in zip(found, range(_MAX_SYNONYMS), strict=False))

    def mentioned(self, keys: Sequence[str]) -> list[tuple[int, int, int]]:
        return [found for found in self._bundle.keywords.mentioned(keys) if self.keyword_counts[found[2]]]

    def knows_a_word(self, clause: Clause) -> bool:
        """A text with no word of the catalogue or the dictionary may be nonsense."""
        choices = (choice for slot in clause.slots for choice in slot.alternatives)
        return any(self.vocabulary.is_word(fold(word)) for choice in choices for word in words(choice.text))

    def may_show(self, label: str) -> bool:
        """A topic's or cluster's label may hold a word that only a hidden course uses."""
        withheld = self.vocabulary.withheld
        return not withheld or withheld.isdisjoint(self.vocabulary.number(fold(word)) for word in words(label))

    def has_label(self, field: str, label: str) -> bool:
        """Whether a label of the catalogue is more than a hidden course's."""
        if self.visible.all():
            return True
        return bool(Filter(field, (label,)).passes(np.flatnonzero(self.visible), self._bundle.columns).any())

    def _rows(self, ids: Iterable[str | int]) -> Rows:
        wanted, row_of = list(dict.fromkeys(map(str, ids))), self._bundle.columns.row_of
        if missing := [course_id for course_id in wanted if course_id not in row_of]:
            log.warning(
                "rules.toml names courses that are not in the catalogue: %s", ", ".join(map(repr, missing[:10]))
            )
        return np.array([row_of[course_id] for course_id in wanted if course_id in row_of], np.int64)
