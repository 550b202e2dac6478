"""The operator's rules that depend on a query's words: synonyms, protected words and pins."""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from search_core.analysis import name_key
from search_core.names import NameFinder
from search_core.rules import Rules

#: Each one adds a term to the engine's query, so a long text cannot bring in a whole thesaurus.
_MAX_SYNONYMS = 16


class QueryRules:
    def __init__(self, rules: Rules) -> None:
        self._pins = {name_key(text): ids for text, ids in rules.pins.items()}
        self._synonyms: dict[str, list[str]] = defaultdict(list)
        for group in rules.synonyms:
            for text in group:
                self._synonyms[name_key(text)] += [other for other in group if other != text]
        self._synonyms.pop("", None)
        self._finder = NameFinder(self._synonyms)
        named = (*map(name_key, rules.protected), *self._synonyms, *self._pins)
        #: Words that are never corrected or completed.
        self.protected = {word for key in named for word in key.split()}

    def protecting(self, words: Collection[str]) -> "QueryRules":
        other = copy.copy(self)
        other.protected = self.protected.union(*(name_key(word).split() for word in words))
        return other

    def pinned(self, text: str) -> tuple[str | int, ...]:
        return self._pins.get(name_key(text), ())

    def synonyms(self, keys: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """The start and end of some of the words, and a text that stands for them."""
        found = ((start, end, other) for start, end, key in self._finder.find(keys) for other in self._synonyms[key])
        return islice(found, _MAX_SYNONYMS)
