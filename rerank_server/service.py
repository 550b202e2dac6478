"""The model that a rerank server has loaded, and its replacement when the home's bundle has another."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rerank_server import relevance
from rerank_server.batches import BatchQueue
from search_core.bundle import model_folder
from search_core.errors import NoBundleError, SettingsError
from search_core.following import Follower
from search_core.home import Home
from search_core.inference.card import ModelCard
from search_core.inference.device import Device, bulk_runner
from search_core.inference.network import Network
from search_core.inference.runner import Runner
from search_core.inference.store import exported
from search_core.manifest import read_manifest, verify
from search_core.settings import Settings

log = logging.getLogger(__name__)

#: Looking for a new bundle is cheap. Loading a model is not, so one that failed is tried again less often.
_FOLLOW_SECONDS, _RETRY_SECONDS = 2, 60


@dataclass(frozen=True)
class LoadedModel:
    card: ModelCard
    queue: BatchQueue
    spread: float


class Service:
    """Serves the `model` named. With none, that of the home's current bundle, or else the one in its settings."""

    def __init__(self, home: Home, settings: Settings, device: Device, model: str = "") -> None:
        self.device = device
        #: Told the size of each batch.
        self.observe: Callable[[int], None] = lambda _: None
        self._home = home
        self._settings = settings
        self._named = model
        self._state_file = Follower(
            home.state_file, self._take_up_bundle, "Still serving the earlier model", (Exception,), _RETRY_SECONDS
        )
        runner = self._from_bundle(unless="")
        #: A request holds this from start to end, so a swap drops none.
        self.loaded = self._warmed(runner or self._by_name(model or settings.models.cross_encoder))

    def follow(self) -> None:
        def keep_up() -> None:
            while True:
                time.sleep(_FOLLOW_SECONDS)
                self.swap_if_changed()

        threading.Thread(target=keep_up, daemon=True).start()

    def swap_if_changed(self) -> None:
        self._state_file.update()

    def _take_up_bundle(self) -> None:
        if runner := self._from_bundle(unless=self.loaded.card.identity):
            self.loaded = self._warmed(runner)
            log.info("Now serving the model of the new bundle")

    def _bundle_folder(self) -> Path | None:
        try:
            return None if self._named else self._home.bundle_folder(self._home.state().current)
        except NoBundleError:
            return None

    def _from_bundle(self, unless: str) -> Runner | None:
        if (folder := self._bundle_folder()) is None:
            return None
        manifest = read_manifest(folder)
        if manifest.cross_encoder is None or manifest.cross_encoder.identity == unless:
            return None
        verify(manifest, folder)
        return bulk_runner(model_folder(folder, "cross-encoder"), self.device)

    def _by_name(self, name: str) -> Runner:
        if not name:
            raise SettingsError("This home has no cross-encoder. Name one with --model.")
        models = self._settings.models
        adapter = models.adapter_of(name)
        if self.device == "cpu":
            return Network.load(exported(name, "cross-encoder", models.precision, log.info, adapter), bulk=True)
        from search_core.inference.original import Original

        return Original(name, "cross-encoder", self.device, half=True, tuned=adapter).trimmed()

    def _warmed(self, runner: Runner) -> LoadedModel:
        queue = BatchQueue(runner, self._settings.rerank.max_waiting, lambda size: self.observe(size))
        runner.run_bulk([("warm", "up " * length) for length in (8, 100, 500) * 2], runner.card.max_tokens)
        return LoadedModel(runner.card, queue, relevance.spread(runner))
