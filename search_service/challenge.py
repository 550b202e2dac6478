"""Makes an experiment's challenger from the served pipeline, so that the two share whatever does not differ."""

from datetime import date
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from course_ranking.interleaving import Challenger
from course_ranking.pipeline import Pipeline
from rerank_server.relevance import Relevance
from search_core.bundle import model_folder
from search_core.experiment import Experiment
from search_core.home import Home
from search_core.inference.card import ADAPTED_KINDS
from search_core.inference.embedder import Embedder
from search_core.learned import Learned
from search_core.manifest import Manifest, read_manifest
from search_core.rules import Rule, Rules
from search_core.searched_fields import separate_weights
from search_core.settings import Settings
from search_service.loading import LoadedBundle, load_bundle

#: The folders of a bundle that a refresh may rewrite.
_RELEARNED = (f"{Learned.FOLDER}/", "concepts/", *(f"{model_folder(Path(), kind)}/" for kind in ADAPTED_KINDS))


class Challenge:
    """It loads what the challenger needs and the served bundle lacks. `beside` is then quick."""

    def __init__(
        self, experiment: Experiment, home: Home, served: LoadedBundle, rules: Rules, settings: Settings, for_site: bool
    ) -> None:
        change, folder, manifest = experiment.change, served.bundle.folder, served.bundle.manifest
        self._experiment, self._settings = experiment.id, change.of_settings(settings)
        #: Each is None where the served one will do. The pipeline is for a bundle of other courses.
        self._rules: list[Rule] | None = None
        self._learned: Learned | None = None
        self._pipeline: Pipeline | None = None
        #: By their names in a `Pipeline`, the models that are not the served ones.
        self._models: dict[str, Embedder | Relevance | None] = {}
        if change.has_rules:
            self._rules = [rule for rule in change.of_rules(rules) if rule.holds_on(date.today())]
        if change.bundle and change.bundle != manifest.version:
            folder = home.bundle_folder(change.bundle)
            manifest = read_manifest(folder)
        self._manifest = manifest

        if not _has_same_courses(manifest, served.bundle.manifest):
            loaded = load_bundle(folder, self._settings, served)
            self._pipeline = loaded.pipeline(rules, self._settings, for_site=for_site)
            return
        if manifest is not served.bundle.manifest:
            self._learned = Learned.read(folder)
        if manifest.query_model != served.bundle.manifest.query_model:
            self._models["embedder"] = load_bundle(folder, self._settings, served).embedder()
        if _reranking(self._settings, manifest) != _reranking(settings, served.bundle.manifest):
            self._models["relevance"] = load_bundle(folder, self._settings, served).relevance(self._settings, for_site)

    def beside(self, served: Pipeline) -> Challenger:
        pipeline, rows = served.varied(**self._models), None
        if own := self._pipeline:
            row_of = served.bundle.columns.row_of
            rows = np.array([row_of.get(course, -1) for course in own.bundle.columns.ids], np.int64)
            embeds_alike = own.bundle.manifest.query_model == served.bundle.manifest.query_model
            pipeline = own.varied(embedder=served.embedder) if embeds_alike else own
        if self._learned:
            relearned = pipeline.bundle.having(self._learned).calibrated(self._manifest.calibration)
            pipeline = pipeline.varied(view=pipeline.view.of_bundle(relearned))
        if self._rules is not None:
            pipeline = pipeline.under(self._rules)
        bundle = pipeline.bundle
        separate = separate_weights(bundle, self._settings.search, pipeline.audience.private_columns(bundle))
        return Challenger(self._experiment, pipeline.varied(ranking=self._settings.ranking, separate=separate), rows)


def _reranking(settings: Settings, manifest: Manifest) -> object:
    return settings.rerank, bool(settings.ranking.rerank), manifest.cross_encoder


def _has_same_courses(one: Manifest, other: Manifest) -> bool:
    """Whether two bundles differ only in what refreshes have learned."""
    checksums = {name: checksum for name, checksum in one.checksums.items() if not name.startswith(_RELEARNED)}
    others = {name: checksum for name, checksum in other.checksums.items() if not name.startswith(_RELEARNED)}
    relearned = ("version", "created", "checksums", "query_encoder", "cross_encoder", "calibration")
    return checksums == others and replace(one, **{name: getattr(other, name) for name in relearned}) == other
