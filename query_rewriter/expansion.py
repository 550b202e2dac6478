"""Keywords beyond those typed: neighbours by GraphSAGE, and those near the query's vector by the word model."""

from dataclasses import dataclass

import numpy as np

from search_core.analysis import singular, words
from search_core.bundle import Bundle
from search_core.ragged import Rows, Scores, distinct
from search_core.rewrite import Clause, Expansion
from search_core.settings import Ranking
from search_core.vectors import Floats, cosines, quantize
from search_core.view import CatalogueView

_FROM_GRAPH = 6
_FROM_WORDS = 6
#: A keyword further from the whole query than this would lead away from it.
_MIN_COSINE = 0.4
#: With no link in the graph to vouch for it, it must be nearer.
_MIN_WORD_COSINE = 0.5


@dataclass(frozen=True)
class Expanded:
    expansions: tuple[Expansion, ...]
    #: The courses that have any of them, in order, and the credit of each, from 0 to `cap`.
    rows: Rows
    credits: Scores
    cap: float


def typed_keywords(clause: Clause, bundle: Bundle, view: CatalogueView) -> list[int]:
    wished = _wished(clause)
    keys = [singular(word) for word in words(clause.text) if bundle.analyzer.word_terms(word) not in wished]
    return [number for _, _, number in view.keywords_in(keys)]


def expand(
    clause: Clause, seeds: list[int], vector: Floats, bundle: Bundle, view: CatalogueView, ranking: Ranking
) -> Expanded:
    """`seeds` are the typed keywords, and `vector` is the query's, centred."""
    keywords, wished = bundle.keywords, _wished(clause)
    # einsum, because the idle threads of a BLAS product would spin on the cores that the models need.
    nearness = cosines(quantize(np.einsum("i,ij->j", vector, keywords.matcher)), keywords.vectors)
    usable = (nearness >= _MIN_COSINE) & (view.keyword_counts > 0)
    usable[seeds] = False

    typed, seen = set(bundle.analyzer.terms(clause.text)), set[frozenset[str]]()

    def best(numbers: Rows, count: int) -> list[int]:
        numbers = numbers[np.argsort(-nearness[numbers], kind="stable")[: 3 * count]]
        chosen: list[int] = []
        for number in numbers.tolist():
            if len(chosen) == count:
                break
            # Another form of the typed words, or of an earlier choice, adds nothing.
            terms = frozenset(bundle.analyzer.terms(keywords.texts[number]))
            if not terms <= typed and terms not in seen and wished.isdisjoint(zip(terms)):
                chosen.append(number)
                seen.add(terms)
        return chosen

    linked = distinct(keywords.neighbours[seeds].ravel().astype(np.int64))
    linked = linked[linked >= 0]
    from_graph = best(linked[usable[linked]], _FROM_GRAPH) if ranking.graph_expansion else []
    usable[from_graph] = False
    from_words = (
        best(np.flatnonzero(usable & (nearness >= _MIN_WORD_COSINE)), _FROM_WORDS) if ranking.word_expansion else []
    )

    numbers = np.array(from_graph + from_words, np.int64)
    sides = [ranking.graph_expansion] * len(from_graph) + [ranking.word_expansion] * len(from_words)
    weights = nearness[numbers] * np.array(sides, np.float32)
    having, credits, lengths = keywords.courses(numbers)
    rows = distinct(having)
    cap = max(ranking.graph_expansion, ranking.word_expansion)
    total = np.bincount(rows.searchsorted(having), credits * weights.repeat(lengths), len(rows))
    expansions = tuple(
        Expansion(keywords.texts[number], "graph" if number in from_graph else "words", round(weight, 3))
        for number, weight in zip(numbers.tolist(), weights.tolist(), strict=True)
    )
    return Expanded(expansions, rows.astype(np.int64), (cap * np.tanh(total / cap)).astype(np.float32), cap)


def _wished(clause: Clause) -> set[tuple[str, ...]]:
    """A wish such as "for beginners" is no subject to expand."""
    return {slot.alternatives[0].terms for slot in clause.slots if slot.optional}
