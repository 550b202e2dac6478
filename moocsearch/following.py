"""Keeps a proxy's copy of the courses in step with the site's index."""

import logging
import threading
import time

from es_plugin.site.index import SiteIndex, is_url
from es_plugin.site.profile import profile_of
from moocsearch.background import run_in_background
from search_core.home import Home
from search_core.settings import load_settings
from site_proxy.gateway import Gateway

log = logging.getLogger(__name__)

_IDLE_SECONDS = 10
_MAX_PAUSE = 600


def follow(home: Home, gateway: Gateway, seconds: float) -> None:
    """With 0 seconds the site is not watched, but a bundle that someone else promotes is still taken up."""
    threading.Thread(target=_follow, args=(home, gateway, seconds), daemon=True).start()


def _follow(home: Home, gateway: Gateway, seconds: float) -> None:
    seen, pause = None, seconds or _IDLE_SECONDS
    while True:
        time.sleep(pause)
        started = time.monotonic()
        try:
            if seconds and gateway.mode != "off":
                gateway.refresh()  # someone else may have indexed it meanwhile
                seen = _reindex_if_changed(home, gateway, seen)
            # A site that never stops changing gets half the machine's time at most.
            pause = max(seconds or _IDLE_SECONDS, time.monotonic() - started)
        except Exception as error:
            log.error("Our copy of the site's courses may be out of date: %s", error)
            pause = min(2 * pause, _MAX_PAUSE)
        gateway.refresh()


def _reindex_if_changed(home: Home, gateway: Gateway, seen: str | None) -> str | None:
    """`seen` outlasts a rollback, which would otherwise be undone at once."""
    settings = load_settings(home)
    if not any(map(is_url, settings.source.paths)):
        return None
    profile = profile_of(settings.site)
    fingerprint = SiteIndex(settings.source.paths[0], settings.site, profile).fingerprint()
    site = gateway.manifest.site if gateway.manifest else None
    if fingerprint not in (seen, site and site.fingerprint):
        log.info("The site's courses have changed, and are being read again")
        run_in_background(home, "index")
    return fingerprint
