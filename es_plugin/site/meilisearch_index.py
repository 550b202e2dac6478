"""Reads a site's courses from Meilisearch."""

import hashlib
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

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
        return hashlib.sha256(repr((facts, self._filterable())).encode()).hexdigest()[:20]

    def documents(self) -> Iterator[SiteDocument]:
        primary_key, profile = self._get(self._path)["primaryKey"], self._profile
        sources = self._all_documents()
        if profile and profile.documents:
            sources = [source for source in sources if satisfies(source, profile.documents)]
        rules = self._get(f"{self._path}/settings/ranking-rules", optional=True) or []
        self._keys = keys = _keys_of(sources, primary_key, self._filterable(), sorts_first=rules[:1] == ["sort"])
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

    def _filterable(self) -> list[str]:
        """Newer versions may give an object with several names in place of a name."""
        listed = self._get(f"{self._path}/settings/filterable-attributes", optional=True) or []
        return sorted(name for one in listed for name in ([one] if isinstance(one, str) else one["attributePatterns"]))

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


def _keys_of(
    sources: list[dict[str, Any]], primary_key: str, filterable: list[str], *, sorts_first: bool
) -> MeilisearchKeys:
    """A primary key may hold only a few characters, so Open edX keeps its own in `id`, and the SHA-1 of it as key."""
    keys = MeilisearchKeys(primary_key, "id", "", sorts_first)
    if primary_key == "id" or not all(one[primary_key] == keys.key_of(str(one.get("id"))) for one in sources):
        keys = MeilisearchKeys(primary_key, primary_key, "", sorts_first)
    holding_id = [name for name in filterable if all(one.get(name) == one[keys.id_field] for one in sources)]
    # Filters ignore case, which may be all that tells two ids apart, and never two hashes.
    usable = [primary_key] if primary_key in filterable else holding_id
    return MeilisearchKeys(primary_key, keys.id_field, usable[0] if usable else "", sorts_first)


def _paths(value: Any, inside: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _paths(item, f"{inside}.{key}" if inside else key)
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, inside)
    else:
        yield inside
