"""A real `moocsearch serve` process, and a client that times it."""

import http.client
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode

import numpy as np
import psutil

COMMAND = (sys.executable, "-m", "moocsearch")
T = TypeVar("T")


@dataclass(frozen=True)
class Served:
    process: psutil.Process
    connection: http.client.HTTPConnection
    ready_seconds: float

    def fetch(self, path: str, **parameters: str) -> bytes:
        self.connection.request("GET", f"{path}?{urlencode(parameters)}")
        return self.connection.getresponse().read()

    def get(self, path: str, **parameters: str) -> dict:
        return json.loads(self.fetch(path, **parameters))

    def post(self, path: str, value: object) -> None:
        self.connection.request("POST", path, json.dumps(value))
        if b"error" in (reply := self.connection.getresponse().read()):
            raise RuntimeError(reply)

    def client(self) -> "Served":
        """With a connection of its own."""
        return replace(self, connection=http.client.HTTPConnection(self.connection.host, self.connection.port))

    def search(self, text: str) -> None:
        if b'"degraded":[]' not in (reply := self.fetch("/api/search", q=text))[-100:]:
            raise RuntimeError(f"{text!r} was not answered in full: {reply[-200:]}")

    def report(self) -> str:
        return f"ready in {self.ready_seconds:.1f} s, resident memory {self.process.memory_info().rss / 1e6:.0f} MB"


@contextmanager
def served(
    home: Path, command: str = "serve", program: Sequence[str] = COMMAND, options: Sequence[str] = ()
) -> Iterator[Served]:
    started = time.perf_counter()
    with subprocess.Popen(
        [*program, command, "--port", "0", "--home", home, *options], stdout=subprocess.PIPE
    ) as process:
        try:
            address = process.stdout.readline().split()[2].decode().removeprefix("http://")
            connection = http.client.HTTPConnection(address)
            connection.request("GET", "/_moocsearch/healthz" if command == "proxy" else "/healthz")
            connection.getresponse().read()
            yield Served(psutil.Process(process.pid), connection, time.perf_counter() - started)
        finally:
            process.terminate()


def learner_queries(data: Path) -> list[str]:
    """Distinct queries, so that none is answered from the cache, in a fixed shuffled order."""
    lines = (data / "queries/mooc_learner_queries.txt").read_text("utf-8").splitlines()
    texts = sorted({line.strip() for line in lines} - {""})
    return [texts[at] for at in np.random.default_rng(0).permutation(len(texts))]


def milliseconds(call: Callable[[str], object], texts: Sequence[str]) -> list[float]:
    times = []
    for text in texts:
        started = time.perf_counter()
        call(text)
        times.append((time.perf_counter() - started) * 1000)
    return times


def per_second(calls: Sequence[Callable[[T], object]], jobs: Sequence[T]) -> float:
    """Each of `calls` is one client, which takes the next job as soon as its last is answered."""
    left, started = iter(jobs), time.perf_counter()
    with ThreadPoolExecutor(len(calls)) as pool:
        list(pool.map(lambda call: [call(job) for job in left], calls))
    return len(jobs) / (time.perf_counter() - started)


def summary(times: Sequence[float]) -> str:
    return f"median {np.median(times):7.2f} ms, 99th percentile {np.percentile(times, 99):7.1f} ms, n={len(times)}"


def indexed(home: Path, *arguments: object) -> tuple[float, str]:
    started = time.perf_counter()
    process = subprocess.Popen([*COMMAND, "index", "--home", home, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError("indexing failed")
    seconds = time.perf_counter() - started
    return seconds, f"indexed in {seconds:.0f} s with at most {usage.ru_maxrss / 1e3:.0f} MB"
