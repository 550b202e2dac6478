"""Follows a home's current bundle and rules, so that a promotion, a rollback or a new rule needs no restart."""

import logging
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from es_plugin.engine import Engine
from es_plugin.opening import open_engine
from query_rewriter.curation import Curation
from query_rewriter.matching import Parts
from query_rewriter.pipeline import Pipeline
from query_rewriter.rewriter import Rewriter
from query_rewriter.searcher import Searcher
from rerank_server.relevance import RelevanceModel
from search_core.bundle import Bundle, model_folder
from search_core.errors import EngineError, SettingsError
from search_core.home import Home
from search_core.inference.batching import Shape
from search_core.inference.card import ModelCard
from search_core.inference.embedder import USUAL_QUERY, Embedder
from search_core.inference.network import Network
from search_core.rules import Rules, load_rules
from search_core.settings import Settings, load_settings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 10
_SAVING_SECONDS = 0.25
Stamp = tuple[int, int, int] | None


class LiveSearcher:
    """`warm` compiles the models before the first search, which a single search has no need of."""

    def __init__(self, home: Home, settings: Settings, *, warm: bool = False) -> None:
        self._home = home
        self._settings = settings
        self._warm = warm
        self._networks: dict[str, Network] = {}
        self._switching = threading.Lock()
        self._seen_state, self._seen_rules = _stamp(home.state_file), _stamp(home.rules_file)
        self._retry_at = math.inf
        self._rules = load_rules(home)
        bundle = Bundle.current(home)
        self._searcher = self._assemble(bundle, open_engine(bundle, settings.engine), self._rules)

    def current(self) -> Searcher:
        """Hold the result for a whole request. One caller opens a new bundle while the others use the old.

        All wait for new rules, so that a hidden course is gone at once, and for a bundle whose index is deleted.
        """
        ruled = _stamp(self._home.rules_file) != self._seen_rules
        if (ruled or self._is_stale()) and self._switching.acquire(ruled or not self._searcher.bundle.folder.exists()):
            try:
                self._follow_rules()
                self._follow_bundle()
            finally:
                self._switching.release()
        return self._searcher

    def _is_stale(self) -> bool:
        return _stamp(self._home.state_file) != self._seen_state or time.monotonic() > self._retry_at

    def _follow_rules(self) -> None:
        if (stamp := _stamp(self._home.rules_file)) == self._seen_rules:
            return
        if stamp is None or not stamp[2]:
            # An editor empties or removes a file as it saves it, and that moment must not unhide every course.
            time.sleep(_SAVING_SECONDS)
            stamp = _stamp(self._home.rules_file)
        try:
            rules, parts = load_rules(self._home), self._searcher.pipeline.parts
            self._searcher, self._rules = self._assemble(parts.bundle, parts.engine, rules), rules
            log.info("Now using the new rules")
        except Exception as error:
            log.error("Still using the earlier rules: %s", error)
        self._seen_rules = stamp

    def _follow_bundle(self) -> None:
        if not self._is_stale():
            return
        stamp, retry_at = _stamp(self._home.state_file), math.inf
        try:
            bundle = Bundle.current(self._home)
            self._searcher = self._assemble(bundle, open_engine(bundle, load_settings(self._home).engine), self._rules)
            log.info("Now serving bundle %s", bundle.manifest.version)
        except Exception as error:
            log.error("Still serving bundle %s: %s", self._searcher.bundle.manifest.version, error)
            if isinstance(error, EngineError | SettingsError):
                retry_at = time.monotonic() + _RETRY_SECONDS
        self._seen_state, self._retry_at = stamp, retry_at

    def _assemble(self, bundle: Bundle, engine: Engine, rules: Rules) -> Searcher:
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
        curation = Curation(bundle, rules)
        parts = Parts(bundle, curation, Rewriter(bundle, curation), engine, embedder)
        searcher = Searcher(Pipeline(parts, relevance, ranking), self._settings.search)
        if self._warm:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Network.warm, set(networks.values()) - set(self._networks.values())))
        self._networks = networks
        return searcher


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
