"""One parsed search to a Clause, with a slot for each word and alternatives from its forms, completion and synonyms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec

from query_rewriter.codes import NamedCodes
from query_rewriter.completion import completions
from query_rewriter.directory import Directory
from query_rewriter.forms import QueryForms
from query_rewriter.query_rules import QueryRules
from query_rewriter.syntax import Conjunction, Operand
from query_rewriter.titles import SAME_NUMBER
from search_core.analysis import STOP_WORDS, fold, singular, with_each_word, words
from search_core.analyzer import Analyzer
from search_core.rewrite import Alternative, Clause, Origin, Slot
from search_core.view import CatalogueView

#: Words that could describe any course.
GENERIC_WORDS = frozenset(["course", "class", "lesson", "online", "mooc", "tutorial", "all"])
#: An engine's time grows with the terms of its query, and further words hardly change a ranking.
_MAX_SLOTS = 64
#: Just below a typed word, so that the learner's own term comes first among equals.
_SYNONYM_WEIGHT = 0.9
#: More would drown the typed words in what the models read.
_EMBEDDED_SYNONYMS = 2


class ClauseBuilder(msgspec.Struct, frozen=True):
    view: CatalogueView
    rules: QueryRules
    directory: Directory
    #: The weight of finding the words of a known phrase side by side. With 0 no phrase is looked for.
    phrase_weight: float
    forms: QueryForms | None
    #: By text, the codes that have been looked up already.
    known_codes: Mapping[str, NamedCodes]
    #: With its preferences and filler, which a rule's condition may name.
    whole_text: str

    def build(self, search: Conjunction, query: str = "", preference_words: frozenset[str] = frozenset()) -> Clause:
        """`query` is the whole text, whose last word may be unfinished. `preference_words` need not match."""
        analyzer, written = self.view.bundle.analyzer, " ".join([operand.text for operand in search.operands])
        operands, query = self._in_lower_case(search.operands, written), query.lower()
        quoted = [quoted_slot(operand.text, analyzer, self.forms) for operand in operands if operand.quoted]
        loose = [(word, operand.required) for operand in operands if not operand.quoted for word in words(operand.text)]
        typed = [word for word, _ in loose]
        slots = self._word_slots(loose, written.lower(), bool(quoted), preference_words)
        text = " ".join(" ".join([operand.text for operand in operands]).replace("*", " ").split())

        starred = query.endswith("*")
        ends_the_query = bool(typed) and not operands[-1].quoted and query.removesuffix("*").endswith(typed[-1].lower())
        if ends_the_query and (longer := self._completions(typed, starred)):
            last, required = loose[-1]
            as_typed = Alternative(last, analyzer.word_terms(last))
            slots[as_typed.terms[0]] = Slot((as_typed, *longer), required)
            if not starred or not self.view.vocabulary.count(fold(last)):
                text = text.removesuffix(last) + longer[0].text

        of_words = self.forms.with_stems(list(slots.values())) if self.forms else slots.values()
        keys = list(map(singular, typed))
        kept = (*quoted, *of_words, *self._phrase_slots(typed, keys))
        if len(kept) > _MAX_SLOTS:
            kept = tuple(slot for at, slot in enumerate(kept) if slot.required or at < _MAX_SLOTS)
        is_strict = quoted or any(required for _, required in loose)
        codes = NamedCodes() if is_strict else self._codes_in(written)
        excluded = tuple([self._by_exact_forms(self.build(other)) for other in search.excluded])
        clause = Clause(text, kept, codes.exact, excluded, codes.longer)
        return self._with_synonyms(self._with_numerals(clause, typed), typed, keys)

    def _codes_in(self, text: str) -> NamedCodes:
        return self.known_codes[text] if text in self.known_codes else self.directory.codes_in(text)

    def _by_exact_forms(self, clause: Clause) -> Clause:
        """For an exclusion in brackets, whose words are not quoted."""
        exact_terms = self.view.bundle.analyzer.exact_terms

        def exact(slot: Slot) -> Slot:
            choices = (replace(one, exact=exact_terms(one.text)) for one in slot.alternatives if one.origin != "form")
            slot = replace(slot, alternatives=tuple(choices))
            return self.forms.with_plurals(slot) if self.forms else slot

        return replace(clause, slots=tuple(map(exact, clause.slots)))

    def _in_lower_case(self, operands: Sequence[Operand], written: str) -> Sequence[Operand]:
        """So that case changes no result. Capitals stay where they make another word, as in "IT" among lower case."""
        if written.islower():
            return operands
        is_shouted = written.isupper() and len(words(written)) > 1
        senses = self.view.bundle.knowledge.linker.senses

        def lowered(word: str) -> str:
            is_telling = word.isupper() and len(word) > 1 and (fold(word) in STOP_WORDS or word in senses)
            return word if is_telling and not is_shouted else word.lower()

        return [Operand(with_each_word(one.text, lowered), one.quoted, one.required) for one in operands]

    def _with_numerals(self, clause: Clause, typed: list[str]) -> Clause:
        """A number that ends the text is a part of a series, which titles write as 2, II or Two."""
        for other in SAME_NUMBER.get(typed[-1], ()) if len(typed) > 1 else ():
            if other not in STOP_WORDS:
                clause = with_alternative(
                    clause, typed[-1], other, "synonym", _SYNONYM_WEIGHT, self.view.bundle.analyzer
                )
        return clause

    def _word_slots(
        self, loose: list[tuple[str, bool]], text: str, has_quote: bool, preference_words: frozenset[str]
    ) -> dict[str, Slot]:
        """By term, so that a repeated word counts once. `loose` has each word, and whether it is required."""
        typed = [word for word, _ in loose]
        content = content_words(typed, may_be_empty=has_quote)
        if self.forms:
            content = content - self.forms.stop_words(typed, text) or content
        generic = GENERIC_WORDS & self.view.vocabulary.domain_stop_words
        weak = {word for word in content if fold(word) in preference_words or singular(word) in generic}
        if weak == content:  # they are all that there is to search for
            weak = set()
        return {
            term: Slot((Alternative(word, (term,)),), required, optional=word in weak and not required)
            for word, required in loose
            if word in content
            for term in self.view.bundle.analyzer.word_terms(word)
        }

    def _completions(self, typed: list[str], starred: bool) -> tuple[Alternative, ...]:
        if not starred and self._is_whole(typed[-1]):
            return ()
        return completions(typed, starred, self.view.vocabulary, self.view.bundle.analyzer)

    def _is_whole(self, word: str) -> bool:
        """A name that the catalogue does not use, such as "cpp", is for the linker and not for completion."""
        bundle = self.view.bundle
        is_name = len(word) > 2 and not bundle.vocabulary.count(fold(word)) and bundle.knowledge.linker.count(word) > 0
        is_part = self.forms is not None and self.forms.is_compound_part(word)
        return is_name or is_part or singular(word) in self.rules.protected

    def _phrase_slots(self, typed: list[str], keys: list[str]) -> list[Slot]:
        if not self.phrase_weight or len(typed) < 2:
            return []
        spans = self.view.keywords_in(keys)
        phrases = dict.fromkeys(" ".join(typed[start:end]) for start, end, _ in spans if end - start > 1)
        terms = self.view.bundle.analyzer.terms
        return [
            Slot((Alternative(phrase, tuple(terms(phrase)), "phrase", self.phrase_weight),), optional=True)
            for phrase in phrases
        ]

    def _with_synonyms(self, clause: Clause, typed: list[str], keys: list[str]) -> Clause:
        if not (synonyms := list(self.rules.synonyms(keys, self.whole_text))):
            return clause
        for start, end, other in synonyms:
            mention = " ".join(typed[start:end])
            clause = with_alternative(clause, mention, other, "synonym", _SYNONYM_WEIGHT, self.view.bundle.analyzer)
        # The models may not know the operator's terms.
        embedded = [other for _, _, other in synonyms[:_EMBEDDED_SYNONYMS]]
        return replace(clause, text=", ".join([clause.text, *embedded]))


def quoted_slot(text: str, analyzer: Analyzer, forms: QueryForms | None) -> Slot:
    quoted = Alternative(text, tuple(analyzer.terms(text)), "quoted", exact=analyzer.exact_terms(text))
    slot = Slot((quoted,), required=True)
    return forms.with_plurals(slot) if forms else slot


def with_alternative(
    clause: Clause, mention: str, other: str, origin: Origin, weight: float, analyzer: Analyzer
) -> Clause:
    """Lets `other` fill the slots of the mention's words. They share its weight, so it counts once."""
    mentioned, terms = set(analyzer.terms(mention)), tuple(analyzer.terms(other))
    own = [
        slot
        for slot in clause.slots
        if slot.alternatives[0].origin == "typed" and mentioned.issuperset(slot.alternatives[0].terms)
    ]
    if not own or not terms or any(known.terms == terms for known in own[0].alternatives):
        return clause
    added = Alternative(other, terms, origin, weight / len(own))
    slots = (replace(slot, alternatives=(*slot.alternatives, added)) if slot in own else slot for slot in clause.slots)
    return replace(clause, slots=tuple(slots))


def content_words(typed: Sequence[str], *, may_be_empty: bool) -> set[str]:
    """The words without stop words. "IT" among lower case is no stop word."""
    all_capitals = all(word.isupper() for word in typed)
    kept = {
        word
        for word in typed
        if fold(word) not in STOP_WORDS or (word.isupper() and len(word) > 1 and not all_capitals)
    }
    return kept if kept or may_be_empty else set(typed)
