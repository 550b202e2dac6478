"""What completes a text beyond a bundle's own table: providers, people, codes and the phrases of titles.

Each is worked out when first asked for, so it needs no index run and does not delay a server's start.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from search_core.analysis import STOP_WORDS, WORD, fold
from search_core.offering import platform_field, platform_name
from search_core.ragged import Rows, starts_of
from search_core.suggestions import SuggestionIndex, SuggestionKind, from_each_word, suggestion_key
from search_core.view import CatalogueView
from search_core.visibility import Mask

#: What divides a title into parts that each stand alone. A comma may be inside a list, and so does not.
_TITLE_BREAK = re.compile(r"[:;()\[\]|?!–—]|\s-+\s|\.\s|, (?=part\b)", re.IGNORECASE)
#: A phrase goes on in "Robust and Adaptive Control" and in "Hands-on".
_WITHIN_PHRASES = frozenset(("and", "or", "on"))
_AFTER_PHRASES = STOP_WORDS | {"ii", "iii", "part"}
#: A subject ends a phrase in at least this share of the titles that have it, which an adjective does not.
_MIN_ENDING_SHARE = 0.2
_MAX_KEYWORD_WORDS = 3


class Completions:
    """One serves all the narrowings of its view, so a caller checks what it gives against its own."""

    def __init__(self, view: CatalogueView) -> None:
        self._view = view
        self._columns, self._table = view.bundle.columns, view.bundle.suggestions
        self._platform = platform_field(view.fields)
        self._name_kinds = {"org": SuggestionKind.PROVIDER, "instructors": SuggestionKind.PERSON}
        if self._platform:
            self._name_kinds[self._platform] = SuggestionKind.PROVIDER

    def edited(self, view: CatalogueView) -> "Completions":
        """For the view after more edits. Which keywords stand alone waits for the next index run, as keywords do."""
        other, labels = Completions(view), view.bundle.columns.labels
        kept = ["fragments"]
        if other._name_kinds == self._name_kinds and all(
            labels[f] is self._columns.labels[f] for f in self._name_kinds
        ):
            kept += ["names", "name_index"]
        vars(other).update((name, vars(self)[name]) for name in kept if name in vars(self))
        return other

    @cached_property
    def names(self) -> list[str]:
        """Providers and people, one field's labels after another's."""
        labels = self._columns.labels
        return [
            platform_name(label) if field == self._platform else label
            for field in self._name_kinds
            for label in labels[field]
        ]

    @cached_property
    def name_index(self) -> SuggestionIndex:
        kinds = [kind for field, kind in self._name_kinds.items() for _ in self._columns.labels[field]]
        return SuggestionIndex.of(
            entry for number, name in enumerate(self.names) for entry in from_each_word(name, kinds[number], number)
        )

    def name_counts(self, visible: Mask) -> Rows:
        """How many of the courses have each of the `names`. A platform counts only in place of a provider."""
        rows = np.flatnonzero(visible)
        without_org = np.delete(rows, self._columns.values_of("org", rows)[1])
        return np.concatenate(
            [self._label_counts(field, without_org if field == self._platform else rows) for field in self._name_kinds]
        )

    def _label_counts(self, field: str, rows: Rows) -> Rows:
        return np.bincount(self._columns.values_of(field, rows)[0], minlength=len(self._columns.labels[field]))

    def codes(self, start: str) -> Iterator[list[int]]:
        """The courses of each code whose key starts so. MATH 21A comes before MATH 212."""
        keys = self._code_keys
        found = keys[bisect_left(keys, start) : bisect_left(keys, start + "\U0010ffff")]
        return (self._columns.codes[key] for key in sorted(found, key=lambda key: sum(map(str.isdigit, key))))

    def titles_with(self, key: str) -> Iterator[tuple[int, str]]:
        """The course and key of each title that has these words, the last of them perhaps only begun."""
        text, starts, rows = self._titles
        at = text.find(f" {key}")
        while at >= 0:
            line = bisect_right(starts, at) - 1
            yield rows[line], text[starts[line] : starts[line + 1]]
            at = text.find(f" {key}", starts[line + 1])

    @cached_property
    def fragments(self) -> set[str]:
        """The keys of keywords that do not stand alone, such as "robust".

        One that does is a subject or a skill, or often ends a phrase of a title and is no adverb.
        """
        table = self._table
        keys = {table.keys[at] for at in np.flatnonzero((table.kinds == SuggestionKind.KEYWORD) & ~table.inner)}
        tags, (used, ending) = self._tags(), self._title_phrases(keys | {f"{key}s" for key in keys})

        def stands_alone(key: str) -> bool:
            return key in tags or (ending[key] > _MIN_ENDING_SHARE * used[key] and not key.endswith("ly"))

        return {key for key in keys if not stands_alone(key) and (used[key] or not stands_alone(f"{key}s"))}

    def _tags(self) -> set[str]:
        rows = np.flatnonzero(self._view.visible)
        return {
            suggestion_key(label)
            for field in ("subjects", "skills")
            for label in compress(self._columns.labels[field], self._label_counts(field, rows))
        }

    def _title_phrases(self, keywords: set[str]) -> tuple[Counter[str], Counter[str]]:
        """How often titles have each keyword, and how often it ends a phrase there."""
        used, ending, bundle = Counter[str](), Counter[str](), self._view.bundle
        stop_words = bundle.word_forms.stop_words if bundle.word_forms else {}
        endings = _AFTER_PHRASES.union(
            *(stop_words.get(one.name.lower(), ()) for one in bundle.vocabulary.languages[1:])
        )
        endings -= _WITHIN_PHRASES
        for title in set(self._titles[0].splitlines()):
            tokens = title.split()
            for end, (_, after) in enumerate(pairwise([*tokens, "0"]), 1):
                for start in range(max(0, end - _MAX_KEYWORD_WORDS), end):
                    if (key := " ".join(tokens[start:end])) in keywords:
                        used[key] += 1
                        ending[key] += after in endings or after.isdigit()
        return used, ending

    @cached_property
    def _code_keys(self) -> list[str]:
        return sorted(self._columns.codes)

    @cached_property
    def _titles(self) -> tuple[str, list[int], list[int]]:
        """The keys of the titles as one text, where each starts, and whose it is."""
        table = self._table
        entries = np.flatnonzero(table.kinds == SuggestionKind.COURSE)
        entries = entries[self._view.visible[table.numbers[entries]]]
        lines = [f" {table.keys[at]} \n" for at in entries.tolist()]
        return "".join(lines), starts_of(map(len, lines)).tolist(), table.numbers[entries].tolist()


def phrase_from(title: str, key: str) -> str | None:
    """The title from the words of the key to the end of that part of it, where a phrase is sure to be whole."""
    for part in _TITLE_BREAK.split(title):
        found = list(WORD.finditer(part))
        folded = [f"{fold(word[0])} " for word in found]
        for at, word in enumerate(found):
            if "".join(folded[at:]).startswith(key):
                return part[word.start() : found[-1].end()]
    return None
