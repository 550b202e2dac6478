"""One index on the cluster for each bundle. Only indices that carry this home's mark are ever changed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from es_plugin.cluster import bitmaps
from es_plugin.cluster.bulk import write_all
from es_plugin.cluster.connection import Connection
from es_plugin.cluster.dialects import DIALECTS, identify
from es_plugin.engine import Document
from mappings import template
from search_core.course import Course
from search_core.errors import EngineError
from search_core.manifest import Placement
from search_core.settings import Engine
from search_core.vectors import Vectors, quantize, unit

_HOUR = 3600


class Generations:
    def __init__(self, urls: Sequence[str], settings: Engine, owner: str) -> None:
        self._connection = Connection.with_own_client(urls, settings)
        self._settings = settings
        self._owner = owner
        self._stem = f"moocsearch-{owner}"

    def plan(self, version: str) -> Placement:
        """Where a new bundle's index will be. A name that is someone else's is refused before any work."""
        settings, server = self._settings, identify(self._connection)
        placement = Placement(
            urls=settings.urls,
            product=server.product,
            version=server.version,
            searches_vectors=server.searches_vectors,
            index=f"{self._stem}-{version}",
            alias=settings.alias or self._stem,
            shards=settings.shards,
            has_means=server.searches_vectors,
        )
        self._holders(placement.alias, self._own())
        return placement

    def write(
        self,
        placement: Placement,
        courses: Sequence[Course],
        documents: Sequence[Document],
        vectors: Vectors,
        advance: Callable[[int], None],
    ) -> None:
        call, index = self._connection.call, placement.index
        expected = document_count(placement, vectors)
        if expected > bitmaps.MAX_NUMBERS:
            raise EngineError(f"A cluster index holds up to {bitmaps.MAX_NUMBERS:,} passages. Split the catalogue.")
        call("indices.create", index=index, body=self._definition(placement, documents[0], vectors.passages.shape[1]))
        write_all(self._connection, index, _documents(placement, courses, documents, vectors), advance)
        call("indices.refresh", index=index, seconds=_HOUR)
        # One segment is one vector graph to walk in place of many.
        call("indices.forcemerge", index=index, max_num_segments=1, seconds=_HOUR)
        call("indices.refresh", index=index, seconds=_HOUR)
        call(
            "cluster.health",
            index=index,
            wait_for_status="yellow",
            wait_for_no_initializing_shards=True,
            timeout="600s",
            seconds=_HOUR,
            tolerate=(408,),
        )
        if (stored := call("count", index=index)["count"]) != expected:
            raise EngineError(
                f"{self._connection.name} holds {stored:,} of {expected:,} documents. Check its health and index again."
            )

    def point_alias(self, placement: Placement) -> None:
        """One atomic step. An index that the home inherited by being moved or copied is left as it is."""
        own = self._own()
        if placement.index in own:
            holders = self._holders(placement.alias, own) - {placement.index}
            actions = [{"remove": {"index": index, "alias": placement.alias}} for index in sorted(holders)]
            actions.append({"add": {"index": placement.index, "alias": placement.alias}})
            if self._connection.call("indices.update_aliases", body={"actions": actions}).get("errors"):
                raise EngineError(f"The alias {placement.alias} was changed by something else. Try again.")

    def prune(self, kept: Collection[str]) -> None:
        """Keeps these indices. What a killed run left behind goes too."""
        for index in self._own() - set(kept):
            self._connection.call("indices.delete", index=index, tolerate=(404,))

    def _own(self) -> set[str]:
        """A name alone proves nothing, so the mark in the mapping is checked as well."""
        found = self._connection.call("indices.get_mapping", index=f"{self._stem}-*")
        return {name for name, index in found.items() if index["mappings"].get("_meta") == self._mark(name)}

    def _mark(self, index: str) -> dict[str, str]:
        return {"made_by": "moocsearch", "home": self._owner, "index": index}

    def _holders(self, alias: str, own: set[str]) -> set[str]:
        holders = set(self._connection.call("indices.get_settings", index=alias, tolerate=(404,)) or ())
        if foreign := holders - own:
            raise EngineError(
                f"The name {alias} belongs to {min(foreign)}, which this home did not make. Set another engine.alias."
            )
        return holders

    def _definition(self, placement: Placement, word_fields: Collection[str], dimensions: int) -> dict[str, Any]:
        definition = template("courses")
        definition["mappings"]["_meta"] = self._mark(placement.index)
        properties = definition["mappings"]["properties"]
        properties |= dict.fromkeys(word_fields, properties["body"])
        replicas = self._settings.replicas
        definition["settings"] |= {
            "number_of_shards": placement.shards,
            **({"auto_expand_replicas": "0-1"} if replicas == "auto" else {"number_of_replicas": replicas}),
        }
        if placement.searches_vectors:
            dialect = DIALECTS[placement.product]
            vector = template(dialect.vector_template)
            definition["settings"] |= vector["settings"]
            properties["vector"] = properties["mean_vector"] = vector["field"] | {dialect.dimension_key: dimensions}
        return definition


def document_count(placement: Placement, vectors: Vectors) -> int:
    return len(vectors.passages if placement.searches_vectors else vectors.titles)


def _documents(
    placement: Placement, courses: Sequence[Course], documents: Sequence[Document], vectors: Vectors
) -> Iterator[dict[str, Any]]:
    """A course's document holds its words, its mean vector and its first passage. Each later one is a document."""
    starts = vectors.starts.tolist()
    for row, (course, document) in enumerate(zip(courses, documents, strict=True)):
        words = {
            "course_id": course.id,
            "row": row,
            **bitmaps.fields("row", row),
            **document,
            "topic_id": course.topic_id,
            "cluster_label": course.cluster or None,
            "keyphrases": course.keyphrases,
            "entities": course.entities,
        }
        if not placement.searches_vectors:
            yield words
            continue
        words["mean_vector"] = quantize(unit(vectors.passages[starts[row] : starts[row + 1]]).mean(axis=0)).tolist()
        for passage in range(starts[row], starts[row + 1]):
            vector = {**bitmaps.fields("passage", passage), "vector": vectors.passages[passage].tolist()}
            yield words | vector if passage == starts[row] else vector
