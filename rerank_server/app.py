"""The rerank server's routes."""

import math
import time
import uuid
from collections.abc import Sequence

import numpy as np
from flask import Flask, Response, request
from numpy.typing import NDArray
from prometheus_client import Gauge, Histogram

from http_serving.flask_apps import add_metrics, check_token, failure_response, json_body, json_response, waited
from rerank_server.client import TOKEN_VARIABLE
from rerank_server.relevance import short_pairs
from rerank_server.service import LoadedModel, Service
from rerank_server.shapes import DEADLINE_HEADER, SPREAD_HEADER, CohereRequest, CohereResult, TeiRank, TeiRequest
from search_core.errors import BadRequestError, TooLargeError
from search_core.inference.batching import Text
from search_core.ragged import Scores
from search_core.settings import Rerank

MAX_BODY = 16 << 20
_SIZES = (1, 2, 4, 8, 16, 32, 64, 256, 1024)
#: No real text has more characters than this for each token, so what lies beyond would never be read.
_CHARACTERS = 16


def create_app(service: Service, settings: Rerank, token: str = "") -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY
    app.register_error_handler(Exception, failure_response)
    registry = add_metrics(app)
    sizes = Histogram("moocsearch_rerank_batch_pairs", "Pairs in a batch", buckets=_SIZES, registry=registry)
    service.observe = sizes.observe
    waiting = Gauge("moocsearch_rerank_waiting_pairs", "Pairs not yet in a batch", registry=registry)
    waiting.set_function(lambda: service.loaded.queue.waiting)

    @app.before_request
    def guard() -> None:
        if token and request.endpoint != "health":
            check_token(token, TOKEN_VARIABLE)

    def admitted(count: int) -> tuple[LoadedModel, float]:
        if count > settings.max_documents:
            raise TooLargeError(f"There are {count:,} documents. Send {settings.max_documents:,} at most.")
        loaded = service.loaded
        loaded.queue.check_room(count)
        return loaded, time.monotonic() + min(settings.deadline, _patience()) - waited()

    @app.post("/rerank")
    def tei() -> Response:
        asked = json_body(TeiRequest)
        loaded, deadline = admitted(len(asked.texts))
        batcher = loaded.queue.runner.batcher
        if asked.pair_tokens:
            pairs = short_pairs(batcher, asked.query[: _room(loaded)], asked.texts, asked.pair_tokens)
        else:
            pairs = _pairs(asked.query, asked.texts, loaded), loaded.card.max_tokens
        raw = loaded.queue.score(batcher.encode(*pairs), deadline)
        scores = (raw if asked.raw_scores else _probabilities(raw)).tolist()
        ranks = [TeiRank(at, scores[at], asked.texts[at] if asked.return_text else None) for at in _order(raw)]
        response = json_response(ranks[: asked.top_n])
        response.headers[SPREAD_HEADER] = str(loaded.spread)
        return response

    @app.post("/v<any('1', '2'):version>/rerank")
    def cohere(version: str) -> Response:
        asked = json_body(CohereRequest)
        loaded, deadline = admitted(len(asked.documents))
        batcher, texts = loaded.queue.runner.batcher, asked.texts()
        if asked.max_tokens_per_doc and asked.max_tokens_per_doc < loaded.card.max_tokens:
            texts = [batcher.cut(text[: _room(loaded)], asked.max_tokens_per_doc) for text in texts]
        raw = loaded.queue.score(batcher.encode(_pairs(asked.query, texts, loaded), loaded.card.max_tokens), deadline)
        scores = _probabilities(raw).tolist()
        documents = [{"text": one} if isinstance(one, str) else one for one in asked.documents]
        results = [
            CohereResult(at, scores[at], documents[at] if asked.return_documents else None) for at in _order(raw)
        ]
        meta = {"api_version": {"version": version}}
        return json_response({"id": str(uuid.uuid4()), "results": results[: asked.top_n], "meta": meta})

    @app.get("/healthz")
    def health() -> Response:
        card = service.loaded.card
        precision = card.precision if service.device == "cpu" else "f16"
        facts = {"model": card.name, "identity": card.identity, "device": service.device, "precision": precision}
        return json_response({"status": "ok", **facts})

    return app


def _patience() -> float:
    try:
        seconds = float(request.headers.get(DEADLINE_HEADER, math.inf))
    except ValueError:
        seconds = 0
    if not seconds > 0:
        raise BadRequestError(f"{DEADLINE_HEADER} must be a number of seconds above 0.")
    return seconds


def _room(loaded: LoadedModel) -> int:
    return loaded.card.max_tokens * _CHARACTERS


def _pairs(query: str, texts: Sequence[str], loaded: LoadedModel) -> list[Text]:
    """The query is cut first. Where the tokenizer cuts both sides, it keeps every pairing of what it cut off."""
    room = _room(loaded)
    query = loaded.queue.runner.batcher.cut(query[:room], loaded.card.max_tokens // 2 - 4)
    return [(query, text[:room]) for text in texts]


def _probabilities(scores: Scores) -> NDArray[np.float64]:
    """The logistic function. OpenSearch's connector cannot read a number of more than 18 characters."""
    return (0.5 + 0.5 * np.tanh(scores.astype(np.float64) / 2)).round(12)


def _order(scores: Scores) -> list[int]:
    return np.argsort(-scores, kind="stable").tolist()
