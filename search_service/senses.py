"""Keeps a reply from naming one sense of a word while its results are about another."""

import numpy as np

from course_ranking.pipeline import Ranked
from search_core.analysis import name_key, words
from search_core.ragged import Rows, among
from search_core.rewrite import LinkedEntity
from search_core.view import CatalogueView

#: The results that settle a sense. Each has a vote of one over its rank.
_TOP = 5
#: The first result alone has this share of the votes, and so have the second and third together.
_MIN_SHARE = 1 / 3


def agreeing_entities(ranked: Ranked, view: CatalogueView) -> tuple[LinkedEntity, ...]:
    """The query's entities. An ambiguous name has the sense of the best results, whatever the sort, or is left out."""
    rewrite, results = ranked.rewrite, ranked.results
    senses = [_senses(linked.mention, view) for linked in rewrite.entities]
    if all(len(own) < 2 for own in senses):
        return tuple(dict.fromkeys(rewrite.entities))
    top = results.rows[(-results.scores).argsort(kind="stable")[:_TOP]]
    found = (
        linked if len(own) < 2 else _agreeing(linked, own, rewrite.text, top, view)
        for linked, own in zip(rewrite.entities, senses, strict=True)
    )
    return tuple(dict.fromkeys(filter(None, found)))


def _agreeing(
    linked: LinkedEntity, senses: list[int], text: str, top: Rows, view: CatalogueView
) -> LinkedEntity | None:
    knowledge = view.bundle.knowledge
    weights = 1 / np.arange(1, len(top) + 1)
    votes = {sense: weights[among(top, knowledge.courses(sense))].sum() for sense in senses}
    best = max(votes, key=votes.__getitem__)
    if not view.entity_counts[best] or not votes[best] > _MIN_SHARE * weights.sum():
        return None
    entity = knowledge.entities[best]
    # Where other words chose the sense, to name another would misreport what the learner asked for.
    if entity.id != linked.id and name_key(text) != name_key(linked.mention):
        return None
    return LinkedEntity(entity.id, entity.label, entity.type, linked.mention)


def _senses(mention: str, view: CatalogueView) -> list[int]:
    linker, typed = view.bundle.knowledge.linker, words(mention)
    names = (name for start, end, name in linker.mentions(typed) if end - start == len(typed))
    return list(dict.fromkeys(sense for name in names for sense, _, _ in linker.senses[name]))
