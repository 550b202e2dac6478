"""Keywords beyond those typed: neighbours by GraphSAGE, and those near the query's vector by the word model."""

from collections.abc import Container

import msgspec
import numpy as np

from search_core.analysis import singular, words
from search_core.ragged import Rows, Scores, distinct
from search_core.rewrite import Clause, Expansion
from search_core.settings import Ranking
from search_core.vectors import Floats, cosines, quantize
from search_core.view import CatalogueView

#: Of each kind. A few cover a subject's other names, and more begin to name other subjects.
_MAX_EXPANSIONS = 6
#: Some of the nearest are only other forms of the typed words, so this many are looked at.
_CONSIDERED = 3 * _MAX_EXPANSIONS
#: A keyword further from the whole query than this would lead away from it.
_MIN_COSINE = 0.4
#: With no link in the graph to vouch for it, it must be nearer.
_MIN_WORD_COSINE = 0.5


class ExpandedCourses(msgspec.Struct, frozen=True):
    expansions: tuple[Expansion, ...]
    #: The courses that have any of them, in order, and the credit of each, from 0 to 1.
    rows: Rows
    credits: Scores


def typed_keywords(clause: Clause, view: CatalogueView) -> list[int]:
    optional, word_terms = _optional_terms(clause), view.bundle.analyzer.word_terms
    keys = [singular(word) for word in words(clause.text) if word_terms(word) not in optional]
    return [number for _, _, number in view.keywords_in(keys)]


def expand(clause: Clause, seeds: list[int], vector: Floats, view: CatalogueView, ranking: Ranking) -> ExpandedCourses:
    """`seeds` are the typed keywords, and `vector` is the query's, centred."""
    keywords, analyzer = view.bundle.keywords, view.bundle.analyzer
    # einsum, because the idle threads of a BLAS product would spin on the cores that the models need.
    query = quantize(np.einsum("i,ij->j", vector, keywords.matcher))
    neighbours = keywords.neighbours.take(seeds, axis=0).ravel().tolist() if ranking.graph_expansion else []
    linked = sorted(set(neighbours) - {-1})
    near = keywords.bounds.may_reach(query, _MIN_WORD_COSINE) if ranking.word_expansion else np.empty(0, np.int64)
    nearness = cosines(query, keywords.vectors.take(np.concatenate([np.array(linked, np.int64), near]), axis=0))
    typed, optional, seen = set(analyzer.terms(clause.text)), _optional_terms(clause), set[tuple[str, ...]]()

    def nearest(numbers: list[int], fits: list[float], least: float, taken: Container[int]) -> dict[int, float]:
        """With their cosines. Another form of the typed words, or of an earlier choice, adds nothing."""
        chosen, considered = dict[int, float](), 0
        for at in sorted(range(len(numbers)), key=fits.__getitem__, reverse=True):
            if fits[at] < least or considered == _CONSIDERED or len(chosen) == _MAX_EXPANSIONS:
                break
            if (number := numbers[at]) in taken or not view.keyword_counts.item(number):
                continue
            considered += 1
            terms = analyzer.name_terms(keywords.texts[number])
            if not typed.issuperset(terms) and terms not in seen and optional.isdisjoint(zip(terms)):
                chosen[number] = fits[at]
                seen.add(terms)
        return chosen

    from_graph = nearest(linked, nearness[: len(linked)].tolist(), _MIN_COSINE, seeds)
    is_near = (nearness := nearness[len(linked) :]) >= _MIN_WORD_COSINE
    from_words = nearest(near[is_near].tolist(), nearness[is_near].tolist(), _MIN_WORD_COSINE, {*seeds, *from_graph})

    chosen = from_graph | from_words
    shares = [ranking.graph_expansion] * len(from_graph) + [ranking.word_expansion] * len(from_words)
    weights = np.array(list(chosen.values()), np.float32) * np.array(shares, np.float32)
    # Rounding to a whole number is far quicker than to decimal places.
    expansions = tuple(
        Expansion(keywords.texts[number], "graph" if number in from_graph else "words", round(weight * 1000) / 1000)
        for number, weight in zip(chosen, weights.tolist(), strict=True)
    )
    having, credits, lengths = keywords.courses(np.array(list(chosen), np.int64))
    rows = distinct(having).astype(np.int64, copy=False)
    total = np.bincount(rows.searchsorted(having), credits * weights.repeat(lengths), len(rows))
    # It levels off, so that having many related keywords is not worth much more than having a few.
    return ExpandedCourses(expansions, rows, np.tanh(total / ranking.expansion).astype(np.float32))


def _optional_terms(clause: Clause) -> set[tuple[str, ...]]:
    """A preference such as "for beginners" is no subject to expand."""
    return {slot.alternatives[0].terms for slot in clause.slots if slot.optional}
