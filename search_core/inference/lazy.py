"""An embedder that takes no memory until a query needs it."""

import threading
from pathlib import Path

from search_core.inference.embedder import Embedder
from search_core.inference.network import Network
from search_core.vectors import Vector


class LazyEmbedder:
    def __init__(self, folder: Path) -> None:
        #: Any folder that holds the model. A newer bundle's replaces it, since an older one may be deleted.
        self.folder = folder
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()

    def query(self, text: str) -> Vector:
        with self._loading:
            self._embedder = embedder = self._embedder or Embedder(Network.load(self.folder))
        return embedder.query(text)
