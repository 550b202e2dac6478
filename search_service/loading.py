"""Opens all of a bundle that a search reads, with its engine and its models."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from concept_rl.concepts import Concepts
from course_ranking.pipeline import Pipeline
from es_plugin.engine import Engine
from es_plugin.opening import open_engine
from learning_paths.syllabus import Syllabus
from rerank_server.client import RemoteRelevance
from rerank_server.relevance import Relevance, RelevanceModel
from search_core.bundle import Bundle, model_folder, multilingual_folder
from search_core.inference.batching import Shape
from search_core.inference.card import ModelCard
from search_core.inference.embedder import USUAL_QUERIES, Embedder
from search_core.inference.lazy import LazyEmbedder
from search_core.inference.network import Network
from search_core.manifest import read_manifest
from search_core.rules import Rules
from search_core.settings import Settings


@dataclass(frozen=True)
class LoadedBundle:
    """Once loaded, it outlives the bundle's folder."""

    bundle: Bundle
    engine: Engine
    #: By the identity on their cards.
    networks: dict[str, Network]
    #: None for a bundle that was built without them.
    syllabus: Syllabus | None
    concepts: Concepts | None
    multilingual: LazyEmbedder | None

    def pipeline(self, rules: Rules, settings: Settings, *, for_site: bool) -> Pipeline:
        relevance = None if self.bundle.manifest.pending else self.relevance(settings, for_site)
        return Pipeline.open(
            self.bundle,
            rules,
            settings,
            self.engine,
            self.embedder(),
            relevance,
            multilingual=self.multilingual,
            for_site=for_site,
        )

    def warm(self) -> None:
        """Readies the models for queries of any length, which a single search has no need of."""
        for network in self.networks.values():
            network.run(["a"], 8)
            for shape in (*network.usual[1:], None):
                network.prepare(shape)

    def embedder(self) -> Embedder | None:
        manifest = self.bundle.manifest
        return None if manifest.pending else Embedder(self.networks[manifest.query_model.identity])

    def relevance(self, settings: Settings, for_site: bool) -> Relevance | None:
        card, spread = self.bundle.manifest.cross_encoder, self.bundle.manifest.calibration.rerank_spread
        if settings.rerank.url:
            # A stalled rerank server must not cost a site the rest of the ranking too.
            timeout = min(settings.rerank.timeout, settings.proxy.deadline / 2) if for_site else settings.rerank.timeout
            return RemoteRelevance(replace(settings.rerank, timeout=timeout), spread)
        return RelevanceModel(self.networks[card.identity], spread) if card and _reranks_in_process(settings) else None


def load_bundle(folder: Path, settings: Settings, earlier: LoadedBundle | None = None) -> LoadedBundle:
    """A model that the `earlier` bundle has too is not compiled again."""
    loaded_networks = earlier.networks if earlier else {}

    def network(card: ModelCard, usual: Sequence[Shape]) -> Network:
        found = loaded_networks.get(card.identity) or Network.load(model_folder(folder, card.kind), usual=usual)
        found.prepare(usual[0])
        return found

    manifest, ranking = read_manifest(folder), settings.ranking
    with ThreadPoolExecutor() as pool:  # the models compile while the tables are read
        loading = [] if manifest.pending else [pool.submit(network, manifest.query_model, USUAL_QUERIES)]
        if manifest.cross_encoder and _reranks_in_process(settings):
            loading.append(
                pool.submit(network, manifest.cross_encoder, [(ranking.rerank_pairs, ranking.rerank_tokens)])
            )
        bundle = Bundle(folder)
        engine = open_engine(bundle, settings.engine)
        paths = Syllabus.read(folder) if Syllabus.exists(folder) else None
        expansions = Concepts.read(folder) if Concepts.exists(folder) else None
    networks = {future.result().card.identity: future.result() for future in loading}
    return LoadedBundle(bundle, engine, networks, paths, expansions, _multilingual(bundle, earlier))


def _reranks_in_process(settings: Settings) -> bool:
    return bool(settings.rerank.in_process and settings.ranking.rerank and not settings.rerank.url)


def _multilingual(bundle: Bundle, earlier: LoadedBundle | None) -> LazyEmbedder | None:
    if (card := bundle.manifest.multilingual) is None:
        return None
    if earlier and earlier.multilingual and earlier.bundle.manifest.multilingual == card:
        earlier.multilingual.folder = multilingual_folder(bundle.folder)
        return earlier.multilingual
    return LazyEmbedder(multilingual_folder(bundle.folder))
