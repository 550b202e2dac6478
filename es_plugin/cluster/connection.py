"""Requests to a cluster. Every failure becomes one line with a remedy, and never holds a secret."""

import re
import ssl
import time
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import urllib3

from es_plugin.cluster.clients import (
    BACKOFF,
    BUSY,
    REST_SECONDS,
    Action,
    Client,
    Outcome,
    RefusedError,
    UnreachableError,
)
from es_plugin.cluster.credentials import Credentials
from search_core.errors import EngineError, EngineUnavailableError, SettingsError
from search_core.settings import Access

_Reply = TypeVar("_Reply")

#: A node that takes longer to accept a connection is down, and the next one is tried.
_CONNECT_SECONDS = 5.0
#: Longer than the minute for which a cluster itself waits for a missing shard.
_USUAL_SECONDS = 120.0
#: For a question that a cluster answers from memory, so that a wrong URL is soon reported.
QUICK_SECONDS = 15.0
#: How OpenSearch, Elasticsearch and AWS name the permission that a login lacks.
_PERMISSION = re.compile(
    r"no permissions for \[(\S.*?)\] and User|action \[(\S+)\] is unauthorized|not authorized to perform: (\S+)"
)
#: Elasticsearch's roles name privileges and not actions. It lists those that would do, the narrowest first.
_GRANTED_BY = re.compile(r"granted by the (?:index|cluster) privileges \[[^\]]*\]")
_AMAZON_SERVERLESS = re.compile(r"\.aoss(-fips)?\.([a-z0-9-]+\.)?(amazonaws\.com(\.cn)?|on\.aws)\Z")


class Connection:
    """Safe to share between threads. It speaks through opensearch-py, which every server accepts."""

    def __init__(self, urls: Sequence[str], settings: Access) -> None:
        # The clients cost a fifth of a second and 20 MB each, which the embedded engine is spared.
        from es_plugin.cluster.clients.opensearch import OpenSearchClient

        self.name = ", ".join(urls)
        if any(_AMAZON_SERVERLESS.search(urlsplit(url).hostname or "") for url in urls):
            raise serverless_error(self.name)
        self._credentials = Credentials(settings)
        self._trust = trust(settings.ca_file) if any(urlsplit(url).scheme == "https" for url in urls) else None
        self._opensearch = OpenSearchClient(urls, self._credentials, self._trust)
        self._client: Client = self._opensearch
        self._resting_until = 0.0

    @classmethod
    def with_own_client(cls, urls: Sequence[str], settings: Access) -> Self:
        """Asks the cluster, and changes to Elastic's client if it is Elasticsearch. That client cannot sign for AWS."""
        connection = cls(urls, settings)
        # Only the reply's headers matter, so a login that may not read the root will do.
        connection.call("info", seconds=QUICK_SECONDS, tolerate=(403, 404, 405))
        if connection._opensearch.has_met_elasticsearch() and not settings.aws_region:
            from es_plugin.cluster.clients.elasticsearch import ElasticsearchClient

            connection._client = ElasticsearchClient(urls, connection._credentials, connection._trust)
        return connection

    def search(self, index: str, lines: bytes, seconds: float) -> Any:
        """A multi-search that fails fast. Once no node has answered, the next ones fail at once for a moment."""
        if time.monotonic() < self._resting_until:
            raise EngineUnavailableError(f"No node of {self.name} is answering. Check that the cluster is running.")
        try:
            return self._send("msearch", seconds, {"index": index, "body": lines})
        except UnreachableError as error:
            self._resting_until = time.monotonic() + REST_SECONDS
            raise self._explained(error) from None
        except RefusedError as error:
            raise self._explained(error) from None

    def call(
        self, api: str, *, seconds: float = _USUAL_SECONDS, tolerate: Container[int] = (), **arguments: Any
    ) -> Any:
        """Calls the client's method, such as "indices.create". Waits out a busy cluster. A tolerated status is None."""
        return self._patiently(lambda: self._send(api, seconds, arguments), BUSY, tolerate)

    def bulk(self, index: str, actions: Sequence[Action]) -> list[Outcome]:
        """Every action must name its id, since it may be sent twice."""

        def send() -> list[Outcome]:
            outcomes = self._client.bulk(index, actions, _timeout(_USUAL_SECONDS))
            for item in (item for _, outcome in outcomes for item in outcome.values()):
                if item["status"] == 503:  # its shard is not ready, which the helpers take for final
                    raise RefusedError(503, item)
            return outcomes

        # The helper has already waited out a 429.
        return self._patiently(send, set(BUSY) - {429}) or []

    def reason(self, error: object) -> str:
        """What a cluster's error object says, on one short line."""
        if isinstance(error, dict):
            cause = (error.get("root_cause") or [error])[0]
            error = f"{cause.get('type')}: {cause.get('reason')}"
        if denied := _PERMISSION.search(str(error)):
            lacking = f"the login lacks the permission {next(filter(None, denied.groups()))}"
            error = ", ".join([lacking, *_GRANTED_BY.findall(str(error))])
        return self._credentials.quoted(error)

    def _send(self, api: str, seconds: float, arguments: dict[str, Any]) -> Any:
        reply = self._client.send(api, _timeout(seconds), arguments)
        if not isinstance(reply, list if api.startswith("cat.") else dict):
            raise RefusedError(200, None)
        return reply

    def _patiently(
        self, send: Callable[[], _Reply], waits_out: Container[int], tolerate: Container[int] = ()
    ) -> _Reply | None:
        """The clients try each node without a pause, which gives a busy cluster no time to recover."""
        pauses = iter(BACKOFF)
        while True:
            try:
                return send()
            except UnreachableError as error:
                raise self._explained(error) from None
            except RefusedError as error:
                if error.status in tolerate:
                    return None
                if error.status not in waits_out or (pause := next(pauses, None)) is None:
                    raise self._explained(error) from None
                time.sleep(pause)

    def _explained(self, failure: RefusedError | UnreachableError) -> EngineError:
        name, login = self.name, self._credentials.how_to_log_in
        if isinstance(failure, UnreachableError):
            return EngineUnavailableError(unreachable(name, failure.args[0]))
        status, error = failure.status, failure.reply.get("error")
        if status == 403 and not error:  # AWS refuses a request in its own words, before the cluster sees it
            error = failure.reply.get("Message") or failure.reply.get("message")
        said = f"{status}, {self.reason(error)}" if error else str(status)
        if status == 401:
            return EngineError(f"{name} refused the login (401). Check {login}.")
        if status == 403:
            return EngineError(f"{name} forbade a request ({said}). Check {login}, and the roles in docs/clusters.md.")
        if status == 410 and "serverless" in said:
            return serverless_error(name)
        if status in BUSY:
            return EngineUnavailableError(
                f"{name} is overloaded or not ready ({said}). Check its health and disk, and try again."
            )
        if not error:
            return EngineError(f"{name} does not answer as a search cluster does ({status}). Check the URL and port.")
        return EngineError(f"{name} rejected a request ({said}). Its log has more.")


def _timeout(seconds: float) -> urllib3.Timeout:
    """Both clients hand this to urllib3. A node that is gone is then soon left, however long a reply may take."""
    return urllib3.Timeout(connect=min(seconds, _CONNECT_SECONDS), read=seconds)


def serverless_error(name: str) -> EngineError:
    return EngineError(
        f"{name} is a serverless service, which is not supported. "
        "Use an Amazon OpenSearch Service domain, a hosted Elastic Cloud deployment or a cluster of your own."
    )


def trust(ca_file: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=Path(ca_file).expanduser() if ca_file else None)
    except OSError:
        raise SettingsError(f"{ca_file} is not a readable certificate. Give --ca-file a PEM file.") from None


def unreachable(node: str, error: Exception) -> str:
    if isinstance(cause := error.args[0] if error.args else None, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {node} is not trusted ({cause.verify_message.rstrip('.')}). "
            "Give its authority with --ca-file, and use a host name that it covers."
        )
    if isinstance(error, urllib3.exceptions.SSLError | urllib3.exceptions.ProtocolError):
        return f"{node} broke off the connection. Check that it is running, and whether it takes http or https."
    if isinstance(error, urllib3.exceptions.ReadTimeoutError):
        return f"{node} did not answer in time. Check its health."
    return f"Cannot reach {node}. Check the URL, and that the cluster is running."
