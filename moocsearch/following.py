"""Keeps a proxy's copy of the courses in step with the site's index."""

import logging
import time

from es_plugin.site.copying import present_state
from es_plugin.site.index import is_url, open_site_index
from es_plugin.site.profile import profile_of
from moocsearch.background import run_in_background
from moocsearch.installation import is_serving_only
from search_core.home import Home
from search_core.manifest import SiteCopy
from search_core.settings import load_settings
from site_proxy.gateway import Gateway

log = logging.getLogger(__name__)

#: How often to look for a bundle that someone else has promoted, when the site is not watched.
_IDLE_SECONDS = 10
_MAX_PAUSE = 600
#: A site that never stops writing costs the proxy's own process a twentieth of its time in reading.
_REST_AFTER_READING = 20


def follow(home: Home, gateway: Gateway, seconds: float) -> None:
    """Never returns. With 0 seconds the site is not watched, but a bundle that is promoted is still taken up."""
    if seconds and is_serving_only():
        log.warning(
            "This install only serves, so it cannot follow the site. Run `moocsearch schedule` where you index."
        )
        seconds = 0
    seen, pause = None, seconds or _IDLE_SECONDS
    while True:
        time.sleep(pause)
        gateway.catalogue.load()  # someone else may have indexed it meanwhile
        try:
            if seconds and gateway.mode != "off":
                seen, rest = _reindex_if_changed(home, gateway, seen)
                pause = min(max(seconds, rest), _MAX_PAUSE)
        except Exception as error:
            log.error("Our copy of the site's courses may be out of date: %s", error)
            pause = min(2 * pause, _MAX_PAUSE)


def _reindex_if_changed(home: Home, gateway: Gateway, seen: SiteCopy | None) -> tuple[SiteCopy | None, float]:
    """Gives the site's state, and how long to rest. `seen` outlasts a rollback, which would otherwise be undone."""
    settings = load_settings(home)
    if not any(map(is_url, settings.source.paths)):
        return None, 0
    profile, served, started = profile_of(settings.site), gateway.catalogue.copy, time.thread_time()
    present = present_state(open_site_index(settings.source.paths[0], settings.site, profile), profile, seen or served)
    if present.digest in (served.digest, seen and seen.digest):
        return present, _REST_AFTER_READING * (time.thread_time() - started)
    log.info("The site's courses have changed, and are being read again")
    started = time.monotonic()
    run_in_background(home, "index")
    gateway.catalogue.load()
    return present, time.monotonic() - started  # so indexing takes half the machine's time at most
