"""What the rules come to in one bundle: which courses and columns learners may see, and which rules do nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.bundle import Bundle
from search_core.columns import DERIVED_FIELDS, LABEL_FIELDS, NUMBER_FIELDS
from search_core.errors import BadRequestError
from search_core.facts import is_catalogue_fact
from search_core.filters import Filter, find_field, split_filter, split_negation
from search_core.lessons import with_their_lessons
from search_core.ragged import Rows
from search_core.rules import Rule, Rules
from search_core.settings import Search

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Audience:
    """Those whom a search is for. What they may see is worked out anew whenever courses are edited."""

    rules: Rules
    search: Search
    #: Its own engine will decide who may see its private courses, so a site gets those too.
    is_site: bool = False
    #: Each tells which of a bundle's courses may be seen.
    restrictions: tuple[Callable[[Bundle], Mask], ...] = ()

    def visible(self, bundle: Bundle) -> Mask:
        visible = ~_hidden(bundle, self.rules.hiding_everywhere)
        if not self.is_site:
            visible[rows_of(bundle, bundle.private_ids)] = False
        for restriction in self.restrictions:
            visible &= restriction(bundle)
        return visible

    def private_columns(self, bundle: Bundle) -> list[str]:
        return private_columns(bundle.extra_columns, self.rules, self.search.added_facets)

    def withheld_columns(self, bundle: Bundle, visible: Mask) -> list[str]:
        """The private ones, and under a restriction any that only other courses fill, unless it is a facet."""
        private, columns = self.private_columns(bundle), bundle.columns
        if not self.restrictions:
            return private
        facets = (find_field(name, columns.labels) for name in self.search.facets)
        rows, kept = np.flatnonzero(visible), {*LABEL_FIELDS, *NUMBER_FIELDS, *DERIVED_FIELDS, *private, *facets}
        return private + [one for one in columns.labels if one not in kept and not len(columns.values_of(one, rows)[0])]


def hidden_ids(bundle: Bundle, hiding: Collection[Rule]) -> tuple[str, ...]:
    """With those that the rules name and the bundle lacks, which a site's own index may have."""
    found = (bundle.columns.ids[row] for row in np.flatnonzero(_hidden(bundle, hiding) & bundle.is_present).tolist())
    return tuple(dict.fromkeys([*(str(course) for rule in hiding for course in rule.courses), *found]))


def acted_on(bundle: Bundle, rules: Collection[Rule]) -> Mask:
    """The courses that any of the rules names, and their lessons."""
    return with_their_lessons(named_by(bundle, rules), bundle.columns)


def named_by(bundle: Bundle, rules: Collection[Rule]) -> Mask:
    named = np.zeros(len(bundle.courses), np.bool_)
    named[rows_of(bundle, (course for rule in rules for course in rule.courses))] = True
    for rule in rules:
        if rule.where:
            named |= passing_all(bundle, rule.where, lambda text: passing_any(bundle, [text]))
    return named


def passing_any(bundle: Bundle, filters: Iterable[str]) -> Mask:
    """An operator's filters read every column, private or not, however long or varied its cells."""
    passing = np.zeros(len(bundle.courses), np.bool_)
    for text in filters:
        # One that cannot apply must not stop a server. `idle_rules` reports it.
        with suppress(BadRequestError):
            passing |= _passing(bundle, text)
    return passing


def passing_all(bundle: Bundle, filters: Iterable[str], passing: Callable[[str], Mask]) -> Mask:
    """As in a search, the values of one field are alternatives, and every field and every exclusion must hold."""
    alternatives: dict[str | None, Mask] = defaultdict(lambda: np.zeros(len(bundle.courses), np.bool_))
    for text in filters:
        alternatives[text if text.startswith("-") else rule_field(bundle, split_filter(text)[0])] |= passing(text)
    return np.all([np.ones(len(bundle.courses), np.bool_), *alternatives.values()], axis=0)


def rule_field(bundle: Bundle, name: str) -> str | None:
    fields = _rule_fields(bundle)
    return find_field(split_negation(name, fields)[0], fields)


def rows_of(bundle: Bundle, ids: Iterable[str | int]) -> Rows:
    """In the order given, less the ids that the bundle lacks. An id that several rows of the source had names all."""
    columns, rows = bundle.columns, []
    for course_id in map(str, ids):
        row = columns.row_of.get(course_id)
        rows += columns.rows_sharing.get(course_id, []) if row is None else [row]
    return np.array(list(dict.fromkeys(rows)), np.int64)


def private_columns(columns: Collection[str], rules: Rules, facets: Iterable[str]) -> list[str]:
    """Those of a source's other columns that learners may not see. To ask for a facet is to publish its column."""
    published = {find_field(name, columns) for name in (*rules.public_columns, *facets)}
    withheld = {find_field(name, columns) for name in rules.private_columns}
    return [name for name in columns if name in withheld or not (name in published or is_catalogue_fact(name))]


def idle_rules(bundle: Bundle, rules: Rules) -> Iterator[str]:
    """A line for each rule that matches nothing. It names hidden courses and private columns, so is for operators."""
    for key, own in rules.by_key().items():
        yield from (f"{key}: {line}" for rule in own for line in idle_parts(bundle, rule))
    for key, names in (("public_columns", rules.public_columns), ("private_columns", rules.private_columns)):
        for name in names:
            if find_field(name, bundle.extra_columns) is None:
                yield f"{key}: {name!r} is not among the columns that `index` lists as also kept."


def idle_parts(bundle: Bundle, rule: Rule) -> Iterator[str]:
    """A line for each of the rule's ids and filters that no course has."""
    purpose = f" to {rule.action} for {rule.condition!r}" if rule.condition else ""
    for course_id in rule.courses:
        if not len(rows_of(bundle, [course_id])):
            yield f"there is no course {course_id!r}{purpose}."
    for text in rule.where:
        if rule_field(bundle, split_filter(text)[0]) is None:
            yield f"{text!r} names none of the fields {', '.join(_rule_fields(bundle))}."
            continue
        try:
            if not _passing(bundle, text).any():
                yield f"no course has {text!r}."
        except BadRequestError as error:
            yield f"{text!r} {rule.action}s nothing. {error}"


def _hidden(bundle: Bundle, hiding: Collection[Rule]) -> Mask:
    """With the rows that edits have removed."""
    return with_their_lessons(named_by(bundle, hiding) | ~bundle.is_present, bundle.columns)


def _rule_fields(bundle: Bundle) -> list[str]:
    return list(dict.fromkeys((*LABEL_FIELDS, *NUMBER_FIELDS, *bundle.extra_columns, *DERIVED_FIELDS)))


def _passing(bundle: Bundle, text: str) -> Mask:
    name, value = split_filter(text)
    if (field := rule_field(bundle, name)) is None:
        return np.zeros(len(bundle.courses), np.bool_)
    rows = np.arange(len(bundle.courses))
    if field in NUMBER_FIELDS and (scale := bundle.columns.scale(field)):
        # An amount with no currency holds in each, so that a new currency in the source reveals no course.
        passing = scale.overlapping(scale.wanted(value), rows)
    elif field in LABEL_FIELDS or field not in bundle.extra_columns:
        passing = Filter(field, (value,)).passes(rows, bundle.columns)
    else:
        passing = bundle.extra_column(field).passing(value)
    return ~passing if split_negation(name, _rule_fields(bundle))[1] else passing
