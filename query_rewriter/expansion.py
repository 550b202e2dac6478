"""Keywords beyond those typed: neighbours by GraphSAGE, and those near the query's vector by the word model."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class ExpandedCourses:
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
    nearness = cosines(quantize(np.einsum("i,ij->j", vector, keywords.matcher)), keywords.vectors)
    usable = (nearness >= _MIN_COSINE) & (view.keyword_counts > 0)
    usable[seeds] = False
    typed, optional, seen = set(analyzer.terms(clause.text)), _optional_terms(clause), set[frozenset[str]]()

    def nearest(numbers: Rows) -> list[int]:
        """Another form of the typed words, or of an earlier choice, adds nothing."""
        chosen: list[int] = []
        for number in numbers[np.argsort(-nearness[numbers], kind="stable")[:_CONSIDERED]].tolist():
            if len(chosen) == _MAX_EXPANSIONS:
                break
            terms = frozenset(analyzer.terms(keywords.texts[number]))
            if not terms <= typed and terms not in seen and not any((term,) in optional for term in terms):
                chosen.append(number)
                seen.add(terms)
        return chosen

    linked = distinct(keywords.neighbours[seeds].ravel().astype(np.int64))
    linked = linked[linked >= 0]
    from_graph = nearest(linked[usable[linked]]) if ranking.graph_expansion else []
    usable[from_graph] = False
    from_words = nearest(np.flatnonzero(usable & (nearness >= _MIN_WORD_COSINE))) if ranking.word_expansion else []

    numbers = np.array(from_graph + from_words, np.int64)
    shares = [ranking.graph_expansion] * len(from_graph) + [ranking.word_expansion] * len(from_words)
    weights = nearness[numbers] * np.array(shares, np.float32)
    expansions = tuple(
        Expansion(keywords.texts[number], "graph" if number in from_graph else "words", round(weight, 3))
        for number, weight in zip(numbers.tolist(), weights.tolist(), strict=True)
    )
    having, credits, lengths = keywords.courses(numbers)
    rows = distinct(having).astype(np.int64)
    total = np.bincount(rows.searchsorted(having), credits * weights.repeat(lengths), len(rows))
    # It levels off, so that having many related keywords is not worth much more than having a few.
    return ExpandedCourses(expansions, rows, np.tanh(total / ranking.expansion).astype(np.float32))


def _optional_terms(clause: Clause) -> set[tuple[str, ...]]:
    """A preference such as "for beginners" is no subject to expand."""
    return {slot.alternatives[0].terms for slot in clause.slots if slot.optional}
