"""Reads a site's courses from Elasticsearch or OpenSearch."""

import hashlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from es_plugin.cluster.connection import Connection
from es_plugin.cluster.scrolling import is_partial, partial_error, scroll
from es_plugin.site.index import SiteDocument
from es_plugin.site.profile import Profile
from search_core.errors import SourceError
from search_core.settings import Site

_PAGE = 1000
_EVERYTHING: dict[str, Any] = {"match_all": {}}
_PUBLIC = "moocsearch_public"


class ClusterIndex:
    def __init__(self, url: str, name: str, access: Site, profile: Profile | None) -> None:
        self.name = unquote(name)
        self._connection = Connection((url,), access)
        self._courses = (profile and profile.documents) or _EVERYTHING
        self._public = profile.public_query() if profile else _EVERYTHING
        self._paths = sorted({path for paths in profile.fields.values() for path in paths}) if profile else True

    def names(self) -> tuple[str, ...]:
        # A login that may only read cannot list aliases, and then the given name must do.
        indices = self._connection.call("indices.get_alias", index=self.name, tolerate=(403, 404)) or {}
        aliases = indices[self.name].get("aliases", {}) if list(indices) == [self.name] else {}
        return (self.name, *sorted(aliases))

    def fingerprint(self) -> str:
        """Every write gives a document a higher sequence number, and a swapped alias gives it another index."""
        sums = {"writes": {"sum": {"field": "_seq_no"}}, "public": {"filter": self._public}}
        changes = {"terms": {"field": "_index", "size": 1000}, "aggs": sums}
        search = {"size": 0, "query": self._courses, "aggs": {"indices": changes}}
        if (reply := self._connection.call("search", index=self.name, body=search, tolerate=(404,))) is None:
            raise self._missing()
        if "hits" not in reply or is_partial(reply):
            raise partial_error(self._connection, self.name)
        facts = sorted(
            (bucket["key"], bucket["doc_count"], bucket["writes"]["value"], bucket["public"]["doc_count"])
            for bucket in reply.get("aggregations", {}).get("indices", {}).get("buckets", ())
        )
        # An index that is dropped and filled again repeats its name and its sequence numbers.
        call = self._connection.call
        made = call("indices.get_settings", index=self.name, name="index.uuid", tolerate=(403, 404)) or {}
        return hashlib.sha256(repr((facts, sorted(made.items()))).encode()).hexdigest()[:20]

    def documents(self) -> Iterator[SiteDocument]:
        """As of one moment."""
        named = {"bool": {"filter": [self._public], "_name": _PUBLIC}}
        query = {"bool": {"filter": [self._courses], "should": [named], "minimum_should_match": 0}}
        for hit in scroll(self._connection, self.name, {"size": _PAGE, "query": query, "_source": self._paths}):
            yield SiteDocument(hit["_id"], hit.get("_source", {}), _PUBLIC in hit.get("matched_queries", ()))

    def keys(self) -> None:
        """A cluster finds any document by its `_id`."""

    def field_paths(self) -> list[str]:
        indices = self._connection.call("indices.get_mapping", index=self.name, tolerate=(404,))
        if not indices:
            raise self._missing()
        mappings = next(iter(indices.values()))["mappings"]
        # Elasticsearch 6 puts the name of a type in between.
        typed = (one for one in mappings.values() if isinstance(one, dict) and "properties" in one)
        return list(_paths(mappings.get("properties") or next(typed, {"properties": {}})["properties"]))

    def _missing(self) -> SourceError:
        return SourceError(
            f"{self._connection.name} has no index {self.name}. Check the name with GET /_cat/indices. "
            f"On Meilisearch, end the URL with /indexes/{self.name}."
        )


def _paths(properties: dict[str, Any]) -> Iterator[str]:
    for key, definition in properties.items():
        if "properties" in definition:
            yield from (f"{key}.{rest}" for rest in _paths(definition["properties"]))
        else:
            yield key
