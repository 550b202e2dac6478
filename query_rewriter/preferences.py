"""Splits a query into its subject and what it asks of a course: a provider, a person, a level and the like."""

import re
from collections.abc import Iterable

import msgspec

from query_rewriter.spans import Span
from query_rewriter.syntax import QUOTED
from search_core.analysis import fold, words
from search_core.rewrite import Preference

_NEGATING = re.compile(r"\bNOT\b|-\([^)]*$|(?<!\S)-$")
_NAMES = ("provider", "person")
_BETWEEN_NAMES = re.compile(r" ?(?:or|OR|and|,|/) ?")


class PreferenceSplit(msgspec.Struct, frozen=True):
    #: The text to search for.
    text: str
    preferences: tuple[Preference, ...] = ()
    #: The words of the preferences that stayed in it.
    kept_words: frozenset[str] = frozenset()
    #: The preferences whose words may be ordinary ones after all.
    tentative: tuple[Preference, ...] = ()


def split_preferences(text: str, spans: Iterable[Span]) -> PreferenceSplit:
    """Of spans that overlap, the first and longest counts. Nothing is taken from quotes, or from what is excluded."""
    quoted = [match.span() for match in QUOTED.finditer(text)]
    preferences, tentative, kept, pieces, done = [], [], set[str](), [], 0
    previous: Span | None = None
    ordered = sorted(spans, key=lambda span: (span.start, -span.end))
    for span in ordered:
        is_quoted = any(low < span.end and span.start < high for low, high in quoted)
        if span.start < done or is_quoted or _NEGATING.search(text[: span.start]):
            continue
        between, typed = text[done : span.start], text[span.start : span.end].strip(", ")
        joins_names = previous and previous.kind == span.kind in _NAMES and _BETWEEN_NAMES.fullmatch(between)
        pieces += ["" if joins_names else between.rstrip(" ,"), span.kept]
        kept.update(map(fold, words(span.kept)) if span.kind == "level" else ())
        without = " ".join(f"{text[: span.start]} {text[span.end :]}".split())
        first_filter = span.filters[0] if span.filters else None
        filters = _avoided_facts(span, ordered) if span.avoid else span.filters
        preferences.append(Preference(typed, first_filter, span.avoid, without, span.kind, span.label, filters))
        if span.is_tentative:
            tentative.append(preferences[-1])
        done, previous = span.end, span
    rest = text[done:].lstrip(",:") if done else text
    return PreferenceSplit(" ".join([*pieces, rest]), tuple(preferences), frozenset(kept), tuple(tentative))


def _avoided_facts(exclusion: Span, spans: Iterable[Span]) -> tuple[str, ...]:
    """Negated filters for an exclusion of a name, a level or the like, as in "not from MIT"."""
    start = exclusion.end - len(exclusion.label)
    named = (one for one in spans if exclusion.start < one.start <= start and one.end == exclusion.end)
    return next((tuple(f"-{wanted}" for wanted in one.filters) for one in named), ())
