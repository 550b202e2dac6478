"""Requests to a cluster's nodes. Every failure becomes one line with a remedy, and never holds a secret."""

import itertools
import re
import ssl
import time
from collections.abc import Container, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
import urllib3

from es_plugin.cluster.credentials import Credentials
from search_core.errors import EngineError, EngineUnavailableError, SettingsError
from search_core.settings import Access

#: How long searches avoid a node that failed, so that they do not each wait for it.
_REST_SECONDS = 2.0
_CONNECT_SECONDS = 5.0
BUSY = (429, 502, 503, 504)
#: Pauses before a patient request is sent again to a busy cluster.
BACKOFF = (0.25, 0.5, 1, 2, 4, 8, 15, 30)
#: How OpenSearch, Elasticsearch and AWS name the permission that a login lacks.
_PERMISSION = re.compile(
    r"no permissions for \[(\S.*?)\] and User|action \[(\S+)\] is unauthorized|not authorized to perform: (\S+)"
)
#: Elasticsearch's roles name privileges and not actions. It lists those that would do, the narrowest first.
_GRANTED_BY = re.compile(r"granted by the (?:index|cluster) privileges \[[^\]]*\]")
_AMAZON_SERVERLESS = re.compile(r"\.aoss(-fips)?\.([a-z0-9-]+\.)?(amazonaws\.com(\.cn)?|on\.aws)\Z")


class Connection:
    """Safe to share between threads. Nodes take turns, and one that fails hands the request to the next."""

    def __init__(self, urls: Sequence[str], settings: Access) -> None:
        self.name = ", ".join(urls)
        if any(_AMAZON_SERVERLESS.search(urlsplit(url).hostname or "") for url in urls):
            raise serverless_error(self.name)
        self._nodes = list(urls)
        self._credentials = Credentials(settings)
        context = trust(settings.ca_file) if any(url.startswith("https") for url in urls) else None
        self._pools = urllib3.PoolManager(len(urls), maxsize=32, retries=False, ssl_context=context)
        self._turns = itertools.count()
        self._resting_until = dict.fromkeys(urls, 0.0)

    def search(self, path: str, body: bytes, seconds: float) -> Any:
        """Fails fast: one try for each node that is not resting."""
        nodes = [node for node in self._in_turn() if self._resting_until[node] <= time.monotonic()]
        return self._first_answer(nodes, "POST", path, body, seconds, ())

    def call(
        self, method: str, path: str, body: object = None, *, seconds: float = 120, tolerate: Container[int] = ()
    ) -> Any:
        """Waits out a busy cluster. A status in `tolerate` gives None."""
        content = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        pauses = iter(BACKOFF)
        while True:
            try:
                return self._first_answer(self._in_turn(), method, path, content, seconds, tolerate)
            except _BusyError:
                if (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)

    def reason(self, error: object) -> str:
        """What a cluster's error object says, on one short line."""
        if isinstance(error, dict):
            cause = (error.get("root_cause") or [error])[0]
            error = f"{cause.get('type')}: {cause.get('reason')}"
        if denied := _PERMISSION.search(str(error)):
            lacking = f"the login lacks the permission {next(filter(None, denied.groups()))}"
            error = ", ".join([lacking, *_GRANTED_BY.findall(str(error))])
        return self._credentials.quoted(error)

    def _in_turn(self) -> list[str]:
        first = next(self._turns) % len(self._nodes)
        return sorted(
            self._nodes[first:] + self._nodes[:first], key=lambda n: self._resting_until[n] > time.monotonic()
        )

    def _first_answer(
        self, nodes: list[str], method: str, path: str, body: bytes | None, seconds: float, tolerate: Container[int]
    ) -> Any:
        failure = EngineUnavailableError(f"No node of {self.name} is answering. Check that the cluster is running.")
        for node in nodes:
            try:
                return self._send(node, method, path, body, seconds, tolerate)
            except _BusyError as error:
                failure = error
            except EngineUnavailableError as error:
                self._resting_until[node] = time.monotonic() + _REST_SECONDS
                failure = failure if isinstance(failure, _BusyError) else error
        raise failure

    def _send(
        self, node: str, method: str, path: str, body: bytes | None, seconds: float, tolerate: Container[int]
    ) -> Any:
        kind = "application/x-ndjson" if body and body.endswith(b"\n") else "application/json"
        headers = {"Accept": "application/json", **self._credentials.headers(method, node + path, body)}
        # A redirect is never followed, since it could carry the credentials elsewhere.
        send = partial(
            self._pools.urlopen,
            method,
            node + path,
            body=body,
            headers=headers | ({"Content-Type": kind} if body else {}),
            timeout=urllib3.Timeout(connect=min(seconds, _CONNECT_SECONDS), read=seconds),
            redirect=False,
        )
        try:
            try:
                response = send()
            except urllib3.exceptions.ProtocolError:  # a load balancer drops idle connections to a healthy node
                response = send()
        except urllib3.exceptions.HTTPError as error:
            raise EngineUnavailableError(unreachable(node, error)) from None
        if response.status in tolerate:
            return None
        try:
            reply = msgspec.json.decode(response.data)
        except msgspec.DecodeError:
            reply = None
        if response.status < 300 and isinstance(reply, dict | list):
            return reply
        reply = reply if isinstance(reply, dict) else {}
        # AWS refuses a request in its own words, before the cluster sees it.
        said_by_aws = (reply.get("Message") or reply.get("message")) if response.status == 403 else None
        raise self._refusal(node, response.status, reply.get("error") or said_by_aws)

    def _refusal(self, node: str, status: int, error: object) -> EngineError:
        said = f"{status}, {self.reason(error)}" if error else str(status)
        login = self._credentials.how_to_log_in
        if status == 401:
            return EngineError(f"{node} refused the login (401). Check {login}.")
        if status == 403:
            return EngineError(f"{node} forbade a request ({said}). Check {login}, and the roles in docs/clusters.md.")
        if status == 410 and "serverless" in said:
            return serverless_error(node)
        if status in BUSY:
            return _BusyError(f"{node} is overloaded or not ready ({said}). Check its health and disk, and try again.")
        if not error:
            return EngineError(f"{node} does not answer as a search cluster does ({status}). Check the URL and port.")
        return EngineError(f"{node} rejected a request ({said}). Its log has more.")


class _BusyError(EngineUnavailableError):
    pass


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
