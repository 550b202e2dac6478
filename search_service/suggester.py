"""Autocomplete. It offers only what a visible course has, and forgives a typing error or two."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from query_rewriter.spelling.speller import Speller
from search_core.analysis import STOP_WORDS, code_key, fold, name_key, words
from search_core.caching import cached_method
from search_core.knowledge.base import MINED
from search_core.learned import Popular
from search_core.offering import providers, term
from search_core.ragged import Scores
from search_core.suggestions import SuggestionIndex, SuggestionKind, suggestion_key
from search_core.view import CatalogueView
from search_service.completions import Completions, phrase_from
from search_service.reply import Suggestion

#: A longer text is no start of a keyword or a title.
_MAX_TYPED = 100
#: Many learners type the same first letters, so a small cache answers most keystrokes.
_CACHED = 4096
#: Phrases from within titles take a small part of the list, and add a few words at most.
_PHRASES = 3
_PHRASE_WORDS = 3
#: These bound the work of one keystroke.
_TITLES_READ = 30
_ENDINGS_READ = 10
#: So many courses of one title are offered, out of so many looked at, until the whole title has been typed.
_NAMESAKES = 2
_NAMESAKES_READ = 8
#: Merits are the logarithm of a count of courses. A match at a later word needs 4 times the courses to rank alike,
#: and one that takes an edit 50 times.
_INNER = -1.5
_PER_EDIT = -4.0
#: A title of average quality ranks between keywords of one course and of two.
_TITLE = 0.5
#: Far fewer learners look for a person than for a subject of as many courses.
_PERSON = -1.5

#: Suggestions in their order, by all that a learner could tell them apart by.
_Found = dict[tuple[str, ...], Suggestion]


class Suggester:
    def __init__(self, view: CatalogueView, completions: Completions, speller: Speller, prior: Scores) -> None:
        self._view = view
        self._completions = completions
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
        self._remembered = cached_method(self._suggest, _CACHED)

    def suggest(self, text: str, size: int) -> list[Suggestion]:
        return list(self._remembered(text[:_MAX_TYPED], size))

    def _suggest(self, text: str, size: int) -> list[Suggestion]:
        key = suggestion_key(text)
        if not key or not size:
            return []
        found: _Found = {}
        _fill(found, (Suggestion(one, "query") for one in self._typed_by_others(key)), (size + 2) // 3)
        if any(map(str.isdigit, key)):
            _fill(found, self._codes(key), size)
        self._complete(found, key + " " * text[-1].isspace(), size)
        if not found and not self._reads_well(key) and (corrected := self._speller.correct(text)):
            key = suggestion_key(corrected)
            self._complete(found, key, size)
        if not found:
            near = self._near_prefixes(key)
            # An error in an earlier word is likelier than that the last is both unfinished and wrong.
            earlier = {start: edits for start, edits in near.items() if start.split()[-1:] == key.split()[-1:]}
            self._add(found, earlier, size)
            if not found and not self._reads_well(key):
                self._add(found, near, size)
        return list(found.values())

    def _complete(self, found: _Found, key: str, size: int) -> None:
        self._add(found, {key: 0}, size)
        _fill(found, self._phrases(key), min(size, len(found) + _PHRASES))
        _fill(found, self._codes(key), size)
        if not found:
            _fill(found, self._endings(key), min(size, _PHRASES))

    @cached_property
    def _name_merits(self) -> NDArray[np.float64]:
        table = self._completions.name_index
        counts = self._completions.name_counts(self._view.visible)[table.numbers]
        merits = np.log(counts, out=np.full(len(counts), -np.inf), where=counts > 0)
        return merits + _INNER * table.inner + _PERSON * (table.kinds == SuggestionKind.PERSON)

    def _typed_by_others(self, key: str) -> list[str]:
        start, end = (bisect_left(self._popular, (bound,)) for bound in (key, key + "\U0010ffff"))
        return [one.text for _, one in sorted(self._popular[start:end], key=lambda entry: -entry[1].clients)]

    def _may_offer(self, popular: Popular) -> bool:
        """Only words that visible courses use, which keeps out abuse, people's names and hidden courses."""
        bundle, view = self._view.bundle, self._view
        chosen = bundle.columns.row_of.get(popular.course)
        titled = [row for row in bundle.suggestions.titled(popular.text) if bundle.is_present[row]]
        return (
            chosen is not None
            and bool(view.visible[[chosen, *titled]].all())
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

    def _codes(self, key: str) -> Iterator[Suggestion]:
        """Spaces count until a digit is typed, or "the a" would be the start of THEA 101."""
        view, has_digit = self._view, any(map(str.isdigit, key))
        for rows in self._completions.codes(code_key(key)):
            course = next((view.course(row) for row in rows if view.visible[row]), None)
            if course and (has_digit or suggestion_key(course.code).startswith(key)):
                yield Suggestion(course.code, "code", details=(course.title, *providers(course)))

    def _phrases(self, key: str) -> Iterator[Suggestion]:
        """Several words, finished as titles finish them."""
        if " " not in key:
            return
        typed = len(key.split())
        titles = (self._view.bundle.courses[row].title for row, _ in islice(self._titles_with(key), _TITLES_READ))
        phrases = Counter(filter(None, (phrase_from(title, key) for title in titles)))
        for phrase in sorted(phrases, key=lambda phrase: (-phrases[phrase], len(phrase))):
            if len(words(phrase)) <= typed + _PHRASE_WORDS and suggestion_key(phrase) != key.strip():
                yield Suggestion(phrase, "keyword")

    def _endings(self, key: str) -> Iterator[Suggestion]:
        """The last word finished as any keyword. After other words, as a whole one that shares a title with them."""
        table, (*lead, last) = self._table, key.split(" ")
        if len(last) < 2 or not self._are_common(lead):
            return
        needed = set(lead) - STOP_WORDS
        for _, at in islice(_best_first(table, self._merits, {last: 0}), _ENDINGS_READ):
            if table.kinds.item(at) != SuggestionKind.KEYWORD or table.inner[at]:
                continue
            ending, keyword = table.keys[at], self._view.bundle.keywords.texts[table.numbers.item(at)]
            if lead:
                is_shared = any(needed.issubset(title.split()) for _, title in self._titles_with(f"{ending} "))
                fits = is_shared and ending not in self._completions.fragments
            else:
                fits = " " not in ending
            if fits:
                yield Suggestion(" ".join([*lead, keyword]), "keyword")

    def _titles_with(self, key: str) -> Iterator[tuple[int, str]]:
        return ((row, title) for row, title in self._completions.titles_with(key) if self._view.visible[row])

    def _near_prefixes(self, key: str) -> dict[str, int]:
        """The starts of keys that lie within an edit or two, and how many. The first letter is right or swapped."""
        if len(key) < 4:
            return {}
        edits = 1 if len(key) < 8 else 2
        tables = (self._table, self._completions.name_index)
        spans = [(table.keys, table.starting(start)) for table in tables for start in (key[0], key[1] + key[0])]
        starts = {whole[: len(key) + 1] for keys, span in spans for whole in keys[span.start : span.stop]}
        starts |= {start[:length] for start in starts for length in (len(key) - 1, len(key))}
        near = process.extract(key, sorted(starts), scorer=OSA.distance, score_cutoff=edits, limit=20)
        return {start: int(distance) for start, distance, _ in near}

    def _add(self, found: _Found, prefixes: dict[str, int], size: int) -> None:
        """Names take at most half of the list, unless nothing else starts so."""
        named = self._completions.name_index, self._name_merits
        names = [(rank, self._name(at)) for rank, at in islice(_best_first(*named, prefixes), 2 * size)]
        # A provider that is also a keyword, or a name found in the text, is offered as the provider.
        known = {_identity(name): name for _, name in reversed(names)}
        ranked = heapq.merge(names[: (size + 1) // 2], self._texts(prefixes, size), key=lambda pair: pair[0])
        _fill(found, (known.get(_identity(one), one) for _, one in ranked), size)
        _fill(found, (name for _, name in names), size)

    def _name(self, at: int) -> Suggestion:
        table = self._completions.name_index
        name = self._completions.names[table.numbers.item(at)]
        return Suggestion(name, "person" if table.kinds.item(at) == SuggestionKind.PERSON else "provider")

    def _texts(self, prefixes: dict[str, int], size: int) -> Iterator[tuple[float, Suggestion]]:
        """Keywords, entities and courses, each with its rank."""
        table = self._table
        read, namesakes, offered = Counter[str](), Counter[str](), set[tuple[str, ...]]()
        for rank, at in _best_first(table, self._merits, prefixes):
            key, kind, number = table.keys[at], table.kinds.item(at), table.numbers.item(at)
            if kind != SuggestionKind.COURSE:
                if whole := self._whole(kind, number):
                    yield rank, whole
            elif namesakes[key] < (most := size if key in prefixes else _NAMESAKES):
                read[key] += 1
                if (
                    read[key] <= _NAMESAKES_READ * most
                    and _identity(course := self._course(number, key)) not in offered
                ):
                    offered.add(_identity(course))
                    namesakes[key] += 1
                    yield rank, course

    def _whole(self, kind: int, number: int) -> Suggestion | None:
        """The keyword or entity, unless it is a fragment. A knowledge base's names are whole."""
        bundle, fragments = self._view.bundle, self._completions.fragments
        if kind == SuggestionKind.KEYWORD:
            text = bundle.keywords.texts[number]
            return None if suggestion_key(text) in fragments else Suggestion(text, "keyword")
        entity = bundle.knowledge.entities[number]
        # A name with a number that was found in the text is most often a code, which is offered as one.
        has_number = any(word[0].isdigit() for word in words(entity.name)[1:])
        if entity.id.startswith(MINED) and (has_number or suggestion_key(entity.name) in fragments):
            return None
        return Suggestion(entity.name, "entity")

    def _course(self, row: int, key: str = "") -> Suggestion:
        """Under the title that has the key, if it has titles in several languages."""
        course = self._view.course(row)
        title = next((other for other in course.other_titles if suggestion_key(other) == key), course.title)
        details = (*providers(course), course.code, term(course, self._view.roles))
        return Suggestion(title, "course", course.id, tuple(filter(None, details)))


def _best_first(
    table: SuggestionIndex, merits: NDArray[np.float64], prefixes: dict[str, int]
) -> Iterator[tuple[float, int]]:
    """The rank and place of each entry that may be offered and has one of the prefixes, which cost so many edits."""

    def starting(prefix: str, edits: int) -> Iterator[tuple[float, int]]:
        span = table.starting(prefix)
        ranks = -merits[span.start : span.stop] - _PER_EDIT * edits
        order = np.argsort(ranks, kind="stable")[: np.isfinite(ranks).sum()]
        return ((ranks.item(at), span[at]) for at in order)

    return heapq.merge(*(starting(prefix, edits) for prefix, edits in prefixes.items()))


def _identity(suggestion: Suggestion) -> tuple[str, ...]:
    """All that searches for the same text is one suggestion."""
    text = name_key(suggestion.text).removeprefix("the ")
    return (text,) if suggestion.id is None else (text, "course", *suggestion.details)


def _fill(found: _Found, suggestions: Iterable[Suggestion], size: int) -> None:
    """Reads no more of the suggestions than it needs. A keyword that repeats a title above it adds nothing."""
    if len(found) >= size:
        return
    for suggestion in suggestions:
        identity = _identity(suggestion)
        if suggestion.kind != "keyword" or all(other[0] != identity[0] for other in found):
            found.setdefault(identity, suggestion)
        if len(found) == size:
            return
