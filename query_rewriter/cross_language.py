"""Adds meaning in and across languages to a clause, where the English model alone would not do."""

from dataclasses import replace

from query_rewriter.enrichment import EnrichedClause
from search_core.bundle import Bundle
from search_core.inference.lazy import LazyEmbedder
from search_core.rewrite import Rewrite
from search_core.stages import optional

_ENGLISH = "English"
#: With a smaller share of English courses, even an English query is mostly after courses in other languages.
_MOSTLY_ENGLISH = 0.5


def crosses_languages(rewrite: Rewrite, english_share: float) -> bool:
    wanted = [one.label for one in rewrite.preferences if one.kind == "language"]
    return rewrite.is_foreign or english_share < _MOSTLY_ENGLISH or any(label != _ENGLISH for label in wanted)


def with_multilingual(
    clause: EnrichedClause, embedder: LazyEmbedder, bundle: Bundle, degraded: list[str]
) -> EnrichedClause:
    if bundle.multilingual is None or not clause.clause.slots:
        return clause
    vector = optional("multilingual", degraded, embedder.query, clause.clause.text)
    return clause if vector is None else replace(clause, multilingual=bundle.multilingual.deviations(vector))
