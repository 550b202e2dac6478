"""Real clients, with nothing changed but the URL."""

import json
import subprocess
import sys
from pathlib import Path

import elasticsearch7
import elasticsearch8
import opensearchpy
import pytest
from filelock import FileLock

from search_core.inference.store import cache_folder
from tests.site_proxy.harness import call
from tests.site_proxy.platforms import edx_search

EDX_SEARCH = "5.0.3"
CLIENTS = {
    "elasticsearch7": elasticsearch7.Elasticsearch,
    "elasticsearch8": elasticsearch8.Elasticsearch,
    "opensearch-py": opensearchpy.OpenSearch,
}


def skip_unless_accepted(client, cluster):
    """Elastic's clients refuse OpenSearch, and the 7.x one needs `GET /`, with or without a proxy."""
    root = call(cluster, "/", method="GET")
    if client != "opensearch-py" and "X-Elastic-Product" not in call(cluster, "/_nodes/_local", method="GET").headers:
        pytest.skip("this client refuses OpenSearch")
    if client == "elasticsearch7" and root.status != 200:
        pytest.skip("this client needs GET /, which this build lacks")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("name", CLIENTS)
def test_a_python_client(edx, name, compress):
    skip_unless_accepted(name, edx.cluster)
    body = edx_search("machne lerning")
    with CLIENTS[name](edx.proxy, http_compress=compress) as client:
        assert client.indices.exists(index=edx.index)
        assert not client.indices.exists(index="absent")
        hits = client.search(index=edx.index, body=body)["hits"]
        assert hits["hits"][0]["_id"] == "ml"
        assert client.count(index=edx.index, body={"query": body["query"]})["count"] == hits["total"]["value"]
        assert client.msearch(body=[{"index": edx.index}, body])["responses"][0]["hits"] == hits
        assert not client.bulk(body=[{"index": {"_index": "scratch", "_id": "a/b+c"}}, {"n": 1}])["errors"]
        assert client.get(index="scratch", id="a/b+c")["_source"] == {"n": 1}


@pytest.fixture(scope="session")
def edx_python(unavailable):
    """edx-search pins an old client and Django, so it has an environment of its own, kept between runs."""
    folder = cache_folder() / f"edx-search-{EDX_SEARCH}-{sys.implementation.cache_tag}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists():
            install = [folder / "bin/pip", "install", "--quiet", "--retries", "1", f"edx-search=={EDX_SEARCH}"]
            for command in ([sys.executable, "-m", "venv", "--clear", folder], install):
                if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                    unavailable(f"edx-search cannot be installed: {done.stderr.strip()[-200:]}")
            (folder / "ready").touch()
    return folder / "bin/python"


def test_edx_search_itself(edx, request):
    skip_unless_accepted("elasticsearch7", edx.cluster)
    script, port = Path(__file__).with_name("edx_client.py"), edx.proxy.rpartition(":")[2]
    command = [request.getfixturevalue("edx_python"), "-I", script, port, edx.index, "biolgy"]
    single, several = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for reply in (single, several):
        assert sorted(hit["data"]["id"] for hit in reply["results"]) == ["cells", "marine"]
    assert single["aggs"]["org"]["terms"] == {"NorthX": 1, "SouthX": 1}
