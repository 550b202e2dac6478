"""The ids that the rules keep out of a site's results, whether or not our ranking is used."""

import copy
from collections.abc import Mapping

from query_rewriter.query_rules import Conditions
from search_core.bundle import Bundle
from search_core.rules import Rules
from search_core.visibility import hidden_ids


class Withheld:
    """All is worked out here, so that a search costs the event loop only a lookup."""

    def __init__(self, bundle: Bundle, rules: Rules) -> None:
        conditional = [rule for rule in rules if rule.action == "hide" and rule.condition]
        self._everywhere = hidden_ids(bundle, rules.hiding_everywhere)
        self._conditions = Conditions(conditional)
        self._of_rule = {rule: hidden_ids(bundle, [rule]) for rule in conditional}
        self._corrections: Mapping[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._everywhere or self._of_rule)

    def correcting(self, corrections: Mapping[str, str]) -> "Withheld | None":
        """For misspelt texts, which a site's own fuzzy matching would get past a rule. None if no rule is met."""
        if not any(map(self._conditions.met_by, corrections.values())):
            return None
        other = copy.copy(self)
        other._corrections = corrections
        return other

    def for_text(self, text: str) -> tuple[str, ...]:
        rules = self._conditions.met_by(self._corrections.get(text, text))
        more = [course for rule in rules for course in self._of_rule[rule]]
        return tuple(dict.fromkeys([*self._everywhere, *more])) if more else self._everywhere
