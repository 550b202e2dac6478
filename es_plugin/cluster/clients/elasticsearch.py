"""Elastic's client, in version 8, which Elasticsearch 7.17, 8 and 9 all accept."""

import ssl
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import elastic_transport
import elasticsearch
import msgspec
from elastic_transport.client_utils import url_to_node_config
from elasticsearch.helpers import streaming_bulk
from urllib3 import Timeout

from es_plugin.cluster import clients
from es_plugin.cluster.credentials import Credentials

# Elasticsearch 7 warns on every reply that it has no login, and the client would print that.
warnings.filterwarnings("ignore", category=elasticsearch.ElasticsearchWarning, module=r"es_plugin\.")


class ElasticsearchClient:
    def __init__(self, urls: Sequence[str], credentials: Credentials, trust: ssl.SSLContext | None) -> None:
        # It refuses a node that is named twice, as with and without its port.
        nodes = dict.fromkeys(url_to_node_config(url, use_default_ports_for_scheme=True) for url in urls)
        self._client: Any = elasticsearch.Elasticsearch(
            [node.replace(ssl_context=trust) if node.scheme == "https" else node for node in nodes],
            node_class=_ElasticsearchNode,
            serializer=_ElasticsearchSerializer(),
            headers=credentials.login_headers(),
            meta_header=False,
            connections_per_node=clients.CONNECTIONS_PER_NODE,
            dead_node_backoff_factor=clients.REST_SECONDS,
            max_dead_node_backoff=clients.REST_SECONDS,
            **clients.failover(urls),
        )

    def send(self, api: str, timeout: Timeout, arguments: dict[str, Any]) -> Any:
        with self._common_errors():
            return attrgetter(api)(self._client.options(request_timeout=timeout))(**arguments).body

    def bulk(self, index: str, actions: Sequence[clients.Action], timeout: Timeout) -> list[clients.Outcome]:
        client = self._client.options(request_timeout=timeout)
        with self._common_errors():
            return list(streaming_bulk(client, actions, index=index, **clients.BULK_OPTIONS))

    @contextmanager
    def _common_errors(self) -> Iterator[None]:
        try:
            yield
        except (elasticsearch.ConnectionError, elasticsearch.ConnectionTimeout) as error:
            nodes = self._client.transport.node_pool.all()
            raise clients.unanswered(error.__cause__, [node.status for node in nodes]) from None
        except elasticsearch.ApiError as error:
            raise clients.RefusedError(error.status_code, error.body) from None
        except elasticsearch.SerializationError:
            raise clients.RefusedError(200, None) from None


class _ElasticsearchNode(elastic_transport.Urllib3HttpNode):
    """Notes how its last request ended, and trusts the given authorities alone."""

    #: 0 while there is no reply.
    status = 0

    def __init__(self, config: elastic_transport.NodeConfig) -> None:
        super().__init__(config)
        if config.scheme == "https":  # the client would add every public authority, even beside a CA file
            self.pool.ca_certs = None  # type: ignore[attr-defined]

    def perform_request(self, *request: Any, **options: Any) -> Any:
        self.status = 0
        reply = super().perform_request(*request, **options)
        self.status = reply.meta.status
        return reply


class _ElasticsearchSerializer(elasticsearch.JsonSerializer):
    """msgspec is several times as fast as the standard library, which the client would use."""

    def json_loads(self, data: bytes) -> Any:
        try:
            return msgspec.json.decode(data)
        except msgspec.DecodeError:
            return None

    def json_dumps(self, data: Any) -> bytes:
        return msgspec.json.encode(data)
