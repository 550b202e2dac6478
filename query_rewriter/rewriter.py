"""Typed text to a Rewrite: spelling, then preferences, then operators and clauses. No model is run here."""

import copy
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace

from query_rewriter.clauses import GENERIC_WORDS, ClauseBuilder, content_words
from query_rewriter.codes import NamedCodes
from query_rewriter.directory import Directory
from query_rewriter.everyday import everyday_spans
from query_rewriter.filler import is_only_filler, without_filler
from query_rewriter.forms import QueryForms
from query_rewriter.language import QueryLanguage
from query_rewriter.naming import person_spans, provider_spans
from query_rewriter.preferences import PreferenceSplit, split_preferences
from query_rewriter.quantities import quantity_spans
from query_rewriter.query_rules import QueryRules
from query_rewriter.spans import Span
from query_rewriter.spelling.speller import Speller
from query_rewriter.syntax import OPERATORS, QUOTED, literal, parse
from query_rewriter.titles import NamedTitles
from search_core.analysis import STOP_WORDS, fold, name_key, singular, with_each_word, words
from search_core.analyzer import CACHED_NAMES
from search_core.rewrite import Clause, Rewrite
from search_core.settings import Ranking
from search_core.stages import optional
from search_core.view import CatalogueView

#: Between two short runs of words a lower-case "or" is an operator. In a sentence it is only a word.
_EITHER = re.compile(r"\s*((?:[^\s\"()]+ ){1,3}?)or ([^\s\"()]+(?: [^\s\"()]+){0,2})\s*")
_SPACES = re.compile(r"\s+")
_EVERY_COURSE = Clause("", ())
_MINUS = re.compile(r"(?<!\S)-\w")
#: A longer text is a sentence, in which words such as "free" and "not" are seldom preferences.
_MAX_PREFERENCE_WORDS = 12
#: A provider's name alone may have a dozen words.
_MAX_NAMING_WORDS = 24
#: Alone, these ask for just the courses that meet them. A level or a price alone only orders the whole catalogue.
_STRICT_ALONE = ("provider", "person", "date", "length", "credits")
#: What is worked out ahead for so many of the catalogue's commonest words serves most queries.
_COMMON_WORDS = 16_000


class Rewriter:
    def __init__(self, view: CatalogueView, rules: QueryRules, unsearched: Collection[str] = ()) -> None:
        self._view = view
        self.rules = rules
        self.directory = Directory(view, unsearched)
        self.speller = Speller(view.bundle, view.vocabulary, rules.protected)
        self.detector = self.speller.detector

    def restricted(self, view: CatalogueView) -> "Rewriter":
        """For a view of fewer courses. It shares what does not depend on which are visible."""
        other = copy.copy(self)
        other._view, other.directory = view, self.directory.restricted(view)
        other.speller = self.speller.restricted(view.vocabulary)
        other.detector = other.speller.detector
        return other

    def edited(self, view: CatalogueView, rules: QueryRules) -> "Rewriter":
        """For the view after more edits. It keeps all that it has worked out and that still holds."""
        other = copy.copy(self)
        other._view, other.rules, other.directory = view, rules, self.directory.edited(view)
        other.speller = self.speller.edited(view.vocabulary, rules.protected)
        return other

    def under(self, rules: QueryRules) -> "Rewriter":
        other = copy.copy(self)
        other.rules, other.speller = rules, self.speller.edited(self._view.vocabulary, rules.protected)
        return other

    def warm(self) -> None:
        """Works out ahead what queries would otherwise wait for. No result depends on it."""
        view, keywords = self._view, self._view.bundle.keywords
        self.directory.warm()
        self.speller.warm(view.vocabulary.commonest(_COMMON_WORDS))
        _ = keywords.bounds
        for number in (-view.keyword_counts).argsort()[:CACHED_NAMES].tolist():
            view.bundle.analyzer.name_terms(keywords.texts[number])

    def rewrite(
        self,
        text: str,
        ranking: Ranking,
        degraded: list[str],
        *,
        spell: bool = True,
        tentative: bool = True,
        lang: str = "",
    ) -> Rewrite:
        """Without `tentative`, a name that is also a word is read as the word. `lang` is as in a `Request`."""
        if not text.strip():
            return Rewrite((_EVERY_COURSE,))
        text = unicodedata.normalize("NFC", text)
        if "  " in text or not text.isprintable():
            text = _SPACES.sub(" ", text)
        searches = parse(text, self._phrase_length)  # refuses a costly query before any time goes on its spelling
        language = self.detector.detect(self._without_new_words(text), lang)
        titles, codes, spans = self._named_in(text, language, ranking)
        typed, corrected = text, None
        if spell and ranking.spelling and not titles:
            names = _names_in(text, codes, spans)
            corrected = optional("spelling", degraded, self.speller.correct, text, names, language)
        if corrected:
            text = corrected
            titles, codes, spans = self._named_in(text, language, ranking)

        split = split_preferences(text, [span for span in spans if tentative or not span.is_tentative])
        if split.preferences and not titles.exact and not _names_a_subject(split, language):
            preferences = tuple(replace(one, strict=one.kind in _STRICT_ALONE) for one in split.preferences)
            return Rewrite(
                (_EVERY_COURSE,), corrected, preferences, language=language.name, is_foreign=language.is_foreign
            )

        subject = without_filler(split.text, language)
        if titles.exact and not QUOTED.search(text):  # a title's AND, NOT and dashes are no operators
            searches = [literal(subject)]
        else:
            if (subject := _with_or_as_operator(subject)) != typed:
                searches = parse(subject, self._phrase_length)
            if subject != text and not titles and not split.preferences:
                titles = self._titles_named(subject)
        forms = QueryForms.of(self._view, language.name)
        builder = ClauseBuilder(self._view, self.rules, self.directory, ranking.phrases, forms, {text: codes}, text)
        clauses = [builder.build(search, subject, split.kept_words) for search in searches]
        return Rewrite(
            tuple(one for one in clauses if one.slots or one.excluded),
            corrected,
            split.preferences,
            titled=titles.exact,
            likely_titled=titles.likely,
            tentative=split.tentative,
            language=language.name,
            is_foreign=language.is_foreign,
        )

    def _without_new_words(self, text: str) -> str:
        """Language detection has not met the words that edits brought, and would take them for foreign ones."""
        added = self._view.vocabulary.added
        if not added or not text.isascii():
            return text
        return with_each_word(text, lambda word: "" if added.get(word.lower()) else word)

    def _named_in(
        self, text: str, language: QueryLanguage, ranking: Ranking
    ) -> tuple[NamedTitles, NamedCodes, list[Span]]:
        titles, codes = self._titles_named(text), self.directory.codes_in(text)
        spans = self._spans(text, language, codes, is_title=bool(titles.exact)) if ranking.preferences else ()
        return titles, codes, list(spans)

    def _spans(self, text: str, language: QueryLanguage, codes: NamedCodes, *, is_title: bool) -> Iterator[Span]:
        length = len(words(text))
        if length <= _MAX_PREFERENCE_WORDS:
            yield from everyday_spans(text, language, self._view, self._is_term, is_title=is_title)
            yield from () if is_title else quantity_spans(text, self._view)
        if length <= _MAX_NAMING_WORDS and not is_title:
            names = (*person_spans(text, self.directory), *provider_spans(text, self.directory))
            # A department may have the initials of a provider.
            taken = " ".join((*codes.exact, *codes.longer[:1]))
            yield from (span for span in names if not taken.startswith(fold(text[span.start : span.end])))

    def _titles_named(self, text: str) -> NamedTitles:
        """Titles are looked up without punctuation, but "python -django" does not name "Python Django"."""
        titles = self.directory.titles_named(text)
        if not titles or not _MINUS.search(text):
            return titles
        courses = self._view.bundle.courses
        return NamedTitles(tuple(row for row in titles.exact if _MINUS.search(courses[row].title)))

    def _is_term(self, text: str) -> bool:
        number = self._view.bundle.keywords.numbers.get(name_key(text))
        return number is not None and bool(self._view.keyword_counts[number])

    def _phrase_length(self, tokens: list[str]) -> int:
        """How many of the tokens make up the catalogue's term that they start with."""
        for length in range(len(tokens), 1, -1):
            lead = tokens[:length]
            if all(token.isalnum() and token not in OPERATORS for token in lead) and self._is_term(" ".join(lead)):
                return length
        return 1


def _names_in(text: str, codes: NamedCodes, spans: list[Span]) -> list[str]:
    """What the speller must leave alone."""
    names = [fold(text[span.start : span.end]) for span in spans if span.kind in ("provider", "person")]
    return [*codes.exact, *codes.longer[:1], *names]


def _names_a_subject(split: PreferenceSplit, language: QueryLanguage) -> bool:
    """One who types "free online courses" is browsing."""
    others = set(map(fold, content_words(words(split.text), may_be_empty=True))) - split.kept_words
    return not GENERIC_WORDS.issuperset(singular(word) for word in others if not is_only_filler(word, language))


def _with_or_as_operator(text: str) -> str:
    either = " or " in text and _EITHER.fullmatch(text)
    if not either or any(STOP_WORDS.issuperset(map(fold, words(side))) for side in either.groups()):
        return text
    return f"{either[1]}OR {text[either.start(2) :]}"
