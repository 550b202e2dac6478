"""The engine that a bundle was built for."""

from es_plugin.cluster.connection import Connection
from es_plugin.cluster.credentials import Credentials
from es_plugin.cluster.search import ClusterEngine
from es_plugin.embedded import EmbeddedEngine
from es_plugin.engine import Engine
from search_core import settings
from search_core.bundle import Bundle
from search_core.errors import SettingsError
from search_core.manifest import Placement


def open_engine(bundle: Bundle, access: settings.Engine) -> Engine:
    """Fails unless the bundle's index is there to be searched."""
    if (placement := bundle.manifest.cluster) is None:
        return EmbeddedEngine(bundle)
    connection = Connection.with_own_client(urls_of(placement, access), access)
    engine = ClusterEngine(connection, placement, bundle.vectors, access)
    engine.check()
    return engine


def urls_of(placement: Placement, access: settings.Engine) -> tuple[str, ...]:
    """The login at hand is for the cluster in the settings, and is shown to no other."""
    if access.urls and set(placement.urls).isdisjoint(access.urls) and Credentials(access).has_secret:
        raise SettingsError(
            f"The bundle's index is at {placement.urls[0]}, and the login is for {access.urls[0]}. "
            "Set engine.urls and the login to the bundle's cluster, or run `moocsearch index`."
        )
    return placement.urls
