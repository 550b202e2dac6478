"""The cross-encoder: how well each of a few courses answers a query."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from search_core.inference.batching import Batcher, Text
from search_core.inference.runner import Runner
from search_core.ragged import Scores
from search_core.sample import sample_rows

#: A longer query is cut, so that it cannot crowd the course's text out of a pair.
QUERY_TOKENS = 48
#: The most special tokens that a tokenizer adds to a pair.
_MARKER_TOKENS = 4
#: Tokens average fewer characters than this, so the text beyond need not be tokenized.
TOKEN_CHARACTERS = 7
#: An adapter is trained on the scale of the other scores. With this, the default weight did best on held-out queries.
ADAPTED_SPREAD = 0.8


class Relevance(Protocol):
    def scores(self, query: str, texts: Sequence[str], pair_tokens: int) -> Scores:
        """In units of the model's `spread`, so that one weight suits any model."""


class RelevanceModel:
    def __init__(self, runner: Runner, spread: float) -> None:
        self._runner = runner
        self._spread = spread

    def scores(self, query: str, texts: Sequence[str], pair_tokens: int) -> Scores:
        return self._runner.run(*short_pairs(self._runner.batcher, query, texts, pair_tokens))[:, 0] / self._spread


def short_pairs(batcher: Batcher, query: str, texts: Sequence[str], pair_tokens: int) -> tuple[list[Text], int]:
    """The pairs, and the tokens to read of each: `pair_tokens`, or more where the query would take over half."""
    offsets = batcher.token_offsets(query)[:QUERY_TOKENS]
    query = query[: offsets[-1][1]] if offsets else query
    length = max(pair_tokens, _MARKER_TOKENS + 2 * len(offsets))
    room = (length - len(offsets)) * TOKEN_CHARACTERS
    return [(query, text[:room]) for text in texts], length


def spread(runner: Runner) -> float:
    """The standard deviation of scores among a query's nearest courses.

    It is measured on the sample, since a small catalogue has too few near misses to show it.
    """
    if runner.card.adapter:
        return ADAPTED_SPREAD
    rows, model = sample_rows(), RelevanceModel(runner, 1)
    texts = [f"{row['title']}. {row['description']}" for row in rows]
    each = [model.scores(rows[at]["skills"][0], texts[at - 4 : at + 4], 48).std() for at in range(4, len(rows), 16)]
    return max(float(np.mean(each)), 1e-6)
