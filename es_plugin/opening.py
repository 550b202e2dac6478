"""The engine that a bundle was built for."""

from es_plugin.cluster.connection import Connection
from es_plugin.cluster.search import ClusterEngine
from es_plugin.embedded import EmbeddedEngine
from es_plugin.engine import Engine
from search_core import settings
from search_core.bundle import Bundle


def open_engine(bundle: Bundle, access: settings.Engine) -> Engine:
    """Fails unless the bundle's index is there to be searched."""
    if (placement := bundle.manifest.cluster) is None:
        return EmbeddedEngine(bundle)
    engine = ClusterEngine(Connection(placement.urls, access), placement, bundle.vectors, access)
    engine.check()
    return engine
