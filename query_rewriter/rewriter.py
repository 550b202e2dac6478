"""Typed text to a Rewrite: spelling, then preferences, then operators and clauses. No model is run here."""

import re
import unicodedata

from query_rewriter.clauses import GENERIC_WORDS, ClauseBuilder, content_words, course_codes
from query_rewriter.preferences import PreferenceSplit, split_preferences
from query_rewriter.query_rules import QueryRules
from query_rewriter.spelling.speller import Speller
from query_rewriter.syntax import OPERATORS, QUOTED, parse
from search_core.analysis import STOP_WORDS, fold, name_key, singular, words
from search_core.rewrite import Clause, Rewrite
from search_core.settings import Ranking
from search_core.stages import optional
from search_core.view import CatalogueView

#: Between two short runs of words a lower-case "or" is an operator. In a sentence it is only a word.
_EITHER = re.compile(r"\s*((?:[^\s\"()]+ ){1,3}?)or ((?:[^\s\"()]+ ?){1,3})\s*")
_EVERY_COURSE = Clause("", ())


class Rewriter:
    def __init__(self, view: CatalogueView, rules: QueryRules) -> None:
        self._view = view
        self.rules = rules
        self.speller = Speller(view.bundle, view.vocabulary, rules.protected)

    def rewrite(self, text: str, ranking: Ranking, degraded: list[str], *, spell: bool = True) -> Rewrite:
        if not text.strip():
            return Rewrite((_EVERY_COURSE,))
        text = unicodedata.normalize("NFC", text)
        parse(text, self._phrase_length)  # refuses a costly query before any time goes on its spelling

        corrected = self._corrected(text, degraded) if spell and ranking.spelling else None
        text = corrected or text
        # A course's title is found by typing it, whatever preferences and operators it seems to hold.
        is_title = self._is_title(text)

        split = PreferenceSplit(text)
        if ranking.preferences:
            split = split_preferences(text, self._view.bundle.columns, self._is_term, is_title=is_title)
        if split.preferences and not _names_a_subject(split):
            return Rewrite((_EVERY_COURSE,), corrected, split.preferences)

        text = split.text if is_title else _with_or_as_operator(split.text)
        builder = ClauseBuilder(self._view, self.rules, ranking.phrases)
        clauses = [builder.build(search, text, split.kept_words) for search in parse(text, self._phrase_length)]
        return Rewrite(tuple(one for one in clauses if one.slots or one.excluded), corrected, split.preferences)

    def _corrected(self, text: str, degraded: list[str]) -> str | None:
        if self._is_title(text):
            return None
        return optional("spelling", degraded, self.speller.correct, text, course_codes(words(text), self._view))

    def _is_title(self, text: str) -> bool:
        return not QUOTED.search(text) and bool(self._view.titled(text))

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


def _names_a_subject(split: PreferenceSplit) -> bool:
    """One who types "free online courses" is browsing."""
    others = set(map(fold, content_words(words(split.text), may_be_empty=True))) - split.kept_words
    return not GENERIC_WORDS.issuperset(map(singular, others))


def _with_or_as_operator(text: str) -> str:
    either = _EITHER.fullmatch(text)
    if not either or any(STOP_WORDS.issuperset(map(fold, words(side))) for side in either.groups()):
        return text
    return f"{either[1]}OR {text[either.start(2) :]}"
