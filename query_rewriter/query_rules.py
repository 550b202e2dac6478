"""The operator's rules that depend on a query's words."""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from search_core.analysis import name_key
from search_core.names import NameFinder
from search_core.rules import Rule

#: Each one adds a term to the engine's query, so a long text cannot bring in a whole thesaurus.
_MAX_SYNONYMS = 16


class Conditions:
    """Finds the rules that hold for a text, in a time that does not grow with their number."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = list(rules)
        self._always = [at for at, rule in enumerate(self._rules) if not rule.condition]
        self._whole, self._within = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        for at, rule in enumerate(self._rules):
            if rule.condition:
                (self._whole if rule.query else self._within)[name_key(rule.condition)].append(at)
        self._finder = NameFinder(self._within)

    def met_by(self, text: str) -> tuple[Rule, ...]:
        """In the order of the file."""
        if not self._rules:
            return ()
        key = name_key(text)
        within = (at for *_, found in self._finder.find(key.split()) for at in self._within[found])
        return tuple(self._rules[at] for at in sorted({*self._always, *self._whole.get(key, ()), *within}))


class QueryRules:
    """`rules` leave out those that hide a course everywhere, if the view has hidden it already."""

    def __init__(self, rules: Collection[Rule]) -> None:
        #: The pins, the boosts and the rules that hide.
        self.on_courses = Conditions(rule for rule in rules if not rule.words)
        groups = [rule for rule in rules if rule.action == "synonyms"]
        self._conditional = Conditions(rule for rule in groups if rule.condition)
        self._synonyms = defaultdict[str, list[tuple[str, Rule]]](list)
        for rule in groups:
            for text in rule.words:
                self._synonyms[name_key(text)] += [(other, rule) for other in rule.words if other != text]
        self._synonyms.pop("", None)
        self._finder = NameFinder(self._synonyms)
        #: Words that are never corrected or completed.
        self.protected = {
            word for rule in rules for text in (*rule.words, rule.condition) for word in name_key(text).split()
        }
        #: Those of them that no rule names.
        self.also_protected = set[str]()

    def protecting(self, words: Collection[str]) -> "QueryRules":
        other = copy.copy(self)
        other.also_protected = self.also_protected.union(*(name_key(word).split() for word in words))
        other.protected = self.protected | other.also_protected
        return other

    def synonyms(self, keys: Sequence[str], query: str) -> Iterator[tuple[int, int, str]]:
        """The start and end of some of the words, and a text that stands for them. `query` is the whole text."""
        found = (
            (start, end, other)
            for start, end, key in self._finder.find(keys)
            for other, rule in self._synonyms[key]
            if not rule.condition or rule in self._conditional.met_by(query)
        )
        return islice(found, _MAX_SYNONYMS)
