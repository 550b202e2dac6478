"""The operator's rules.toml: synonyms, protected words, pins, boosts, hidden courses and published columns."""

from collections.abc import Iterator
from datetime import date
from importlib.resources.abc import Traversable
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field
from msgspec.structs import force_setattr, replace

from search_core.analysis import name_key
from search_core.columns import NUMBER_FIELDS
from search_core.errors import BadRequestError, SettingsError
from search_core.filters import find_field, split_filter
from search_core.home import Home
from search_core.scales import check_value
from search_core.toml_files import read_toml

Action = Literal["synonyms", "protect", "pin", "boost", "hide"]

#: In points of a score. It is more than lies between a search's best and worst match, and far less than a pin adds.
MAX_BOOST = 20


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One [[rule]] table."""

    action: Action
    #: Those that stand for one another, or that are never corrected or completed.
    words: tuple[str, ...] = ()
    #: The courses that it acts on have one of these ids, or else pass these FIELD:VALUE filters.
    courses: tuple[str | int, ...] = ()
    where: tuple[str, ...] = ()
    #: What a boost adds to a score.
    by: Annotated[float, Meta(ge=-MAX_BOOST, le=MAX_BOOST)] = 0.0
    #: It holds only for this whole query, or only for queries that have these words in a row.
    query: str = ""
    query_has: str = ""
    #: The first and the last day on which it holds, by the server's clock.
    start: date | None = field(name="from", default=None)
    until: date | None = None
    note: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "courses", tuple(map(str, self.courses)))

    def __str__(self) -> str:
        return " ".join(filter(None, (self.effect, self.scope, self.period)))

    @property
    def effect(self) -> str:
        named = ", ".join(map(str, self.courses)) or f"courses with {', '.join(self.where)}"
        return {
            "synonyms": " = ".join(self.words),
            "protect": f"never correct {', '.join(self.words)}",
            "boost": f"{'raise' if self.by > 0 else 'lower'} {named} by {abs(self.by):g}",
        }.get(self.action, f"{self.action} {named}")

    @property
    def scope(self) -> str:
        return self.condition and f'for {"" if self.query else "queries with "}"{self.condition}"'

    @property
    def period(self) -> str:
        return " ".join(f"{name} {day}" for name, day in (("from", self.start), ("until", self.until)) if day)

    @property
    def condition(self) -> str:
        return self.query or self.query_has

    @property
    def hides_everywhere(self) -> bool:
        return self.action == "hide" and not self.condition

    def holds_on(self, day: date) -> bool:
        return (self.start or day) <= day <= (self.until or day)

    def check(self) -> None:
        if fault := self._fault():
            raise BadRequestError(fault)
        _check_filters(self.where)

    def _fault(self) -> str | None:
        if self.action in ("synonyms", "protect"):
            least = 2 if self.action == "synonyms" else 1
            if len(set(map(name_key, self.words)) - {""}) < least or self.courses or self.where:
                return f"Give {least} or more different `words`, and no `courses` or `where`."
        elif self.action == "pin" and (self.words or self.where or not self.courses):
            return "Give the ids to pin as `courses`, and no `words` or `where`. To raise by a filter, use a boost."
        elif self.words or bool(self.courses) == bool(self.where):
            return f"Say what to {self.action}, by ids in `courses` or by filters in `where`, and give no `words`."
        if bool(self.by) != (self.action == "boost"):
            return "Give a boost, and no other rule, the points to add as `by`. A negative number lowers."
        if self.action == "protect" and self.condition:
            return "A word is protected in every query. Leave the query out."
        if self.query and self.query_has:
            return "Give `query` or `query_has`, and not both."
        if self.condition and not name_key(self.condition):
            return "The query has no word in it. Give one, or leave the query out."
        if self.start and self.until and self.until < self.start:
            return "`until` is before `from`. Give the first day and then the last."
        return None


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Rules that have loaded can be applied to any bundle. At worst one matches nothing there."""

    #: These four and `pins` are short for [[rule]] tables with no period.
    synonyms: tuple[tuple[str, ...], ...] = ()
    protected: tuple[str, ...] = ()
    hidden: tuple[str | int, ...] = ()
    hidden_where: tuple[str, ...] = ()
    #: Columns of the source to show although they are no known catalogue facts, and to withhold although they are.
    public_columns: tuple[str, ...] = ()
    private_columns: tuple[str, ...] = ()
    #: For a query, the ids of the courses that come first.
    pins: dict[str, tuple[str | int, ...]] = {}
    tables: tuple[Rule, ...] = field(name="rule", default=())

    def by_key(self) -> dict[str, list[Rule]]:
        """Under each key of the file, a rule for each of its items."""
        return {
            "synonyms": [Rule("synonyms", words=group) for group in self.synonyms],
            "protected": [Rule("protect", words=(word,)) for word in self.protected],
            "hidden": [Rule("hide", courses=(course,)) for course in self.hidden],
            "hidden_where": [Rule("hide", where=(text,)) for text in self.hidden_where],
            # The empty query is a condition too.
            "pins": [Rule("pin", courses=courses, query=query or " ") for query, courses in self.pins.items()],
            "rule": list(self.tables),
        }

    def __iter__(self) -> Iterator[Rule]:
        return (rule for own in self.by_key().values() for rule in own)

    @property
    def hiding_everywhere(self) -> list[Rule]:
        return [rule for rule in self if rule.hides_everywhere]

    def on(self, day: date) -> "Rules":
        return replace(self, tables=tuple(rule for rule in self.tables if rule.holds_on(day)))


def rules_in_force(home: Home) -> Rules:
    return read_rules(home.rules_file).on(date.today())


def read_rules(file: Traversable) -> Rules:
    rules = read_toml(file, Rules, "rule", "docs/rules.md has an example")
    # In TOML, a key that is written below [pins] belongs to it, and courses meant to be hidden would be pinned.
    if misplaced := rules.pins.keys() & set(Rules.__struct_fields__) - {"tables"}:
        raise SettingsError(f"{file}: {min(misplaced)} is under [pins]. Move it above that line.")
    place = "hidden_where"
    try:
        _check_filters(rules.hidden_where)
        for number, rule in enumerate(rules.tables, 1):
            place = f"[[rule]] number {number}"
            rule.check()
    except BadRequestError as error:
        raise SettingsError(f"{file}: {place}: {error}") from None
    return rules


def _check_filters(filters: tuple[str, ...]) -> None:
    for name, value in map(split_filter, filters):
        if number := find_field(name.removeprefix("-"), NUMBER_FIELDS):
            check_value(number, "money" if number == "price" else "number", value)
