"""What completes a text beyond a bundle's own table: providers, people, codes and the phrases of titles.

Each is worked out from the bundle when first asked for, so it needs no index run and does not delay a server's start.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from search_core.analysis import words
from search_core.bundle import Bundle
from search_core.offering import platform_field, platform_name
from search_core.ragged import starts_of
from search_core.suggestions import SuggestionIndex, SuggestionKind, from_each_word, suggestion_key

#: What divides a title into parts that each stand alone. A comma may be inside a list, and so does not.
_TITLE_BREAK = re.compile(r"[:;()\[\]|?!–—]|\s-+\s|\.\s|, (?=part\b)", re.IGNORECASE)


class Completions:
    """Of every course, hidden or not."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self.platform = platform_field(bundle.columns.labels)

    @cached_property
    def names(self) -> dict[int, str]:
        """Providers and people, by the numbers of their labels."""
        columns, names = self._bundle.columns, {}
        for field in self._name_kinds:
            labels = map(platform_name, columns.labels[field]) if field == self.platform else columns.labels[field]
            names |= dict(zip(columns.ranges[field], labels, strict=True))
        return names

    @cached_property
    def name_index(self) -> SuggestionIndex:
        return SuggestionIndex.of(
            entry
            for field, kind in self._name_kinds.items()
            for number in self._bundle.columns.ranges[field]
            for entry in from_each_word(self.names[number], kind, number)
        )

    def codes(self, start: str) -> Iterator[list[int]]:
        """The courses of each code whose key starts so, in the order of the keys."""
        keys = self._code_keys
        span = range(bisect_left(keys, start), bisect_left(keys, start + "\U0010ffff"))
        return (self._bundle.columns.codes[keys[at]] for at in span)

    def titles_with(self, key: str) -> Iterator[int]:
        """The courses whose titles have these words, the last of them perhaps only begun."""
        text, starts, rows = self._titles
        at = text.find(f" {key}")
        while at >= 0:
            line = bisect_right(starts, at) - 1
            yield rows[line]
            at = text.find(f" {key}", starts[line + 1])

    @cached_property
    def _name_kinds(self) -> dict[str, SuggestionKind]:
        kinds = {"org": SuggestionKind.PROVIDER, "instructors": SuggestionKind.PERSON}
        return kinds | ({self.platform: SuggestionKind.PROVIDER} if self.platform else {})

    @cached_property
    def _code_keys(self) -> list[str]:
        return sorted(self._bundle.columns.codes)

    @cached_property
    def _titles(self) -> tuple[str, list[int], list[int]]:
        """The keys of all titles as one text, where each starts, and whose it is."""
        table = self._bundle.suggestions
        entries = np.flatnonzero(table.kinds == SuggestionKind.COURSE)
        lines = [f" {table.keys[at]} \n" for at in entries.tolist()]
        return "".join(lines), starts_of(map(len, lines)).tolist(), table.numbers[entries].tolist()


def phrase_from(title: str, key: str) -> str | None:
    """The title from the words of the key to the end of that part of it, where a phrase is sure to be whole."""
    for part in _TITLE_BREAK.split(title):
        at = 0
        for word in words(part):
            at = part.index(word, at)
            if f"{suggestion_key(part[at:])} ".startswith(key):
                return part[at:].strip(" .,\"'“”«»")
            at += len(word)
    return None
