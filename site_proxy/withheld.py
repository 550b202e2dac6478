"""The ids that the rules keep out of a site's results, whether or not our ranking is used."""

from query_rewriter.query_rules import Conditions
from search_core.bundle import Bundle
from search_core.rules import Rules
from search_core.visibility import hidden_ids


class Withheld:
    """All is worked out here, so that a search costs the event loop only a lookup."""

    def __init__(self, bundle: Bundle, rules: Rules) -> None:
        conditional = [rule for rule in rules if rule.action == "hide" and rule.condition]
        self._everywhere = hidden_ids(bundle, [rule for rule in rules if rule.hides_everywhere])
        self._conditions = Conditions(conditional)
        self._of_rule = {rule: hidden_ids(bundle, [rule]) for rule in conditional}

    def __bool__(self) -> bool:
        return bool(self._everywhere or self._of_rule)

    def for_text(self, text: str) -> tuple[str, ...]:
        more = [course for rule in self._conditions.met_by(text) for course in self._of_rule[rule]]
        return tuple(dict.fromkeys([*self._everywhere, *more])) if more else self._everywhere
