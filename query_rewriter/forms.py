"""What a query's words gain from their language: their other forms, and knowing which are stop words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice, product
from math import log

import msgspec

from search_core.analysis import WORD, fold, is_unspaced, words
from search_core.morphology import plain
from search_core.rewrite import Alternative, Slot
from search_core.view import CatalogueView
from search_core.word_forms import Form, WordForms

#: Just below the word as it was typed.
_WEIGHT = 0.9
#: The commonest forms of one word, and of a whole search. Each is a term in every field, and a cluster limits those.
_MAX_WORD_FORMS = 16
_MAX_FORMS = 64
#: A word with this share of English text is taken for English, whatever the query's language.
_NATIVE_SHARE = 3e-6
_VOWELS = frozenset("aeiouy")


class QueryForms(msgspec.Struct, frozen=True):
    """Each word is judged by itself too, because a short query's language is often unknown or mistaken."""

    view: CatalogueView
    tables: WordForms
    #: The query's, in lower case, if it is English or the catalogue has forms in it. Otherwise empty.
    language: str

    @classmethod
    def of(cls, view: CatalogueView, language: str) -> "QueryForms | None":
        """None if the catalogue has no forms. `language` is an English name, or empty."""
        tables, name = view.bundle.word_forms, language.lower().partition(" ")[0]
        if tables is None or not tables.stop_words:
            return None
        return cls(view, tables, name if name == "english" or name in tables.stop_words else "")

    def stop_words(self, typed: Sequence[str], text: str) -> set[str]:
        """A word that ends a query is none, as in "traitement du son", and nor is the letter in "langage c avancé"."""
        foreign = [word for word in typed if not self._is_native(word)] if len(typed) > 1 else []
        if not foreign:
            return set()
        languages = {self.language} & self.tables.stop_words.keys()
        languages = languages or set.intersection(*(set(self.tables.uses(word)) for word in foreign))
        return {
            word
            for word in typed
            if any(plain(word) in self.tables.stop_words[language] for language in languages)
            and word != typed[-1]
            and (len(word) > 1 or not word.isascii() or word in _VOWELS or f"{word}'" in text.replace("’", "'"))
        }

    def is_compound_part(self, word: str) -> bool:
        return not self.view.vocabulary.count(fold(word)) and not self._is_native(word) and bool(self.tables.uses(word))

    def with_stems(self, slots: Sequence[Slot]) -> list[Slot]:
        """A word that is being completed is left alone: the start of one word is the stem of others by chance."""
        limit = min(_MAX_WORD_FORMS, _MAX_FORMS // max(1, len(slots)))
        return [
            replace(slot, alternatives=(slot.alternatives[0], *others))
            if len(slot.alternatives) == 1 and (others := self._same_stem(slot.alternatives[0], limit))
            else slot
            for slot in slots
        ]

    def with_plurals(self, slot: Slot) -> Slot:
        """For a slot that is matched by exact forms."""
        own, analyzer = slot.alternatives[0], self.view.bundle.analyzer
        choices = [
            (word, *(form.word for form in self._found(word, self.tables.in_other_number))) for word in words(own.text)
        ]
        spelt = {own.exact: own}
        for chosen in map(list, islice(product(*choices), 1, _MAX_WORD_FORMS)):
            text = WORD.sub(lambda _, rest=chosen: rest.pop(0), own.text)
            exact = analyzer.exact_terms(text)
            spelt.setdefault(exact, Alternative(text, tuple(analyzer.terms(text)), "form", _WEIGHT, exact))
        return replace(slot, alternatives=(*spelt.values(), *slot.alternatives[1:]))

    def _same_stem(self, typed: Alternative, limit: int) -> list[Alternative]:
        forms, analyzer = self._found(typed.text, self.tables.with_stem_of), self.view.bundle.analyzer
        if not forms:
            return []
        by_terms: dict[tuple[str, ...], Form] = {}
        for form in forms:
            by_terms.setdefault(analyzer.word_terms(form.word), form)
        # BM25 would prize a rare form above the typed one, so each is scaled to the rarity of the commonest.
        return [
            Alternative(form.word, terms, "form", round(_WEIGHT * self._rarity(forms[0]) / self._rarity(form), 3))
            for terms, form in islice(by_terms.items(), limit)
            if terms != typed.terms
        ]

    def _found(self, word: str, look_up: Callable[[str, str], list[Form]]) -> list[Form]:
        """In the query's language and in those that have the word, or failing that in any. The commonest is first."""
        if is_unspaced(word) or len(word) < 3:
            return []
        own = [one for one in (self.language, self.view.bundle.analyzer.language) if one in self.tables.stop_words]
        if self._is_native(word):
            return self._visible(form for language in own for form in look_up(word, language)) if own else []
        likely = dict.fromkeys((*own, *self.tables.uses(word)))
        found = self._visible(form for language in likely for form in look_up(word, language))
        if found or self.view.vocabulary.count(fold(word)):
            return found
        return self._visible(form for language in self.tables.stop_words for form in look_up(word, language))

    def _is_native(self, word: str) -> bool:
        """Whether the word is English in a catalogue whose index is stemmed as English, and so needs no forms."""
        vocabulary = self.view.vocabulary
        if self.view.bundle.analyzer.language not in ("english", "porter") or not word.isascii():
            return False
        if (number := vocabulary.number(fold(word))) is None:
            return False
        if vocabulary.general[number] > (0 if self.language == "english" else _NATIVE_SHARE):
            return True
        return bool(vocabulary.counts[number] > 2 * sum(self.tables.uses(word).values()))

    def _visible(self, forms: Iterable[Form]) -> list[Form]:
        vocabulary = self.view.vocabulary
        shown = (form for form in forms if vocabulary.number(form.word) not in vocabulary.withheld)
        return sorted(shown, key=lambda form: (-form.courses, form.word))

    def _rarity(self, form: Form) -> float:
        return log(1 + self.view.bundle.manifest.courses / form.courses)
