"""Installs a real search server if need be, and runs it on 127.0.0.1 with no login until Ctrl+C."""

import argparse
import signal
import sys

from es_plugin.local.builds import BUILDS, store
from es_plugin.local.node import Node
from search_core.errors import MoocsearchError

parser = argparse.ArgumentParser("scripts/engine", description=__doc__)
parser.add_argument("build", nargs="?", choices=BUILDS, default="opensearch-3")
parser.add_argument("--port", type=int, default=9200)
parser.add_argument("--heap", default="1g")
arguments = parser.parse_args()

node = Node(arguments.build, store() / "nodes" / f"{arguments.build}-{arguments.port}", arguments.port, arguments.heap)
for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(stop, lambda *_: sys.exit())
try:
    with node.running() as process:
        print(f"Running on {node.url} with its data in {node.folder} (Ctrl+C stops)", flush=True)
        sys.exit(process.wait())
except MoocsearchError as error:
    sys.exit(f"error: {error}")
