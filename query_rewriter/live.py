"""Follows a home's current bundle, so that a promotion or rollback needs no restart."""

import logging
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from es_plugin.opening import open_engine
from query_rewriter.pipeline import Pipeline
from query_rewriter.searcher import Searcher
from rerank_server.relevance import RelevanceModel
from search_core.bundle import Bundle, model_folder
from search_core.errors import EngineError
from search_core.home import Home
from search_core.inference.batching import Shape
from search_core.inference.card import ModelCard
from search_core.inference.embedder import USUAL_QUERY, Embedder
from search_core.inference.network import Network
from search_core.settings import Settings, load_settings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 10


class LiveSearcher:
    """`warm` compiles the models before the first search, which a single search has no need of."""

    def __init__(self, home: Home, settings: Settings, *, warm: bool = False) -> None:
        self._home = home
        self._settings = settings
        self._warm = warm
        self._networks: dict[str, Network] = {}
        self._switching = threading.Lock()
        self._seen = self._stamp()
        self._retry_at = math.inf
        self._searcher = self._open()

    def current(self) -> Searcher:
        """Hold the result for a whole request. One caller opens a new bundle while the others use the old."""
        # A bundle that is gone from the home has lost its index on the cluster too, so then all must wait.
        if self._is_stale() and self._switching.acquire(blocking=not self._searcher.bundle.folder.exists()):
            try:
                if self._is_stale():
                    self._switch()
            finally:
                self._switching.release()
        return self._searcher

    def _is_stale(self) -> bool:
        return self._stamp() != self._seen or time.monotonic() > self._retry_at

    def _switch(self) -> None:
        stamp, retry_at = self._stamp(), math.inf
        try:
            self._settings = replace(self._settings, engine=load_settings(self._home).engine)
            self._searcher = self._open()
            log.info("Now serving bundle %s", self._searcher.bundle.manifest.version)
        except Exception as error:
            log.error("Still serving bundle %s: %s", self._searcher.bundle.manifest.version, error)
            if isinstance(error, EngineError):
                retry_at = time.monotonic() + _RETRY_SECONDS
        self._seen, self._retry_at = stamp, retry_at

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = self._home.state_file.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _open(self) -> Searcher:
        bundle = Bundle(self._home.bundle_folder(self._home.state().current))
        engine = open_engine(bundle, self._settings.engine)
        ranking, manifest = self._settings.ranking, bundle.manifest
        networks: dict[str, Network] = {}

        def network(card: ModelCard, usual: Shape) -> Network:
            kept = self._networks.get(card.identity)
            networks[card.identity] = kept or Network.load(model_folder(bundle.folder, card.kind), usual=usual)
            return networks[card.identity]

        embedder = Embedder(network(manifest.embedder, USUAL_QUERY))
        relevance = None
        if manifest.cross_encoder and ranking.rerank:
            relevance = RelevanceModel(network(manifest.cross_encoder, (ranking.rerank_window, ranking.rerank_tokens)))
        searcher = Searcher(Pipeline(bundle, engine, embedder, relevance, ranking), self._settings.search)
        if self._warm:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Network.warm, set(networks.values()) - set(self._networks.values())))
        self._networks = networks
        return searcher
