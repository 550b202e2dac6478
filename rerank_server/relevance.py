"""The cross-encoder: how well each of a few courses answers a query."""

from collections.abc import Sequence

from search_core.inference.network import Network
from search_core.ragged import Scores

_QUERY_TOKENS = 48
_MARKER_TOKENS = 4
#: Tokens average fewer characters than this, so the text beyond need not be tokenized.
_TOKEN_CHARACTERS = 7


class RelevanceModel:
    def __init__(self, network: Network) -> None:
        self._network = network

    def scores(self, query: str, texts: Sequence[str], pair_tokens: int) -> Scores:
        """Reads `pair_tokens` tokens of each pair, or more where the query would take over half of them."""
        offsets = self._network.batcher.token_offsets(query)[:_QUERY_TOKENS]
        query = query[: offsets[-1][1]] if offsets else query
        length = max(pair_tokens, _MARKER_TOKENS + 2 * len(offsets))
        room = (length - len(offsets)) * _TOKEN_CHARACTERS
        return self._network.run([(query, text[:room]) for text in texts], length)[:, 0]
