"""opensearch-py, which speaks plain JSON to any server and signs for AWS."""

import ssl
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any, cast

import msgspec
import opensearchpy
from opensearchpy.helpers import streaming_bulk
from urllib3 import Timeout
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from es_plugin.cluster import clients
from es_plugin.cluster.credentials import Credentials
from search_core.errors import EngineError, SettingsError

# Elasticsearch 7 warns on every reply that it has no login, and the client would print that.
warnings.filterwarnings("ignore", category=opensearchpy.OpenSearchWarning)


class OpenSearchClient:
    def __init__(self, urls: Sequence[str], credentials: Credentials, trust: ssl.SSLContext | None) -> None:
        self._client = opensearchpy.OpenSearch(
            [_host(url) for url in urls],
            connection_class=_OpenSearchNode,
            serializer=_OpenSearchSerializer(),
            headers={"accept": "application/json"},
            http_auth=credentials.headers,
            ssl_context=trust,
            pool_maxsize=clients.CONNECTIONS_PER_NODE,
            dead_timeout=clients.REST_SECONDS,
            timeout_cutoff=0,
            **clients.failover(urls),
        )
        self._nodes = cast(list[_OpenSearchNode], self._client.transport.seed_connections)

    def send(self, api: str, timeout: Timeout, arguments: dict[str, Any]) -> Any:
        with self._common_errors():
            return attrgetter(api)(self._client)(request_timeout=timeout, **arguments)

    def bulk(self, index: str, actions: Sequence[clients.Action], timeout: Timeout) -> list[clients.Outcome]:
        with self._common_errors():
            return list(
                streaming_bulk(self._client, actions, index=index, request_timeout=timeout, **clients.BULK_OPTIONS)
            )

    def has_met_elasticsearch(self) -> bool:
        """Whether a reply has carried the header without which Elastic's client refuses a server."""
        return any(node.product == "Elasticsearch" for node in self._nodes)

    @contextmanager
    def _common_errors(self) -> Iterator[None]:
        try:
            yield
        except opensearchpy.ConnectionError as error:
            if isinstance(error.info, EngineError):  # from signing, which the client takes for a part of sending
                raise error.info from None
            raise clients.unanswered(error.info, [node.status for node in self._nodes]) from None
        except opensearchpy.TransportError as error:
            raise clients.RefusedError(int(error.status_code), _OpenSearchSerializer().loads(error.error)) from None
        except opensearchpy.SerializationError:
            raise clients.RefusedError(200, None) from None


class _OpenSearchNode(opensearchpy.Urllib3HttpConnection):
    """Notes how its last request ended, and keeps an error's body whatever a gateway has put in it."""

    product: str | None = None
    #: 0 while there is no reply.
    status = 0

    def perform_request(self, *request: Any, **options: Any) -> Any:
        self.status = 0
        options["ignore"] = range(300, 1000)
        status, headers, body = super().perform_request(*request, **options)
        self.status, self.product = status, headers.get("X-Elastic-Product")
        if status >= 300:
            raise opensearchpy.TransportError(status, body, None)
        return status, headers, body


class _OpenSearchSerializer(opensearchpy.JSONSerializer):
    """msgspec is several times as fast as the standard library, which the client would use."""

    def loads(self, s: str) -> Any:
        try:
            return msgspec.json.decode(s)
        except msgspec.DecodeError:
            return None

    def dumps(self, data: Any) -> Any:
        return data if isinstance(data, str | bytes) else msgspec.json.encode(data).decode()


def _host(url: str) -> dict[str, Any]:
    """Given the URL itself, the client would take http://HOST for port 9200."""
    try:
        parts = parse_url(url)
    except LocationParseError:
        raise SettingsError(f"{url} has no valid host and port. Check the URL.") from None
    is_tls = parts.scheme == "https"
    return {
        "host": str(parts.host).strip("[]"),
        "port": (443 if is_tls else 80) if parts.port is None else parts.port,
        "use_ssl": is_tls,
        "url_prefix": parts.path or "",
    }
