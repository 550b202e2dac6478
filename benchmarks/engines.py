"""Index time, latency, memory and relevance on the embedded engine and on local clusters, in one run."""

import argparse
import shutil
import subprocess
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import msgspec
import numpy as np
import psutil

from benchmarks.served import COMMAND, indexed, learner_queries, milliseconds, served, summary
from es_plugin.local.builds import BUILDS
from es_plugin.local.node import Node
from search_core.bundle import Bundle
from search_core.columns import DERIVED_FIELDS
from search_core.home import Home
from search_core.settings import Search, Settings, remembering

BLOCK = 25


def repeated(home: Home, count: int, path: Path) -> None:
    """A simulated catalogue: the home's courses over and over, under new ids. No text needs embedding again."""
    courses = list(Bundle.current(home).courses)
    with path.open("wb") as file:
        for number in range(count):
            row = msgspec.structs.asdict(courses[number % len(courses)])
            row = {key: value for key, value in row.items() if key not in (*DERIVED_FIELDS, "topic_id")}
            file.write(msgspec.json.encode(row | row.pop("extra") | {"id": str(number), "group": ""}) + b"\n")


def ndcg(home: Path, data: Path) -> float:
    judged = ("--queries", data / "courses/queries.jsonl", "--qrels", data / "courses/qrels/test.tsv")
    command = [*COMMAND, "evaluate", "--home", home, *judged, "--no-baselines", "--no-ablations", "--json"]
    return msgspec.json.decode(subprocess.run(command, check=True, capture_output=True).stdout)["systems"][0]["ndcg"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds courses/ and queries/")
    parser.add_argument("--home", type=Path, required=True, help="a home with the courses indexed; it is not changed")
    parser.add_argument("--builds", nargs="*", choices=BUILDS, default=["opensearch-3", "elasticsearch-8"])
    parser.add_argument("--courses", type=int, help="repeat the catalogue up to this size")
    parser.add_argument("--queries", type=int, default=200)
    arguments = parser.parse_args()
    texts = learner_queries(arguments.data)
    # A Java server takes a thousand searches or more to reach its steady speed.
    warm_up, texts = texts[arguments.queries :] * 4, texts[: arguments.queries]

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sources = [scratch / "courses.jsonl"] if arguments.courses else []
        for source in sources:
            repeated(Home.locate(arguments.home), arguments.courses, source)
        servers, nodes = {}, {}
        for name in ("embedded", *arguments.builds):
            home, engine = shutil.copytree(arguments.home, scratch / name), name
            with remembering(Home(home), Settings(), Settings(search=Search(cache_hits=0))):
                pass
            if name != "embedded":
                node = Node(name, Path(stack.enter_context(tempfile.TemporaryDirectory())), heap="2g")
                nodes[name], engine = psutil.Process(stack.enter_context(node.running()).pid), node.url
            print(f"{name}: {indexed(home, *sources, '--force', '--engine', engine)[1]}", flush=True)
            if not sources:
                print(f"{name}: nDCG@10 {ndcg(home, arguments.data):.4f}", flush=True)
            servers[name] = stack.enter_context(served(home))
            milliseconds(servers[name].search, warm_up)

        for server in servers.values():
            server.connection.close()  # a server drops a connection that has long been idle
        times = defaultdict(list)
        for start in range(0, len(texts), BLOCK):
            for name, server in servers.items():
                times[name] += milliseconds(server.search, texts[start : start + BLOCK])
        for name, taken in times.items():
            ratio = np.median(taken) / np.median(times["embedded"])
            print(f"{name:<18}{summary(taken)}, {ratio:.2f} x embedded; {servers[name].report()}")
        for name, process in nodes.items():
            resident = sum(part.memory_info().rss for part in (process, *process.children(recursive=True)))
            print(f"{name}: the node holds {resident / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
