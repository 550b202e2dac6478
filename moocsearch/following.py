"""Keeps a proxy's copy of the courses in step with the site's index."""

import logging
import math
import time

from es_plugin.site.copying import present_state
from es_plugin.site.index import is_url, open_site_index
from es_plugin.site.profile import profile_of
from moocsearch.background import run_in_background
from moocsearch.installation import is_serving_only
from search_core.home import Home
from search_core.manifest import SiteCopy
from search_core.settings import load_settings
from site_proxy.catalogue import Catalogue
from site_proxy.gateway import Gateway

log = logging.getLogger(__name__)

#: How often to look for a bundle that someone else has promoted, when the site is not watched.
_IDLE_SECONDS = 10
_MAX_PAUSE = 600
#: A proxy may be all that runs on its home, so it has the changed courses enriched this long after the first.
_ENRICH_SECONDS = 3600
#: A site that never stops writing costs the proxy's own process a twentieth of its time in reading.
_REST_AFTER_READING = 20


def follow(home: Home, gateway: Gateway, seconds: float) -> None:
    """Never returns. With 0 seconds the site is not watched, but a bundle that is promoted is still taken up."""
    if seconds and is_serving_only():
        log.warning(
            "This install only serves, so it cannot follow the site. Run `moocsearch schedule` where you index."
        )
        seconds = 0
    follower, pause = _SiteFollower(home, gateway.catalogue), seconds or _IDLE_SECONDS
    while True:
        time.sleep(pause)
        gateway.catalogue.load()  # someone else may have indexed it meanwhile
        try:
            if seconds and gateway.mode != "off":
                pause = min(max(seconds, follower.take_up_changes()), _MAX_PAUSE)
        except Exception as error:
            log.error("Our copy of the site's courses may be out of date: %s", error)
            pause = min(2 * pause, _MAX_PAUSE)


class _SiteFollower:
    def __init__(self, home: Home, catalogue: Catalogue) -> None:
        self._home, self._catalogue = home, catalogue
        #: The site as it was last taken up. It outlasts a rollback, which would otherwise be undone.
        self._seen: SiteCopy | None = None
        self._enrich_at = math.inf

    def take_up_changes(self) -> float:
        """Gives how long to rest."""
        settings, catalogue = load_settings(self._home), self._catalogue
        if not any(map(is_url, settings.source.paths)):
            return 0
        profile, started = profile_of(settings.site), time.thread_time()
        index = open_site_index(settings.source.paths[0], settings.site, profile)
        present = present_state(index, profile, self._seen or catalogue.copy)
        rest = _REST_AFTER_READING * (time.thread_time() - started)
        # With edits over it, the bundle's own digest no longer tells what is served.
        is_served = present.digest == catalogue.copy.digest and not catalogue.is_edited
        if not is_served and present.digest != (self._seen and self._seen.digest):
            log.info("The site's courses have changed, and are being read again")
            rest = self._run("edits", "follow")
            self._enrich_at = min(self._enrich_at, time.monotonic() + _ENRICH_SECONDS)
        self._seen = present
        if time.monotonic() > self._enrich_at:
            rest = self._run("index", "--quiet") if catalogue.is_edited else rest
            self._enrich_at = math.inf
        return rest

    def _run(self, *command: str) -> float:
        """Gives the time that it took. To rest as long keeps following to half the machine's time at most."""
        started = time.monotonic()
        run_in_background(self._home, *command)
        self._catalogue.load()
        return time.monotonic() - started
