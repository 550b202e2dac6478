"""Importing the saved objects into Kibana or OpenSearch Dashboards."""

from typing import Any

import msgspec
import urllib3

from es_plugin.cluster.clients import BUSY
from es_plugin.cluster.connection import trust, unreachable
from es_plugin.cluster.credentials import Credentials
from mappings import SAVED_OBJECTS
from search_core.errors import EngineError, EngineUnavailableError, SettingsError
from search_core.settings import Engine, node_urls

_TIMEOUT = urllib3.Timeout(connect=5, read=120)
_CHECK_URL = "Give the URL of Kibana or OpenSearch Dashboards, up to /app, such as http://localhost:5601."


def import_saved_objects(url: str, settings: Engine) -> str:
    """Replaces those of an earlier import, and gives the dashboard's address."""
    credentials = Credentials(settings)
    try:
        (base,) = node_urls([url], "engine")
    except SettingsError:
        raise SettingsError(
            "The URL is not usable. Write http://HOST:PORT or https://HOST:PORT, with any login in "
            f"{credentials.how_to_log_in}."
        ) from None
    response = _post(base, credentials, settings.ca_file)
    try:
        reply = msgspec.json.decode(response.data, type=dict[str, Any])
    except msgspec.DecodeError:
        reply = {}
    if response.status != 200 or reply.get("success") is not True:
        raise EngineError(f"{base} {_refusal(response.status, reply, credentials)}")
    return f"{base}/app/dashboards#/view/moocsearch"


def _post(base: str, credentials: Credentials, ca_file: str) -> urllib3.BaseHTTPResponse:
    url = f"{base}/api/saved_objects/_import?overwrite=true"
    file = (SAVED_OBJECTS.name, SAVED_OBJECTS.read_bytes(), "application/ndjson")
    body, kind = urllib3.encode_multipart_formdata({"file": file})
    headers = {"Content-Type": kind, "kbn-xsrf": "true", "osd-xsrf": "true", **credentials.headers("POST", url, body)}
    with urllib3.PoolManager(retries=False, ssl_context=trust(ca_file) if url.startswith("https") else None) as pools:
        try:
            # A redirect is never followed, since it could carry the credentials elsewhere.
            return pools.urlopen("POST", url, body=body, headers=headers, timeout=_TIMEOUT, redirect=False)
        except urllib3.exceptions.ConnectTimeoutError:
            raise EngineUnavailableError(f"Cannot reach {base}. Check the URL, and that it is running.") from None
        except urllib3.exceptions.HTTPError as error:
            raise EngineUnavailableError(unreachable(base, error)) from None


def _refusal(status: int, reply: dict[str, Any], credentials: Credentials) -> str:
    by_hand = "Write the file with --output, and import it in the browser."
    if status == 401:
        return f"refused the login (401). Check {credentials.how_to_log_in}."
    if status == 403:
        return f"forbade the import (403). Use an account that may write saved objects. {by_hand}"
    if 300 <= status < 400:
        return f"redirects ({status}), perhaps to a sign-in page, and no redirect is followed. Check the URL. {by_hand}"
    if status in BUSY:
        return f"is overloaded or not ready ({status}). Try again when it has started."
    if reply.get("success") is False:
        return f"did not import every object ({credentials.quoted(reply.get('errors'))}). {by_hand}"
    if status != 404 and "statusCode" in reply:
        return f"rejected the import ({status}, {credentials.quoted(reply.get('message'))}). {by_hand}"
    return f"does not take saved objects ({status}). {_CHECK_URL}"
