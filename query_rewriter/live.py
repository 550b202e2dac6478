"""Follows a home's current bundle and rules, so that a promotion, a rollback or a new rule needs no restart."""

import gc
import logging
import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from es_plugin.engine import Engine
from es_plugin.opening import open_engine
from query_rewriter.guides import Guides
from query_rewriter.matching import Parts
from query_rewriter.pipeline import Pipeline
from query_rewriter.query_rules import QueryRules
from query_rewriter.rewriter import Rewriter
from query_rewriter.searcher import Searcher
from query_rewriter.status import Status
from rerank_server.client import RemoteRelevance
from rerank_server.relevance import Relevance, RelevanceModel
from search_core.bundle import Bundle, model_folder
from search_core.disk import stamp_of
from search_core.errors import EngineError, SettingsError
from search_core.home import Home
from search_core.inference.batching import Shape
from search_core.inference.card import ModelCard
from search_core.inference.embedder import USUAL_QUERY, Embedder
from search_core.inference.network import Network
from search_core.manifest import Manifest, read_manifest
from search_core.rules import Rules, load_rules
from search_core.settings import Engine as Access
from search_core.settings import Settings, load_settings
from search_core.view import CatalogueView
from search_core.visibility import hidden_courses, idle_rules, private_columns

log = logging.getLogger(__name__)

_RETRY_SECONDS = 10
_SAVING_SECONDS = 0.25
#: Long enough for most changes to be taken up, and within the second that health checks usually allow.
_BRIEF_SECONDS = 0.8
_LOGGED_RULES = 10
#: By then the requests that held a replaced searcher have ended.
_RELEASE_SECONDS = 3


class LiveSearcher:
    """`warm` readies the models for queries of any length, which a single search has no need of."""

    def __init__(self, home: Home, settings: Settings, *, warm: bool = False) -> None:
        self.home = home
        self.settings = settings
        self._warm = warm
        self._networks: dict[str, Network] = {}
        self._switching = threading.Lock()
        self._seen_state, self._seen_rules = stamp_of(home.state_file), stamp_of(home.rules_file)
        self._retry_at = math.inf
        self._rules = load_rules(home)
        self._rules_fault = self._bundle_fault = ""
        self._searcher = self._open(settings.engine)

    def status(self) -> Status:
        if stamp_of(self.home.rules_file) != self._seen_rules or self._is_stale():
            self._follow_briefly()
        searcher = self._searcher
        version = searcher.bundle.manifest.version
        return Status(version, searcher.view.size, self._rules_fault, self._bundle_fault, self._idle_rules)

    def hidden_ids(self) -> tuple[str, ...]:
        """With those that the rules name and the bundle lacks, which a site's own index may have."""
        if stamp_of(self.home.rules_file) != self._seen_rules:
            self._follow_briefly()
        return self._hidden_ids

    def current(self) -> Searcher:
        """Hold the result for a whole request. One caller opens a new bundle while the others use the old.

        All wait for new rules, so that a hidden course is gone at once, and for a bundle whose index is deleted.
        """
        ruled = stamp_of(self.home.rules_file) != self._seen_rules
        if (ruled or self._is_stale()) and self._switching.acquire(ruled or not self._searcher.bundle.folder.exists()):
            try:
                earlier = self._searcher
                self._follow_rules()
                self._follow_bundle()
                if self._searcher is not earlier:
                    release = threading.Timer(_RELEASE_SECONDS, _collect)
                    release.daemon = True
                    release.start()
            finally:
                self._switching.release()
        return self._searcher

    def _follow_briefly(self) -> None:
        """For callers that must answer promptly. A change that takes longer goes on in the background."""
        if not self._switching.locked():
            follower = threading.Thread(target=self.current, daemon=True)
            follower.start()
            follower.join(_BRIEF_SECONDS)

    def _is_stale(self) -> bool:
        return stamp_of(self.home.state_file) != self._seen_state or time.monotonic() > self._retry_at

    def _follow_rules(self) -> None:
        if (stamp := stamp_of(self.home.rules_file)) == self._seen_rules:
            return
        if stamp is None or not stamp[2]:
            # An editor empties or removes a file as it saves it, and that moment must not unhide every course.
            time.sleep(_SAVING_SECONDS)
            stamp = stamp_of(self.home.rules_file)
        try:
            rules, parts = load_rules(self.home), self._searcher.pipeline.parts
            self._searcher = self._assemble(parts.bundle, self._searcher.guides, parts.engine, self._networks, rules)
            self._rules, self._rules_fault = rules, ""
            log.info("Now using the new rules")
        except Exception as error:
            log.error("Still using the earlier rules: %s", error)
            self._rules_fault = str(error)
        self._seen_rules = stamp

    def _follow_bundle(self) -> None:
        if not self._is_stale():
            return
        stamp, retry_at = stamp_of(self.home.state_file), math.inf
        try:
            self._searcher = self._open(load_settings(self.home).engine)
            self._bundle_fault = ""
            log.info("Now serving bundle %s", self._searcher.bundle.manifest.version)
        except Exception as error:
            log.error("Still serving bundle %s: %s", self._searcher.bundle.manifest.version, error)
            self._bundle_fault = str(error)
            if isinstance(error, EngineError | SettingsError):
                retry_at = time.monotonic() + _RETRY_SECONDS
        self._seen_state, self._retry_at = stamp, retry_at

    def _open(self, access: Access) -> Searcher:
        folder = self.home.bundle_folder(self.home.state().current)
        with ThreadPoolExecutor() as pool:  # the models compile while the tables are read
            loading = [pool.submit(self._network, folder, *one) for one in self._models(read_manifest(folder))]
            bundle, guides = Bundle(folder), Guides.open(folder)
            engine = open_engine(bundle, access)
        networks = {future.result().card.identity: future.result() for future in loading}
        searcher = self._assemble(bundle, guides, engine, networks, self._rules)
        if self._warm:
            for network in networks.values():
                network.run(["a"], 8)
                network.prepare(None)
        self._networks = networks
        return searcher

    def _models(self, manifest: Manifest) -> Iterator[tuple[ModelCard, Shape]]:
        ranking = self.settings.ranking
        yield manifest.embedder, USUAL_QUERY
        if manifest.cross_encoder and ranking.rerank and not self.settings.rerank.url:
            yield manifest.cross_encoder, (ranking.rerank_pairs, ranking.rerank_tokens)

    def _network(self, folder: Path, card: ModelCard, usual: Shape) -> Network:
        network = self._networks.get(card.identity) or Network.load(model_folder(folder, card.kind), usual=usual)
        network.prepare(usual)
        return network

    def _assemble(
        self, bundle: Bundle, guides: Guides, engine: Engine, networks: dict[str, Network], rules: Rules
    ) -> Searcher:
        manifest, spread = bundle.manifest, bundle.manifest.calibration.rerank_spread
        relevance: Relevance | None = None
        if self.settings.rerank.url:
            relevance = RemoteRelevance(self.settings.rerank, spread)
        elif manifest.cross_encoder and self.settings.ranking.rerank:
            relevance = RelevanceModel(networks[manifest.cross_encoder.identity], spread)
        private = private_columns(bundle.extra_columns, rules, self.settings.search.added_facets)
        view = CatalogueView(bundle, ~hidden_courses(bundle, rules), private)
        embedder = Embedder(networks[manifest.embedder.identity])
        parts = Parts(bundle, view, Rewriter(view, QueryRules(rules)), engine, embedder)
        self._idle_rules = tuple(idle_rules(bundle, rules))
        for line in self._idle_rules[:_LOGGED_RULES]:
            log.warning("A rule in rules.toml matches nothing. %s", line)
        hidden = (bundle.columns.ids[row] for row in np.flatnonzero(~view.visible))
        self._hidden_ids = tuple(dict.fromkeys([*map(str, rules.hidden), *hidden]))
        return Searcher(Pipeline(parts, relevance, self.settings.ranking), guides, self.settings.search)


def _collect() -> None:
    """A searcher's caches are cycles, which keep its bundle mapped until a full collection, and for good if frozen."""
    was_frozen = gc.get_freeze_count()
    gc.unfreeze()
    gc.collect()
    if was_frozen:
        gc.freeze()
