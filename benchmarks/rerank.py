"""Reranks the same pairs on the rerank server, on Infinity and on sentence-transformers, in one run."""

import argparse
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
import urllib3
from scipy.stats import spearmanr
from sentence_transformers import CrossEncoder

import moocsearch
from benchmarks.served import learner_queries, per_second, served
from feedback_loop.reference import CROSS_ENCODER, TOKENS
from search_core.course import course_text
from search_core.inference.original import Original

Call = tuple[str, list[str]]
Score = Callable[[Call], list[float]]

DOCUMENTS = 30
#: Infinity's ONNX engine passes no token types, and so ranks wrongly.
INFINITY_SETUPS = [("float32", 4), ("bfloat16", 4), ("bfloat16", 8), ("bfloat16", 32), ("int8", 4)]
OURS = "moocsearch rerank-server"


def calls_of(home: Path, texts: list[str], count: int) -> list[Call]:
    """Each query with its first results, cut so that every system reads the same tokens."""
    search, batcher, calls = moocsearch.Search(home), Original(CROSS_ENCODER, "cross-encoder").batcher, []
    for text in texts:
        documents = [course_text(search.course(hit.id)) for hit in search.search(text, size=DOCUMENTS).hits]
        room = TOKENS - 3 - len(batcher.token_offsets(text))
        if len(documents) == DOCUMENTS:
            calls.append((text, [one[: batcher.token_offsets(one)[:room][-1][1]] for one in documents]))
        if len(calls) == count:
            break
    return calls


def over_http(url: str) -> Score:
    pool = urllib3.PoolManager(maxsize=64, retries=False)

    def score(call: Call) -> list[float]:
        results = pool.request("POST", url, json={"query": call[0], "documents": call[1]}).json()["results"]
        return [one["relevance_score"] for one in sorted(results, key=lambda one: one["index"])]

    return score


@contextmanager
def infinity(program: Path, dtype: str, batch: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--engine torch --dtype {dtype} --batch-size {batch} --host 127.0.0.1 --port {port} --no-model-warmup"
    command = [program, "v2", "--model-id", CROSS_ENCODER, "--no-bettertransformer", *options.split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"DO_NOT_TRACK": "1"}, **quiet) as process:
        try:
            while process.poll() is None and not _is_listening(port):
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/rerank"
        finally:
            process.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds queries/mooc_learner_queries.txt")
    parser.add_argument("--home", type=Path, required=True, help="a home indexed with models.adapters = false")
    parser.add_argument("--infinity", type=Path, help="the infinity_emb program, in an environment of its own")
    parser.add_argument("--calls", type=int, default=12)
    parser.add_argument("--clients", type=int, default=4)
    arguments = parser.parse_args()
    calls = calls_of(arguments.home, learner_queries(arguments.data), arguments.calls)
    model = CrossEncoder(CROSS_ENCODER)

    def library(batch: int) -> Score:
        return lambda call: model.predict([(call[0], text) for text in call[1]], batch_size=batch).tolist()

    expected = list(map(library(4), calls))

    def measure(score: Score, clients: int) -> tuple[float, float]:
        score(calls[0])
        found: dict[int, list[float]] = {}
        rate = per_second([lambda at: found.setdefault(at, score(calls[at]))] * clients, range(len(calls)))
        return rate * DOCUMENTS, float(np.mean([spearmanr(found[at], expected[at])[0] for at in found]))

    with served(arguments.home, "rerank-server") as server:
        ours = over_http(f"http://127.0.0.1:{server.connection.port}/v1/rerank")

        def compare(name: str, score: Score, clients: int) -> None:
            """We take a turn beside each peer, since the machine's speed drifts."""
            rate, agreement = measure(score, clients)
            our_rate, our_agreement = measure(ours, arguments.clients)
            print(
                f"{name:<42}{rate:7.1f} pairs a second, correlation {agreement:.3f}; "
                f"{OURS} {our_rate:.1f}, {our_agreement:.3f}: {our_rate / rate:.1f} x",
                flush=True,
            )

        if torch.cuda.is_available():
            model.half()
        for batch in (4, 32):
            compare(f"sentence-transformers, batches of {batch}", library(batch), 1)
        for dtype, batch in INFINITY_SETUPS if arguments.infinity else ():
            try:
                with infinity(arguments.infinity, dtype, batch) as url:
                    compare(f"Infinity, {dtype}, batches of {batch}", over_http(url), arguments.clients)
            except (urllib3.exceptions.HTTPError, KeyError) as error:
                print(f"Infinity, {dtype}, batches of {batch} failed: {error!r}")


if __name__ == "__main__":
    main()
