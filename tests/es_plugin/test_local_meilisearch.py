import socket

import pytest
import urllib3

from es_plugin.local.builds import MEILISEARCH_VERSION
from es_plugin.local.node import Meilisearch
from search_core.errors import EngineError


def test_it_answers_only_to_its_key(meilisearch):
    url = f"{meilisearch.url}/version"
    assert urllib3.request("GET", url).status == 401
    reply = urllib3.request("GET", url, headers={"Authorization": f"Bearer {meilisearch.key}"})
    assert reply.json()["pkgVersion"] == MEILISEARCH_VERSION


def test_it_says_that_telemetry_is_off(meilisearch):
    urllib3.request("GET", f"{meilisearch.url}/health")
    log = (meilisearch.folder / "server.log").read_text()
    assert [line.split()[-1] for line in log.splitlines() if line.startswith("Anonymous telemetry")] == ['"Disabled"']


def test_a_taken_port_is_refused(meilisearch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(EngineError, match="is taken"):
        Meilisearch(tmp_path, taken.getsockname()[1]).running()
