"""Real clients, with nothing changed but the URL."""

import elasticsearch7
import elasticsearch8
import opensearchpy
import pytest

from tests.site_proxy.harness import call
from tests.site_proxy.platforms import edx_search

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
