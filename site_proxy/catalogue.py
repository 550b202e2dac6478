"""Our copy of the site's courses, as far as it has loaded. The site depends on the proxy, so no fault here stops it."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

from es_plugin.site.profile import Profile
from search_core.edits.log import edited_bundle
from search_core.errors import MoocsearchError
from search_core.home import Home
from search_core.manifest import Manifest, SiteCopy, read_manifest
from search_core.rules import rules_in_force
from search_core.settings import Settings
from search_service.live import LiveSearcher
from search_service.searcher import Searcher
from search_service.status import Status
from site_proxy.ranker import Ranker, ranking_threads
from site_proxy.withheld import Withheld

log = logging.getLogger(__name__)


class Catalogue:
    """It is made without the models, and knows from the start which courses are hidden."""

    def __init__(self, home: Home, settings: Settings, profile: Profile) -> None:
        self._home = home
        self._settings = settings
        self._profile = profile
        self._live: LiveSearcher | None = None
        #: None until the models have loaded.
        self.ranker: Ranker | None = None
        self._pool = ThreadPoolExecutor(ranking_threads(settings.proxy))
        self._loading = threading.Lock()
        self._complaint = ""
        self._first_manifest: Manifest | None = None
        self.withheld: Withheld | None = None
        try:
            folder, rules = home.bundle_folder(home.state().current), rules_in_force(home)
            if any(rule.action == "hide" for rule in rules):
                self.withheld = Withheld(edited_bundle(home), rules)
            self._first_manifest = read_manifest(folder)
        except MoocsearchError as error:
            self._complain(error)

    @property
    def is_loaded(self) -> bool:
        return self._live is not None

    @property
    def manifest(self) -> Manifest | None:
        return self._live.latest.bundle.manifest if self._live else self._first_manifest

    @property
    def copy(self) -> SiteCopy:
        """A home that was indexed from a file stands for the index that the profile names."""
        return (self.manifest and self.manifest.site) or SiteCopy((self._profile.index,), "")

    @property
    def is_edited(self) -> bool:
        bundle = self._live and self._live.latest.bundle
        return bool(bundle and bundle.last_edit > bundle.manifest.last_edit)

    def load(self) -> None:
        """Opens a first or a new bundle, so that no search has to wait for that."""
        with self._loading:
            try:
                self._live = self._live or LiveSearcher(
                    self._home, self._settings, warm=True, for_site=True, prepare=self._rank_with
                )
                self._live.current()
            except Exception as error:
                self._complain(error)

    async def catch_up(self, seconds: float) -> None:
        """With new rules or a new bundle. What takes longer goes on in the background."""
        if self._live and self._live.is_behind():
            await asyncio.to_thread(self._live.catch_up, seconds)

    async def status(self) -> Status | None:
        return await asyncio.to_thread(self._live.status) if self._live else None

    def _rank_with(self, searcher: Searcher) -> None:
        """Words alone may rank worse than the site does, so an early bundle only tells which courses are hidden."""
        self.withheld = Withheld(searcher.bundle, searcher.pipeline.audience.rules)
        self.ranker = None if searcher.bundle.manifest.pending else Ranker(searcher, self._settings.proxy, self._pool)

    def _complain(self, error: Exception) -> None:
        if str(error) != self._complaint:
            log.error("Passing every request through: %s", error)
        self._complaint = str(error)
