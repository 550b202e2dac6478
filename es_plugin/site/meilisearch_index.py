"""Reads a site's courses from Meilisearch."""

import hashlib
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

import msgspec
import urllib3

from es_plugin.cluster.connection import trust, unreachable
from es_plugin.cluster.credentials import Credentials
from es_plugin.site.documents import satisfies
from es_plugin.site.index import SiteDocument
from es_plugin.site.profile import Profile
from search_core.errors import EngineError, EngineUnavailableError, SourceError
from search_core.manifest import MeilisearchKeys
from search_core.settings import Site

_PAGE = 1000
_TIMEOUT = urllib3.Timeout(connect=5, read=120)
#: Open edX updates the index's settings before every search, so only these tasks tell of a change.
_WRITES = "documentAdditionOrUpdate,documentDeletion,indexCreation,indexDeletion,indexSwap"
#: A course also changes as a date of it passes, which no task tells of. So the fingerprint lasts this long at most.
_DATE_SECONDS = 3600
_READINGS = 3


class _Pagination(msgspec.Struct, frozen=True, rename="camel"):
    max_total_hits: int = 1000


class _Faceting(msgspec.Struct, frozen=True, rename="camel"):
    max_values_per_facet: int = 100
    sort_facet_values_by: dict[str, str] = {}


class _Settings(msgspec.Struct, frozen=True, rename="camel"):
    """Those of an index's settings that bear on merging its results."""

    filterable_attributes: list[str | dict[str, Any]] = []
    searchable_attributes: tuple[str, ...] = ("*",)
    displayed_attributes: tuple[str, ...] = ("*",)
    ranking_rules: list[str] = []
    distinct_attribute: str | None = None
    pagination: _Pagination = _Pagination()
    faceting: _Faceting = _Faceting()

    @property
    def filterable(self) -> list[str]:
        """Newer versions may give an object with several names in place of a name."""
        listed = self.filterable_attributes
        return sorted(name for one in listed for name in ([one] if isinstance(one, str) else one["attributePatterns"]))


class MeilisearchIndex:
    def __init__(self, url: str, name: str, access: Site, profile: Profile | None) -> None:
        self.name = unquote(name)
        self._url = url
        self._path = f"/indexes/{quote(self.name, safe='')}"
        self._profile = profile
        self._credentials = Credentials(access, key_scheme="Bearer")
        self._pool = urllib3.PoolManager(ssl_context=trust(access.ca_file), timeout=_TIMEOUT, retries=False)
        self._keys: MeilisearchKeys | None = None

    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def fingerprint(self) -> str:
        """With a key that may not read tasks, it is new every time."""
        facts = self._get(self._path)["createdAt"], self._last_write() or time.time(), time.time() // _DATE_SECONDS
        return hashlib.sha256(repr((facts, self._settings())).encode()).hexdigest()[:20]

    def documents(self) -> Iterator[SiteDocument]:
        primary_key, profile = self._get(self._path)["primaryKey"], self._profile
        sources = self._all_documents()
        if profile and profile.documents:
            sources = [source for source in sources if satisfies(source, profile.documents)]
        self._keys = keys = _keys_of(sources, primary_key, self._settings())
        public = profile and profile.courses
        for source in sources:
            yield SiteDocument(str(source[keys.id_field]), source, not public or satisfies(source, public))

    def keys(self) -> MeilisearchKeys | None:
        return self._keys

    def field_paths(self) -> list[str]:
        return sorted({path for source in self._get(f"{self._path}/documents")["results"] for path in _paths(source)})

    def _all_documents(self) -> list[dict[str, Any]]:
        """Pages are counted by offset, so a deletion between two would make us miss a course that is still there."""
        for _ in range(_READINGS):
            sources, total = list[dict[str, Any]](), 0
            while (page := self._get(f"{self._path}/documents?limit={_PAGE}&offset={len(sources)}"))["total"] >= total:
                sources, total = sources + page["results"], page["total"]
                if not page["results"] or len(sources) >= total:
                    return sources
        raise EngineUnavailableError(f"Courses kept being deleted from {self.name} as it was read. Try again later.")

    def _last_write(self) -> list[int] | None:
        query = f"indexUids={quote(self.name, safe='')}&types={_WRITES}&statuses=succeeded&limit=1"
        tasks = self._get(f"/tasks?{query}", optional=True)
        return tasks and [0, *(task["uid"] for task in tasks["results"])]

    def _settings(self) -> _Settings:
        """With a key that may not read them, they are taken to be the usual ones."""
        return msgspec.convert(self._get(f"{self._path}/settings", optional=True) or {}, _Settings)

    def _get(self, target: str, *, optional: bool = False) -> Any:
        """None for what is `optional` and not allowed to our key."""
        try:
            reply = self._pool.request("GET", self._url + target, headers=self._credentials.login_headers())
        except urllib3.exceptions.HTTPError as error:
            raise EngineUnavailableError(unreachable(self._url, error)) from None
        if reply.status == 403 and optional:
            return None
        if reply.status in (401, 403):
            raise EngineError(
                f"{self._url} refused the key. Set MOOCSEARCH_SITE_API_KEY to one with the actions indexes.get, "
                f"documents.get, settings.get and tasks.get on {self.name}."
            )
        if reply.status == 404:
            raise SourceError(f"{self._url} has no index {self.name}. Check the name with GET /indexes.")
        if reply.status != 200 or "json" not in reply.headers.get("Content-Type", ""):
            raise EngineUnavailableError(f"{self._url} did not answer as Meilisearch does ({reply.status}). Check it.")
        return reply.json()


def _keys_of(sources: list[dict[str, Any]], primary_key: str, settings: _Settings) -> MeilisearchKeys:
    """A primary key may hold only a few characters, so Open edX keeps its own in `id`, and the SHA-1 of it as key."""
    hashed = MeilisearchKeys(primary_key, "id", "", sorts_first=False)
    is_hashed = all(one[primary_key] == hashed.key_of(str(one.get("id"))) for one in sources)
    id_field, filterable = "id" if is_hashed else primary_key, settings.filterable
    holding_id = (name for name in filterable if all(one.get(name) == one[id_field] for one in sources))
    # Filters ignore case, which may be all that tells two ids apart, and never two hashes.
    filter_field = primary_key if primary_key in filterable else next(holding_id, "")
    return MeilisearchKeys(
        primary_key,
        id_field,
        filter_field,
        sorts_first=settings.ranking_rules[:1] == ["sort"],
        max_hits=max(settings.pagination.max_total_hits, 1),
        max_facet_values=settings.faceting.max_values_per_facet,
        facet_order=settings.faceting.sort_facet_values_by,
        obstacle=_obstacle(settings, primary_key, id_field, filter_field),
    )


def _obstacle(settings: _Settings, primary_key: str, id_field: str, filter_field: str) -> str:
    if settings.distinct_attribute not in (None, primary_key, id_field, filter_field):
        return f"The index shows one hit for each `{settings.distinct_attribute}`, which a merge cannot keep."
    if not {"*", id_field}.intersection(settings.displayed_attributes):
        return f"The index does not display `{id_field}`, by which the proxy knows a hit."
    if not filter_field and not {"*", primary_key}.intersection(settings.searchable_attributes):
        return f"The index cannot be asked for a course. Add `{primary_key}` to its filterable attributes."
    return ""


def _paths(value: Any, inside: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _paths(item, f"{inside}.{key}" if inside else key)
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, inside)
    else:
        yield inside
