"""How well courses meet what a query asks of them."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from search_core.analysis import name_key
from search_core.bundle import Bundle
from search_core.columns import Columns
from search_core.filters import parse_filters
from search_core.ragged import Rows, Scores
from search_core.rewrite import Preference, PreferenceKind
from search_core.visibility import Mask

#: A level or a price sways the order among good matches. A course in the wrong language or term is of little use, and
#: one who names a provider or a person wants theirs first, unless they have only a loose match.
_STRENGTHS: dict[PreferenceKind, float] = {
    "level": 1.5,
    "price": 1.5,
    "length": 3,
    "credits": 3,
    "date": 4.5,
    "language": 6,
    "provider": 4.5,
    "person": 12,
    "exclusion": -3,
}
#: Their course is a sure answer if it also has all the other words, however many others fit the words better.
_NAMED_AND_COMPLETE = 2.5
#: A course that has the avoided words in its title is about them.
_IN_TITLE = 2
#: A course whose record does not say lies halfway between one that meets a preference and one that fails it.
_UNSTATED = 0.5
#: An estimate counts for less than a stated level.
_ESTIMATE_SPREAD = 0.8
_LEVEL_POINTS = {"Beginner": 0.0, "Intermediate": 0.5, "Advanced": 1.0}
#: Titles are read for so many courses at most. Words that more have are too common to be a course's subject.
_MAX_TITLES = 500


def _passing_one_of(filters: Sequence[str], rows: Rows, columns: Columns) -> Mask:
    passing = np.zeros(len(rows), np.bool_)
    for chosen in parse_filters(filters, columns.labels):
        passing |= chosen.passes(rows, columns)
    return passing


def meeting_all(preferences: Iterable[Preference], rows: Rows, columns: Columns) -> Mask:
    """Those of one kind are alternatives, as in "Harvard or MIT"."""
    by_kind: dict[PreferenceKind, Mask] = {}
    for one in preferences:
        by_kind[one.kind] = by_kind.get(one.kind, False) | _passing_one_of(one.filters, rows, columns)
    return np.logical_and.reduce([np.ones(len(rows), np.bool_), *by_kind.values()])


def fit(
    preference: Preference, rows: Rows, complete: Mask, avoided: Rows, bundle: Bundle, levels: Callable[[], Scores]
) -> Scores:
    """`complete` tells which rows have all the typed words. `avoided` have those that an exclusion avoids."""
    if preference.avoid:
        values = _having(preference.avoid, rows, avoided, bundle)
        for negated in parse_filters(preference.filters, bundle.columns.labels):
            values[~negated.passes(rows, bundle.columns)] = _IN_TITLE
    else:
        values = _passing_one_of(preference.filters, rows, bundle.columns).astype(np.float32)
        if preference.kind == "level":
            closeness = 1 - np.abs(levels()[rows] - _LEVEL_POINTS[preference.label])
            estimate = _UNSTATED + _ESTIMATE_SPREAD * (closeness - _UNSTATED)
            values += estimate * ~_states("level", rows, bundle.columns)
        elif preference.kind == "provider":
            values[complete] *= _NAMED_AND_COMPLETE
        elif preference.kind == "price":
            values += _UNSTATED * ~_states("price", rows, bundle.columns)
    return (_STRENGTHS[preference.kind] * values).astype(np.float32)


def _states(field: str, rows: Rows, columns: Columns) -> Mask:
    stated = [f"{field}:{label}" for label in columns.labels[field] if label != "All levels"]
    return _passing_one_of(stated, rows, columns)


def _having(words: str, rows: Rows, avoided: Rows, bundle: Bundle) -> Scores:
    """A title such as "Baking Without Eggs" has the words, and is just what was asked for."""
    values = np.isin(rows, avoided).astype(np.float32)
    key = re.escape(name_key(words))
    about, lacking = (
        re.compile(rf"(?<!\S){key}"),
        re.compile(rf"\b(?:without|no|non|sans|sin|sem|ohne|без) {key}|{key} free\b"),
    )
    for at in np.flatnonzero(values)[:_MAX_TITLES].tolist():
        title = name_key(bundle.courses[rows[at]].title)
        values[at] = -1 if lacking.search(title) else _IN_TITLE if about.search(title) else 1
    return values
