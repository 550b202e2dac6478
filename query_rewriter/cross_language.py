"""Meaning in and across languages, for the queries that the English model alone would not serve."""

from dataclasses import replace

import numpy as np

from query_rewriter.enrichment import EnrichedClause
from query_rewriter.language import ENGLISH
from search_core.analysis import fold, words
from search_core.bundle import Bundle
from search_core.columns import Columns
from search_core.inference.lazy import LazyEmbedder
from search_core.rewrite import Rewrite
from search_core.stages import optional

#: With a greater share of courses in other languages, even an English query is mostly after those.
_MOSTLY_FOREIGN = 0.5
#: A language with this share of the courses is one of the catalogue's own, which its learners will soon type in.
_MAIN_LANGUAGE = 0.01
#: The lengths of a compound's last word that random letters would not hit upon.
_COMPOUND_END = range(6, 16)


class CatalogueLanguages:
    def __init__(self, columns: Columns) -> None:
        labels, courses = columns.labels["language"], len(columns.ids)
        counts = np.bincount(columns.values_of("language", np.arange(courses))[0], minlength=len(labels))
        self._shares = {label: count / courses for label, count in zip(labels, counts.tolist(), strict=True)}
        self._shares.pop(ENGLISH, None)

    @property
    def are_several(self) -> bool:
        return any(map(self.is_main, self._shares))

    def is_main(self, language: str) -> bool:
        """Other than English."""
        return self._shares.get(language, 0) >= _MAIN_LANGUAGE

    def are_crossed_by(self, rewrite: Rewrite) -> bool:
        wants_another = any(one.kind == "language" and one.label != ENGLISH for one in rewrite.preferences)
        return rewrite.is_foreign or wants_another or sum(self._shares.values()) > _MOSTLY_FOREIGN


def with_accents(rewrite: Rewrite, bundle: Bundle) -> Rewrite:
    """In the text that the models read."""
    if (accents := bundle.accents) is None:
        return rewrite
    clauses = (replace(one, text=accents.restored(one.text, rewrite.language)) for one in rewrite.clauses)
    return replace(rewrite, clauses=tuple(clauses))


def with_multilingual(
    clause: EnrichedClause, is_foreign: bool, embedder: LazyEmbedder, bundle: Bundle, degraded: list[str]
) -> EnrichedClause:
    if bundle.multilingual is None or not clause.clause.slots:
        return clause
    if (vector := optional("multilingual", degraded, embedder.query, clause.clause.text)) is None:
        return clause
    deviations = bundle.multilingual.deviations(vector, may_be_nonsense=_has_no_word(clause.clause.text, bundle))
    return replace(clause, multilingual=deviations, is_foreign=is_foreign)


def _has_no_word(text: str, bundle: Bundle) -> bool:
    """Plain letters that no word list has. Other letters show a language, though we may have no list for it."""
    typed, vocabulary = [fold(word) for word in words(text)], bundle.vocabulary
    if not text.isascii() or any(map(vocabulary.count, typed)):
        return False
    compound_ends = [word[-length:] for word in typed for length in _COMPOUND_END]
    return not vocabulary.dictionary.frequencies([*typed, *compound_ends]).any()
