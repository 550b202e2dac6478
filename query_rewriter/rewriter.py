"""Typed text to a Rewrite: spelling, wishes, operators, and a slot for each word. No model is run here."""

import re
import unicodedata
from dataclasses import replace

from query_rewriter.completion import completions
from query_rewriter.query_rules import QueryRules
from query_rewriter.spelling.speller import Speller
from query_rewriter.stages import optional
from query_rewriter.syntax import OPERATORS, QUOTED, Conjunction, parse
from query_rewriter.wishes import read_wishes
from search_core.analysis import STOP_WORDS, fold, name_key, singular, words
from search_core.rewrite import Alternative, Clause, Origin, Preference, Rewrite, Slot
from search_core.settings import Ranking
from search_core.view import CatalogueView

_MAX_SLOTS = 64
_MAX_CODE_WORDS = 4
#: Between two short runs of words a lower-case "or" is an operator. In a sentence it is only a word.
_EITHER = re.compile(r"\s*((?:[^\s\"()]+ ){1,3}?)or ((?:[^\s\"()]+ ?){1,3})\s*")
#: With these alone beside a wish, a learner is browsing.
_ANY_COURSE = frozenset(["course", "class", "lesson", "online", "mooc", "tutorial", "all"])
_SYNONYM_WEIGHT = 0.9


class Rewriter:
    def __init__(self, view: CatalogueView, rules: QueryRules) -> None:
        self._bundle = view.bundle
        self._view = view
        self.rules = rules
        self.speller = Speller(view.bundle, view.vocabulary, rules.protected)

    def rewrite(self, text: str, ranking: Ranking, degraded: list[str], *, spell: bool = True) -> Rewrite:
        if not text.strip():
            return Rewrite((Clause("", ()),))
        text, corrected = unicodedata.normalize("NFC", text), None
        parse(text, self._phrase_length)  # refuses a costly query before any time goes on its spelling
        # A course's title is found by typing it, whatever slips, wishes and operators it seems to hold.
        is_title = self._is_title(text)
        if spell and ranking.spelling and not is_title:
            corrected = optional("spelling", degraded, self.speller.correct, text, self._codes(words(text)))
        if corrected:
            text, is_title = corrected, self._is_title(corrected)
        preferences, wished = tuple[Preference, ...](), frozenset[str]()
        if ranking.preferences:
            wishes = read_wishes(text, self._bundle.columns, self._is_term, is_title=is_title)
            preferences, wished = wishes.preferences, wishes.kept
            rest = set(map(fold, _telling(words(wishes.text), True))) - wished
            if preferences and _ANY_COURSE.issuperset(map(singular, rest)):
                return Rewrite((Clause("", ()),), corrected, preferences)
            text = wishes.text
        either = None if is_title else _EITHER.fullmatch(text)
        if either and not any(STOP_WORDS.issuperset(map(fold, words(side))) for side in either.groups()):
            text = f"{either[1]}OR {text[either.start(2) :]}"
        clauses = [self._clause(one, text, wished, ranking) for one in parse(text, self._phrase_length)]
        return Rewrite(tuple(one for one in clauses if one.slots or one.excluded), corrected, preferences)

    def literal(self, text: str) -> Clause:
        return Clause(
            text, (Slot((Alternative(text, tuple(self._bundle.analyzer.terms(text)), "quoted"),), required=True),)
        )

    def with_alternative(self, clause: Clause, mention: str, other: str, origin: Origin, weight: float) -> Clause:
        """Lets `other` fill the slots of the mention's words. They share its weight, so it counts once."""
        analyzer = self._bundle.analyzer
        mentioned, terms = set(analyzer.terms(mention)), tuple(analyzer.terms(other))
        own = [
            slot for slot in clause.slots if mentioned.issuperset(slot.alternatives[0].terms) and not _is_phrase(slot)
        ]
        if not own or not terms or any(choice.terms == terms for choice in own[0].alternatives):
            return clause
        choice = Alternative(other, terms, origin, weight / len(own))
        slots = (
            replace(slot, alternatives=(*slot.alternatives, choice)) if slot in own else slot for slot in clause.slots
        )
        return replace(clause, slots=tuple(slots))

    def _clause(self, search: Conjunction, text: str, wished: frozenset[str], ranking: Ranking) -> Clause:
        analyzer, vocabulary = self._bundle.analyzer, self._view.vocabulary
        phrases = [slot for part in search.parts if part.quoted for slot in self.literal(part.text).slots]
        loose = [(word, part.required) for part in search.parts if not part.quoted for word in words(part.text)]
        typed = [word for word, _ in loose]
        telling = _telling(typed, bool(phrases))
        weak = {
            word
            for word in telling
            if fold(word) in wished or singular(word) in _ANY_COURSE & vocabulary.domain_stop_words
        }
        slots = {
            term: Slot((Alternative(word, (term,)),), required, word in weak and not required and weak != telling)
            for word, required in loose
            if word in telling
            for term in analyzer.word_terms(word)
        }
        plain = " ".join(" ".join(part.text for part in search.parts).replace("*", " ").split())
        starred = text.endswith("*")
        if typed and not search.parts[-1].quoted and text.removesuffix("*").endswith(typed[-1]):
            protected = not starred and self._is_whole(typed[-1])
            if not protected and (longer := completions(typed, starred, vocabulary, analyzer)):
                last = Alternative(typed[-1], analyzer.word_terms(typed[-1]))
                slots[last.terms[0]] = Slot((last, *longer), loose[-1][1])
                if not starred or not vocabulary.count(fold(typed[-1])):
                    plain = plain.removesuffix(typed[-1]) + longer[0].text

        keys = [singular(word) for word in typed]
        terms = [" ".join(typed[start:end]) for start, end, _ in self._view.keywords_in(keys) if end - start > 1]
        together = [
            Slot((Alternative(term, tuple(analyzer.terms(term)), "phrase", ranking.phrases),), optional=True)
            for term in dict.fromkeys(terms)
            if ranking.phrases
        ]
        clause = Clause(
            plain,
            tuple(
                slot
                for at, slot in enumerate((*phrases, *slots.values(), *together))
                if slot.required or at < _MAX_SLOTS
            ),
            () if phrases or any(required for _, required in loose) else self._codes(typed),
            tuple(self._clause(other, "", frozenset(), ranking) for other in search.excluded),
        )
        synonyms = list(self.rules.synonyms(keys))
        for start, end, other in synonyms:
            clause = self.with_alternative(clause, " ".join(typed[start:end]), other, "synonym", _SYNONYM_WEIGHT)
        # The models may not know the operator's terms.
        return replace(clause, text=", ".join([plain, *(other for _, _, other in synonyms[:2])]))

    def _is_whole(self, word: str) -> bool:
        """A name that the catalogue does not use, such as "cpp", is for the linker and not for completion."""
        named = self._bundle.knowledge.linker.count(word) > 0 and not self._bundle.vocabulary.count(fold(word))
        return (named and len(word) > 2) or singular(word) in self.rules.protected

    def _is_title(self, text: str) -> bool:
        return not QUOTED.search(text) and bool(self._view.titled(text))

    def _is_term(self, text: str) -> bool:
        number = self._bundle.keywords.numbers.get(name_key(text))
        return number is not None and bool(self._view.keyword_counts[number])

    def _phrase_length(self, tokens: list[str]) -> int:
        plain = [token for token in tokens if token.isalnum() and token not in OPERATORS]
        fits = (
            n for n in (3, 2) if len(tokens) >= n and plain[:n] == tokens[:n] and self._is_term(" ".join(tokens[:n]))
        )
        return next(fits, 1)

    def _codes(self, typed: list[str]) -> tuple[str, ...]:
        """Course codes in the text, however they are spaced. A bare number or word counts only as the whole text."""
        folded, codes = list(map(fold, typed)), self._bundle.columns.codes
        spans = (
            "".join(folded[start : start + length])
            for start in range(len(folded))
            for length in range(1, _MAX_CODE_WORDS + 1)
        )
        keys = ["".join(folded), *(key for key in spans if not key.isalpha() and not key.isdigit())]
        return tuple(dict.fromkeys(key for key in keys if key in codes and self._view.visible[codes[key]].any()))


def _telling(typed: list[str], has_phrase: bool) -> set[str]:
    """The words without stop words, unless nothing else is left. "IT" among lower case is no stop word."""
    shouted = all(word.isupper() for word in typed)
    kept = {
        word for word in typed if fold(word) not in STOP_WORDS or (word.isupper() and len(word) > 1 and not shouted)
    }
    return kept if kept or has_phrase else set(typed)


def _is_phrase(slot: Slot) -> bool:
    return slot.alternatives[0].origin != "typed"
