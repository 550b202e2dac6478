"""An embedder of single texts that takes no memory until one needs it, and little then."""

import threading
from pathlib import Path

from search_core.inference.batching import Batcher
from search_core.inference.embedder import QUERY_TOKENS
from search_core.inference.network import Network
from search_core.inference.pieces import Pieces
from search_core.vectors import Vector, quantize


class LazyEmbedder:
    def __init__(self, folder: Path) -> None:
        #: Any folder that holds the model. A newer bundle's replaces it, since an older one may be deleted.
        self.folder = folder
        self._loaded: tuple[Network, Pieces | None] | None = None
        self._loading = threading.Lock()

    def query(self, text: str) -> Vector:
        return self._embed(self._model()[0].card.query_prompt + text, QUERY_TOKENS)

    def document(self, text: str, tokens: int) -> Vector:
        return self._embed(self._model()[0].card.document_prompt + text, tokens)

    def _embed(self, text: str, tokens: int) -> Vector:
        network, pieces = self._model()
        if pieces is None:
            return quantize(network.run([text], tokens))[0]
        tokenizer, ids = pieces.tokenizer_for(text)
        batcher = Batcher(tokenizer, network.card, network.batcher.inputs)
        (encoding,) = batcher.encode([text], tokens)
        feed = batcher.feed([encoding], batcher.rounded_length(encoding))
        return quantize(network.infer(feed | {"input_ids": ids[feed["input_ids"]]}))[0]

    def _model(self) -> tuple[Network, Pieces | None]:
        with self._loading:
            self._loaded = self._loaded or self._load()
            return self._loaded

    def _load(self) -> tuple[Network, Pieces | None]:
        pieces = Pieces.read(self.folder) if Pieces.exists(self.folder) else None
        return Network.load(self.folder, tokenizer=pieces.frame if pieces else None), pieces
