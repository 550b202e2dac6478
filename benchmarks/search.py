"""Times a search through each interface, beside the plain and the tuned reference stack, in one run."""

import argparse
import copy
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import moocsearch
from benchmarks.peers import Plain, fastest
from benchmarks.served import COMMAND, Served, learner_queries, milliseconds, per_second, served, summary
from course_ranking.request import Request
from feedback_loop.reference import CROSS_ENCODER, EMBEDDER, TOKENS, ReferenceStack, reference_stack
from moocsearch.commands.progress import TerminalProgress
from search_core.bundle import Bundle
from search_core.course import course_text
from search_core.home import Home
from search_core.inference.network import Network
from search_core.inference.store import exported
from search_core.settings import load_settings
from search_service.live import LiveSearcher

BLOCK = 25
CLIENTS = 16
TUNED = "tuned reference"
EMBEDDING = "embedding alone"
BARE = "Python, no rewriting"
REWRITING = (
    "spelling",
    "preferences",
    "phrases",
    "keywords",
    "entities",
    "topic",
    "cluster",
    "graph_expansion",
    "word_expansion",
)


def references(home: Home, trial_texts: list[str]) -> tuple[ReferenceStack, ReferenceStack]:
    texts = [course_text(course) for course in Bundle.current(home).courses]
    cache = home.path / "cache"
    tuned = reference_stack(texts, cache, TerminalProgress())
    pairs = [tuned.pairs(text, tuned.fused(text)) for text in trial_texts]
    embedder, tuned.embedder = fastest(EMBEDDER, "embedder", [[text] for text in trial_texts], TOKENS, cache)
    cross_encoder, tuned.cross_encoder = fastest(CROSS_ENCODER, "cross-encoder", pairs, TOKENS, cache)
    print(f"The tuned reference embeds on {embedder} and reranks on {cross_encoder}")
    plain = copy.copy(tuned)
    plain.embedder = Plain(EMBEDDER, "embedder", TOKENS)
    plain.cross_encoder = Plain(CROSS_ENCODER, "cross-encoder", TOKENS)
    return plain, tuned


def report_load(server: Served, tuned: ReferenceStack, texts: list[str]) -> None:
    """The reference may use either of OpenVINO's modes, and gets the better figure."""
    streamed = copy.copy(tuned)
    if isinstance(tuned.cross_encoder, Network):
        precision = tuned.cross_encoder.card.precision.partition("+")[0]
        streamed.cross_encoder = Network.load(exported(CROSS_ENCODER, "cross-encoder", precision), bulk=True)
        streamed.search(texts[0])
    clients, rates = [server.client().search for _ in range(CLIENTS)], []
    for part in np.array_split(texts, 2):
        theirs = max(per_second([stack.search] * CLIENTS, part[: 2 * CLIENTS].tolist()) for stack in (tuned, streamed))
        rates.append((per_second(clients, part.tolist()), theirs))
    ours, theirs = np.mean(rates, axis=0)
    print(f"{CLIENTS} clients, none degraded: {ours:.0f} a second, {ours / theirs:.1f} x the {TUNED}'s {theirs:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds queries/mooc_learner_queries.txt")
    parser.add_argument("--home", type=Path, required=True, help="an indexed home")
    parser.add_argument("--queries", type=int, default=200)
    arguments = parser.parse_args()
    texts = learner_queries(arguments.data)
    warm_up, texts, others = texts[:10], texts[10 : 10 + arguments.queries], texts[10 + arguments.queries :]
    plain, tuned = references(Home.locate(arguments.home), warm_up)

    home = Home.locate(arguments.home)
    settings = load_settings(home)
    bare = LiveSearcher(
        home, replace(settings, ranking=replace(settings.ranking, **dict.fromkeys(REWRITING, 0)))
    ).current()

    def command(text: str) -> None:
        subprocess.run([*COMMAND, "search", "--home", arguments.home, "--", text], check=True, capture_output=True)

    with (
        served(arguments.home) as server,
        served(arguments.home, "benchmarks.bare", [sys.executable, "-m"]) as empty,
        served(arguments.home, "rerank-server") as reranker,
    ):
        reranking = moocsearch.Search(arguments.home, rerank_url=f"http://127.0.0.1:{reranker.connection.port}")
        # Each takes its turn at every block, so that a drift in the machine's speed falls on all alike.
        turns = {
            "HTTP, uncached": (server.search, BLOCK),
            "HTTP, cached": (server.search, BLOCK),
            "HTTP, suggest": (lambda text: server.fetch("/api/suggest", q=text[: len(text) // 2 + 1]), BLOCK),
            "HTTP, bare Flask": (lambda text: empty.fetch("/healthz", q=text), BLOCK),
            "Python, uncached": (moocsearch.Search(arguments.home).search, BLOCK),
            BARE: (lambda text: bare.search(Request(text)), BLOCK),
            EMBEDDING: (bare.pipeline.embedder.query, BLOCK),
            "Python, rerank server": (reranking.search, BLOCK),
            TUNED: (tuned.search, BLOCK),
            "tuned, no reranker": (tuned.fused, BLOCK),
            "plain reference": (plain.search, 3),
            "command": (command, 1),
        }
        times = defaultdict(list)
        for call, count in turns.values():
            milliseconds(call, warm_up[:count])
        for start in range(0, len(texts), BLOCK):
            for name, (call, count) in turns.items():
                times[name] += milliseconds(call, texts[start : start + BLOCK][:count])
        report_load(server, tuned, others)
        print(f"Server: {server.report()}")
    for name, taken in times.items():
        print(f"{name:<22}{summary(taken)}, {np.median(times[TUNED]) / np.median(taken):6.1f} x the tuned reference")
    ratio = np.median(times["Python, uncached"]) / np.median(times[EMBEDDING])
    print(f"A search in Python takes {ratio:.1f} times as long as embedding its query")


if __name__ == "__main__":
    main()
