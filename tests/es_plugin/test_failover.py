import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import urllib3

import moocsearch
from es_plugin.local.node import free_port
from search_core.sample import sample_rows
from tests.engines import starts_its_own
from tests.homes import copy_home


@starts_its_own("opensearch-3")
def test_search_survives_the_loss_of_the_node_that_leads_two(new_node, sample_home, tmp_path):
    ports = {"a": free_port(), "b": free_port()}
    shared = {
        "discovery.type": None,
        "discovery.seed_hosts": [f"127.0.0.1:{port}" for port in ports.values()],
        "cluster.initial_cluster_manager_nodes": list(ports),
    }
    nodes = {
        name: new_node("opensearch-3", settings=shared | {"node.name": name, "transport.port": port})
        for name, port in ports.items()
    }
    with ExitStack() as running, ThreadPoolExecutor() as pool:
        processes = dict(
            zip(nodes, pool.map(lambda n: running.enter_context(n.running()), nodes.values()), strict=True)
        )
        url = nodes["a"].url
        urllib3.request("GET", f"{url}/_cluster/health?wait_for_nodes=2&timeout=120s", timeout=130)
        home = copy_home(sample_home, tmp_path / "home")
        moocsearch.index(home=home, engine=",".join(node.url for node in nodes.values()))
        assert urllib3.request("GET", f"{url}/_cluster/health").json()["active_shards"] >= 2

        (home / "moocsearch.toml").write_text((home / "moocsearch.toml").read_text() + "\n[search]\ncache_hits = 0")
        search = moocsearch.Search(home)
        leader = urllib3.request("GET", f"{url}/_cat/cluster_manager?format=json").json()[0]["node"]
        for number, row in enumerate(sample_rows()):
            if number == 20:
                os.killpg(processes[leader].pid, signal.SIGKILL)
            reply = search.search(row["title"])
            assert (reply.hits[0].id, reply.degraded) == (row["id"], ())
        assert moocsearch.Search(home).search("violin").degraded == ()
