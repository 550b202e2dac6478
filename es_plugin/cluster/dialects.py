"""What a cluster is, and how each kind spells vector search."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from es_plugin.cluster.connection import QUICK_SECONDS, Connection, serverless_error
from es_plugin.engine import K1
from search_core.errors import EngineError

_SUPPORTED = "OpenSearch 1 to 3, or Elasticsearch 7.10 to 9"


@dataclass(frozen=True)
class Dialect:
    oldest: tuple[int, int]
    newest_major: int
    #: The first version with approximate search over byte vectors.
    vectors_since: tuple[int, int]
    vector_plugin: str | None
    vector_template: str
    dimension_key: str
    #: The part of a search body that selects the k documents nearest in a field, of those that pass a filter if any.
    nearest: Callable[[str, list[int], int, dict[str, Any] | None], dict[str, Any]]


def _opensearch_nearest(field: str, vector: list[int], k: int, only: dict[str, Any] | None) -> dict[str, Any]:
    return {"query": {"knn": {field: {"vector": vector, "k": k, **({"filter": only} if only else {})}}}}


def _elasticsearch_nearest(field: str, vector: list[int], k: int, only: dict[str, Any] | None) -> dict[str, Any]:
    knn = {"field": field, "query_vector": vector, "k": k, "num_candidates": k}
    return {"knn": knn | ({"filter": only} if only else {})}


DIALECTS = {
    "OpenSearch": Dialect(
        oldest=(1, 0),
        newest_major=3,
        vectors_since=(2, 9),
        vector_plugin="opensearch-knn",
        vector_template="vectors_opensearch",
        dimension_key="dimension",
        nearest=_opensearch_nearest,
    ),
    "Elasticsearch": Dialect(
        oldest=(7, 10),
        newest_major=9,
        vectors_since=(8, 6),
        vector_plugin=None,
        vector_template="vectors_elasticsearch",
        dimension_key="dims",
        nearest=_elasticsearch_nearest,
    ),
}


@dataclass(frozen=True)
class ServerInfo:
    product: str
    version: str
    searches_vectors: bool


def identify(connection: Connection) -> ServerInfo:
    # Some builds do not answer at the root, and OpenSearch can be set to pose there as Elasticsearch 7.10.
    root = connection.call("info", seconds=QUICK_SECONDS, tolerate=(404, 405)) or {}
    claim = root["version"] if isinstance(root.get("version"), dict) else {}
    if claim.get("build_flavor") == "serverless":
        raise serverless_error(connection.name)
    is_opensearch = claim.get("distribution") == "opensearch"
    if claim:
        _check(connection, "OpenSearch" if is_opensearch else "Elasticsearch", claim.get("number"))
    described = connection.call("nodes.info", node_id="_all", metric="plugins", tolerate=(404,)) or {}
    nodes = list(described.get("nodes", {}).values())
    if not nodes:
        raise EngineError(f"{connection.name} is not a search cluster. Give the URL of {_SUPPORTED}.")

    # During a rolling upgrade, the oldest node decides what the cluster can do.
    oldest = min(nodes, key=lambda node: _numbers(node.get("version")))
    if modules := oldest.get("modules"):
        is_opensearch = any("opensearch_version" in module for module in modules)
    else:  # Amazon's service hides them
        is_opensearch = is_opensearch or "OpenSearch" in str(root.get("tagline"))
    product, version = "OpenSearch" if is_opensearch else "Elasticsearch", oldest.get("version")
    dialect = _check(connection, product, version)
    has_plugin = dialect.vector_plugin is None or _nodes_with(connection, dialect.vector_plugin) >= len(nodes)
    return ServerInfo(product, version, has_plugin and _numbers(version) >= dialect.vectors_since)


def _nodes_with(connection: Connection, plugin: str) -> int:
    """Amazon's service leaves the plugins out of its description of the nodes, but lists them here."""
    return sum(row["component"] == plugin for row in connection.call("cat.plugins", format="json"))


def bm25_factor(product: str, version: str) -> float:
    """From version 3 on, OpenSearch leaves a constant out of BM25. Edited courses are scored with it."""
    return K1 + 1 if product == "OpenSearch" and _numbers(version) >= (3, 0) else 1


def _check(connection: Connection, product: str, version: object) -> Dialect:
    dialect, numbers = DIALECTS[product], _numbers(version)
    if numbers < dialect.oldest or numbers[0] > dialect.newest_major:
        raise EngineError(
            f"{connection.name} runs {product} {connection.reason(version)}, which is not supported. "
            f"Use {_SUPPORTED}, or --engine embedded."
        )
    return dialect


def _numbers(version: object) -> tuple[int, int]:
    found = re.match(r"(\d+)\.(\d+)", str(version))
    return (int(found[1]), int(found[2])) if found else (0, 0)
