"""Adds meaning in and across languages to a clause, where the English model alone would not do."""

from dataclasses import replace

import numpy as np

from query_rewriter.enrichment import EnrichedClause
from search_core.bundle import Bundle
from search_core.columns import Columns
from search_core.filters import Filter
from search_core.inference.lazy import LazyEmbedder
from search_core.rewrite import Rewrite
from search_core.stages import optional

_ENGLISH = "English"
#: With a greater share of courses in other languages, even an English query is mostly after those.
_MOSTLY_FOREIGN = 0.5
#: With this share, learners will soon type in those languages, and a server loads the model as it starts.
WORTH_LOADING = 0.02


def foreign_share(columns: Columns) -> float:
    """Of the courses, those that are taught in other languages and not in English."""
    rows = np.arange(len(columns.ids))
    stated = np.unique(columns.values_of("language", rows)[1])
    return float((~Filter("language", (_ENGLISH,)).passes(stated, columns)).sum() / len(rows))


def crosses_languages(rewrite: Rewrite, share_of_foreign: float) -> bool:
    wanted = [one.label for one in rewrite.preferences if one.kind == "language"]
    return rewrite.is_foreign or share_of_foreign > _MOSTLY_FOREIGN or any(label != _ENGLISH for label in wanted)


def with_multilingual(
    clause: EnrichedClause, embedder: LazyEmbedder, bundle: Bundle, degraded: list[str]
) -> EnrichedClause:
    if bundle.multilingual is None or not clause.clause.slots:
        return clause
    vector = optional("multilingual", degraded, embedder.query, clause.clause.text)
    return clause if vector is None else replace(clause, multilingual=bundle.multilingual.deviations(vector))
