"""Autocomplete. It offers only what a visible course has, and forgives a typing error or two."""

from bisect import bisect_left
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from query_rewriter.spelling.speller import Speller
from search_core.analysis import fold, name_key, singular, words
from search_core.learned import Popular
from search_core.ragged import Scores
from search_core.suggestions import SuggestionKind, suggestion_key
from search_core.view import CatalogueView
from search_service.reply import Suggestion

#: A longer text is no start of a keyword or a title.
_MAX_TYPED = 100
#: Many learners type the same first letters, so a small cache answers most keystrokes.
_CACHED = 4096
#: Texts that finish only the last word are guesses, so they take a small part of the list.
_ENDINGS = 3
#: Merits are the logarithm of a count of courses. A match at a later word needs 4 times the courses to rank alike,
#: and one that takes an edit 50 times.
_INNER = -1.5
_PER_EDIT = -4.0
#: A title of average quality ranks between keywords of one course and of two.
_TITLE = 0.5


class Suggester:
    def __init__(self, view: CatalogueView, speller: Speller, prior: Scores) -> None:
        self._view = view
        self._speller = speller
        self._table = table = view.bundle.suggestions
        counts: dict[SuggestionKind, NDArray[Any]] = {
            SuggestionKind.KEYWORD: view.keyword_counts,
            SuggestionKind.ENTITY: view.entity_counts,
            SuggestionKind.COURSE: view.visible,
        }
        self._merits = np.full(len(table.keys), -np.inf)
        for kind, count in counts.items():
            at = np.flatnonzero(table.kinds == kind)
            at = at[count[table.numbers[at]] > 0]
            numbers = table.numbers[at]
            self._merits[at] = prior[numbers] + _TITLE if kind == SuggestionKind.COURSE else np.log(count[numbers])
        self._merits += _INNER * table.inner
        self._popular = sorted(
            (suggestion_key(one.text), one) for one in view.bundle.learned.popular if self._may_offer(one)
        )
        self._remembered = lru_cache(_CACHED)(self._suggest)

    def suggest(self, text: str, size: int) -> list[Suggestion]:
        return list(self._remembered(text[:_MAX_TYPED], size))

    def _suggest(self, text: str, size: int) -> list[Suggestion]:
        key = suggestion_key(text)
        if not key or not size:
            return []
        found = {name_key(one): Suggestion(one, "query") for one in self._typed_by_others(key)[: (size + 2) // 3]}
        self._add(found, {key + " " * text[-1].isspace(): 0}, size)
        if not found and not self._reads_well(key) and (corrected := self._speller.correct(text)):
            self._add(found, {suggestion_key(corrected): 0}, size)
            # The speller knows the words of courses that a filter leaves out, and those must not be repeated.
            if self._has_keywords(words(corrected)[:-1], besides=words(text)):
                text, key = corrected, suggestion_key(corrected)
        if len(found) < size and not text[-1].isspace():
            for ending in self._endings(words(text), size - len(found)):
                found.setdefault(name_key(ending.text), ending)
        if not found:
            near = self._near_prefixes(key)
            # An error in an earlier word is likelier than that the last is both unfinished and wrong.
            earlier = {start: edits for start, edits in near.items() if start.split()[-1:] == key.split()[-1:]}
            self._add(found, earlier, size)
            if not found:
                self._add(found, near, size)
        return list(found.values())

    def _has_keywords(self, lead: list[str], besides: list[str]) -> bool:
        """Whether each word that was not typed is part of a keyword of some course in the view."""
        if not self._view.is_narrowed:
            return True
        keys = [singular(word) for word in lead]
        covered = {at for start, end, _ in self._view.keywords_in(keys) for at in range(start, end)}
        return all(at in covered or word in besides for at, word in enumerate(lead))

    def _typed_by_others(self, key: str) -> list[str]:
        start, end = (bisect_left(self._popular, (bound,)) for bound in (key, key + "\U0010ffff"))
        return [one.text for _, one in sorted(self._popular[start:end], key=lambda entry: -entry[1].clients)]

    def _may_offer(self, popular: Popular) -> bool:
        """Only words that visible courses use, which keeps out abuse, people's names and hidden courses."""
        bundle, view = self._view.bundle, self._view
        chosen = bundle.columns.row_of.get(popular.course)
        return (
            chosen is not None
            and bool(view.visible[[chosen, *bundle.suggestions.titled(popular.text)]].all())
            and all(view.vocabulary.count(fold(word)) for word in words(popular.text))
        )

    def _reads_well(self, key: str) -> bool:
        """Whether the catalogue has each finished word after the one before it, and a word that starts as the last."""
        vocabulary, (*lead, last) = self._view.vocabulary, key.split()
        pairs = pairwise(map(vocabulary.number, lead))
        return (
            self._are_common(lead)
            and all(vocabulary.pair_count(*pair) for pair in pairs)
            and bool(lead and self._table.starting(last))
        )

    def _are_common(self, typed: list[str]) -> bool:
        return all(self._view.vocabulary.count(fold(word)) >= 2 for word in typed)

    def _endings(self, typed: list[str], size: int) -> list[Suggestion]:
        """The text with its last word finished as a keyword, if the catalogue uses the words before it."""
        lead, start = typed[:-1], fold(typed[-1])
        if not lead or len(start) < 2 or not self._are_common(lead):
            return []
        found: dict[str, Suggestion] = {}
        self._add(found, {start: 0}, 2 * _ENDINGS)
        texts = [one.text for one in found.values() if one.id is None and suggestion_key(one.text).startswith(start)]
        return [Suggestion(" ".join([*lead, text]), "keyword") for text in texts[: min(size, _ENDINGS)]]

    def _near_prefixes(self, key: str) -> dict[str, int]:
        """The starts of keys that lie within an edit or two, and how many. The first letter is right or swapped."""
        if len(key) < 4:
            return {}
        keys, edits = self._table.keys, 1 if len(key) < 8 else 2
        spans = [self._table.starting(start) for start in (key[0], key[1] + key[0])]
        starts = {whole[: len(key) + 1] for span in spans for whole in keys[span.start : span.stop]}
        starts |= {start[:length] for start in starts for length in (len(key) - 1, len(key))}
        near = process.extract(key, sorted(starts), scorer=OSA.distance, score_cutoff=edits, limit=20)
        return {start: int(distance) for start, distance, _ in near}

    def _add(self, found: dict[str, Suggestion], prefixes: dict[str, int], size: int) -> None:
        ranked: list[tuple[float, int]] = []
        for prefix, edits in prefixes.items():
            span = self._table.starting(prefix)
            merits = self._merits[span.start : span.stop]
            best = np.argpartition(-merits, 8 * size)[: 8 * size].tolist() if len(span) > 8 * size else range(len(span))
            ranked += [(-merits.item(at) - _PER_EDIT * edits, span[at]) for at in best]
        for demerit, at in sorted(ranked):
            if len(found) == size or demerit == np.inf:
                break
            suggestion = self._suggestion(at)
            found.setdefault(name_key(suggestion.text), suggestion)

    def _suggestion(self, at: int) -> Suggestion:
        bundle, kind, number = self._view.bundle, self._table.kinds.item(at), self._table.numbers.item(at)
        if kind == SuggestionKind.COURSE:
            course = bundle.courses[number]
            return Suggestion(course.title, "course", course.id)
        if kind == SuggestionKind.ENTITY:
            return Suggestion(bundle.knowledge.entities[number].name, "entity")
        return Suggestion(bundle.keywords.texts[number], "keyword")
