"""Reads a site's index of courses. Nothing here writes to the cluster."""

import hashlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from es_plugin.cluster.connection import Connection
from es_plugin.cluster.scrolling import is_partial, partial_error, scroll
from es_plugin.site.profile import Profile
from search_core.errors import SourceError
from search_core.manifest import SiteCopy
from search_core.settings import Site, node_urls

_PAGE = 1000


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


class SiteIndex:
    def __init__(self, url: str, access: Site, profile: Profile | None) -> None:
        node, _, name = url.rstrip("/").rpartition("/")
        if "@" in url or not urlsplit(url).path.strip("/"):
            node_urls([url], "site")
            raise SourceError(f"{url} names no index. Write {url.rstrip('/')}/{profile.index if profile else 'INDEX'}.")
        self.name = unquote(name)
        self._connection = Connection(node_urls([node], "site"), access)
        self._query = profile.course_query() if profile else {"match_all": {}}
        self._is_public = bool(profile and profile.shows_only_public)
        self._roots = sorted({path for paths in profile.fields.values() for path in paths}) if profile else True

    def describe(self) -> SiteCopy:
        fingerprint, names = self.fingerprint(), {}
        # A login that may only read cannot list aliases, and then the given name must do.
        indices = self._connection.call("indices.get_alias", index=self.name, tolerate=(403, 404)) or {}
        if len(indices) == 1 and self.name in indices:
            names = indices[self.name].get("aliases", {})
        return SiteCopy((self.name, *sorted(names)), fingerprint, self._is_public)

    def fingerprint(self) -> str:
        """Every write gives a document a higher sequence number, and a swapped alias gives it another index."""
        changes = {"terms": {"field": "_index", "size": 1000}, "aggs": {"writes": {"sum": {"field": "_seq_no"}}}}
        search = {"size": 0, "query": self._query, "aggs": {"indices": changes}}
        if (reply := self._connection.call("search", index=self.name, body=search, tolerate=(404,))) is None:
            raise self._missing()
        if "hits" not in reply or is_partial(reply):
            raise partial_error(self._connection, self.name)
        buckets = reply.get("aggregations", {}).get("indices", {}).get("buckets", ())
        facts = sorted((bucket["key"], bucket["doc_count"], bucket["writes"]["value"]) for bucket in buckets)
        # An index that is dropped and filled again repeats its name and its sequence numbers.
        call = self._connection.call
        made = call("indices.get_settings", index=self.name, name="index.uuid", tolerate=(403, 404)) or {}
        return hashlib.sha256(repr((facts, sorted(made.items()))).encode()).hexdigest()[:20]

    def mapping(self) -> dict[str, Any]:
        indices = self._connection.call("indices.get_mapping", index=self.name, tolerate=(404,))
        if not indices:
            raise self._missing()
        mappings = next(iter(indices.values()))["mappings"]
        # Elasticsearch 6 puts the name of a type in between.
        typed = (one for one in mappings.values() if isinstance(one, dict) and "properties" in one)
        return dict(mappings.get("properties") or next(typed, {"properties": {}})["properties"])

    def documents(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The id and source of every course, as of one moment."""
        search = {"size": _PAGE, "query": self._query, "_source": self._roots}
        return ((hit["_id"], hit.get("_source", {})) for hit in scroll(self._connection, self.name, search))

    def _missing(self) -> SourceError:
        return SourceError(f"{self._connection.name} has no index {self.name}. Check the name with GET /_cat/indices.")
