"""Makes an experiment's challenger from the served pipeline, so that the two share whatever does not differ."""

from datetime import date

import numpy as np
from msgspec.structs import replace

from course_ranking.interleaving import Challenger
from course_ranking.pipeline import Pipeline
from rerank_server.relevance import Relevance
from search_core.experiment import Experiment
from search_core.home import Home
from search_core.learned import Learned
from search_core.manifest import Manifest, read_manifest
from search_core.rules import Rule, Rules
from search_core.searched_fields import separate_weights
from search_core.settings import Settings
from search_service.loading import LoadedBundle, load_bundle

#: The folders of a bundle that a refresh rewrites when it changes no model.
_RELEARNED = (f"{Learned.FOLDER}/", "concepts/")


class Challenge:
    """It loads what the challenger needs and the served bundle lacks. `beside` is then quick."""

    def __init__(
        self, experiment: Experiment, home: Home, served: LoadedBundle, rules: Rules, settings: Settings, for_site: bool
    ) -> None:
        change, folder = experiment.change, served.bundle.folder
        self._experiment, self._settings = experiment.id, change.of_settings(settings)
        self._reranks_alike = _reranking(self._settings) == _reranking(settings)
        #: Each is None where the served one will do. The pipeline is for a bundle of other courses or other models.
        self._rules: list[Rule] | None = None
        self._learned: Learned | None = None
        self._pipeline: Pipeline | None = None
        self._relevance: Relevance | None = None
        if change.has_rules:
            self._rules = [rule for rule in change.of_rules(rules) if rule.holds_on(date.today())]
        if change.bundle and change.bundle != served.bundle.manifest.version:
            folder = home.bundle_folder(change.bundle)
            if _without_learning(read_manifest(folder)) == _without_learning(served.bundle.manifest):
                self._learned = Learned.read(folder)
            else:
                loaded = load_bundle(folder, self._settings, served)
                self._pipeline = loaded.pipeline(rules, self._settings, for_site=for_site)
        if not self._pipeline and not self._reranks_alike:
            self._relevance = load_bundle(folder, self._settings, served).relevance(self._settings, for_site)

    def beside(self, served: Pipeline) -> Challenger:
        pipeline, rows = served if self._reranks_alike else served.varied(relevance=self._relevance), None
        if own := self._pipeline:
            row_of = served.bundle.columns.row_of
            rows = np.array([row_of.get(course, -1) for course in own.bundle.columns.ids], np.int64)
            embeds_alike = own.bundle.manifest.query_model == served.bundle.manifest.query_model
            pipeline = own.varied(embedder=served.embedder) if embeds_alike else own
        if self._learned:
            pipeline = pipeline.having(self._learned)
        if self._rules is not None:
            pipeline = pipeline.under(self._rules)
        bundle = pipeline.bundle
        separate = separate_weights(bundle, self._settings.search, pipeline.audience.private_columns(bundle))
        return Challenger(self._experiment, pipeline.varied(ranking=self._settings.ranking, separate=separate), rows)


def _reranking(settings: Settings) -> object:
    return settings.rerank, bool(settings.ranking.rerank)


def _without_learning(manifest: Manifest) -> Manifest:
    checksums = {name: checksum for name, checksum in manifest.checksums.items() if not name.startswith(_RELEARNED)}
    return replace(manifest, version="", created=None, checksums=checksums)
