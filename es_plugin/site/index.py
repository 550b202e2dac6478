"""A site's index of courses, on any engine. Nothing that implements this writes to it."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from es_plugin.site.profile import Profile
from search_core.errors import SourceError
from search_core.manifest import MeilisearchKeys
from search_core.settings import Site, node_urls

_MEILISEARCH_PATH = "/indexes"


class SiteDocument(NamedTuple):
    id: str
    source: dict[str, Any]
    #: Whether it passes the profile's `courses` query.
    is_public: bool


class SiteIndex(Protocol):
    name: str

    def names(self) -> tuple[str, ...]:
        """Its own first, and then the other names of the same documents."""

    def fingerprint(self) -> str:
        """Cheap to get. It changes whenever a course may have."""

    def documents(self) -> Iterator[SiteDocument]:
        """Every course that the site may show."""

    def keys(self) -> MeilisearchKeys | None:
        """How the engine can be asked for the `documents` that were last read."""

    def field_paths(self) -> list[str]: ...


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def is_meilisearch(url: str) -> bool:
    return is_url(url) and urlsplit(url).path.rstrip("/").rpartition("/")[0].endswith(_MEILISEARCH_PATH)


def engine_url(url: str) -> str:
    """The URL of the engine that holds the index at `url`."""
    folder = url.rstrip("/").rpartition("/")[0]
    return folder.removesuffix(_MEILISEARCH_PATH) if is_meilisearch(url) else folder


def open_site_index(url: str, access: Site, profile: Profile | None) -> SiteIndex:
    from es_plugin.site.cluster_index import ClusterIndex
    from es_plugin.site.meilisearch_index import MeilisearchIndex

    if "@" in url or not urlsplit(url).path.strip("/"):
        node_urls([url], "site")
        raise SourceError(f"{url} names no index. Write {url.rstrip('/')}/{profile.index if profile else 'INDEX'}.")
    (engine,) = node_urls([engine_url(url)], "site")
    kind = MeilisearchIndex if is_meilisearch(url) else ClusterIndex
    return kind(engine, url.rstrip("/").rpartition("/")[2], access, profile)
