"""Puts a gateway together for a home."""

from collections.abc import Callable

from es_plugin.site.index import is_meilisearch
from es_plugin.site.profile import Profile
from search_core.events import SearchRecord
from search_core.home import Home
from search_core.settings import Settings
from site_proxy.catalogue import Catalogue
from site_proxy.elasticsearch.protocol import ClusterProtocol
from site_proxy.gateway import Gateway
from site_proxy.meilisearch.protocol import MeilisearchProtocol
from site_proxy.protocol import EngineProtocol
from site_proxy.upstream import Upstream


def open_gateway(
    home: Home,
    settings: Settings,
    profile: Profile,
    upstream: Upstream,
    *,
    shadow: bool = False,
    record: Callable[[SearchRecord], None] = lambda search: None,
) -> Gateway:
    """It speaks the protocol of the engine that the home was indexed from. Its catalogue has yet to be loaded."""
    on_meilisearch = any(map(is_meilisearch, settings.source.paths))
    protocol: EngineProtocol = MeilisearchProtocol() if on_meilisearch else ClusterProtocol(profile)
    catalogue = Catalogue(home, settings, profile)
    return Gateway(home, settings.proxy, catalogue, protocol, upstream, shadow=shadow, record=record)
