"""Installs a real search server if need be, and runs it on 127.0.0.1 until Ctrl+C.

OpenSearch and Elasticsearch have no login. Meilisearch gets a new master key at each start, which is printed.
"""

import argparse
import signal
import sys

from es_plugin.local.builds import BUILDS, store
from es_plugin.local.node import Meilisearch, Node
from search_core.errors import MoocsearchError

parser = argparse.ArgumentParser("scripts/engine", description=__doc__)
parser.add_argument("build", nargs="?", choices=[*BUILDS, "meilisearch"], default="opensearch-3")
parser.add_argument("--port", type=int, help="9200 by default, or 7700 for Meilisearch")
parser.add_argument("--heap", default="1g", help="of a Java server")
arguments = parser.parse_args()

is_meilisearch = arguments.build == "meilisearch"
port = arguments.port or (7700 if is_meilisearch else 9200)
folder = store() / "nodes" / f"{arguments.build}-{port}"
node = Meilisearch(folder, port) if is_meilisearch else Node(arguments.build, folder, port, arguments.heap)
for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(stop, lambda *_: sys.exit())
try:
    with node.running() as process:
        if isinstance(node, Meilisearch):
            print(f"Master key: {node.key}")
        print(f"Running on {node.url} with its data in {node.folder} (Ctrl+C stops)", flush=True)
        sys.exit(process.wait())
except MoocsearchError as error:
    sys.exit(f"error: {error}")
