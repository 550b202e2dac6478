"""The relevance model behind a rerank server's URL."""

import logging
import os
import time
from collections.abc import Sequence

import msgspec
import numpy as np
import urllib3

from rerank_server.relevance import QUERY_TOKENS, TOKEN_CHARACTERS
from rerank_server.shapes import DEADLINE_HEADER, SPREAD_HEADER, TeiRank, TeiRequest
from search_core.errors import SkippedError
from search_core.ragged import Scores
from search_core.settings import Rerank

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "MOOCSEARCH_RERANK_TOKEN"
#: How long searches do without a server that failed, so that they do not each wait for it.
_REST_SECONDS = 1.0


class RemoteRelevance:
    """`spread` stands in where the server states none."""

    def __init__(self, settings: Rerank, spread: float) -> None:
        self._url = f"{settings.url}/rerank"
        self._spread = spread
        headers = {"Content-Type": "application/json", DEADLINE_HEADER: str(settings.timeout)}
        if token := os.environ.get(TOKEN_VARIABLE, "").strip():
            headers["Authorization"] = f"Bearer {token}"
        timeout = urllib3.Timeout(total=settings.timeout)
        self._pool = urllib3.PoolManager(headers=headers, maxsize=32, retries=False, timeout=timeout)
        self._resting_until = 0.0

    def scores(self, query: str, texts: Sequence[str], pair_tokens: int) -> Scores:
        if time.monotonic() < self._resting_until:
            raise SkippedError
        room = max(pair_tokens, QUERY_TOKENS) * TOKEN_CHARACTERS * 2
        asked = TeiRequest(query, [text[:room] for text in texts], raw_scores=True, pair_tokens=pair_tokens)
        try:
            return self._ask(asked)
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            self._resting_until = time.monotonic() + _REST_SECONDS
            log.error("Searching without the rerank server at %s: %s", self._url, error)
            raise SkippedError from None

    def _ask(self, asked: TeiRequest) -> Scores:
        response = self._pool.urlopen("POST", self._url, body=msgspec.json.encode(asked), redirect=False)
        if response.status != 200:
            raise ValueError(f"it answered {response.status}" + f". Check {TOKEN_VARIABLE}" * (response.status == 401))
        ranks = sorted(msgspec.json.decode(response.data, type=list[TeiRank]), key=lambda rank: rank.index)
        if [rank.index for rank in ranks] != list(range(len(asked.texts))):
            raise ValueError("it did not score each text once")
        spread = float(response.headers.get(SPREAD_HEADER, self._spread))
        return np.array([rank.score for rank in ranks], np.float32) / spread
