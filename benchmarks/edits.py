"""Times an edit until a search finds it, and a search with many edits waiting. Also kills servers as they edit."""

import argparse
import json
import os
import shutil
import string
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from itertools import count
from pathlib import Path
from random import Random
from urllib.parse import quote

import msgspec
import numpy as np

import moocsearch
from benchmarks.served import Served, learner_queries, milliseconds, served, summary
from search_core.bundle import Bundle
from search_core.course import Course
from search_core.home import Home

TOKEN = "benchmark"
BLOCK = 25
#: A course, and the word that only it has.
Retitled = tuple[dict, str]


def retitled(course: Course, chance: Random) -> Retitled:
    word = "".join(chance.choices(string.ascii_lowercase, k=9))
    return msgspec.to_builtins(course) | {"title": f"{course.title} {word}"}, word


def put(server: Served, record: dict) -> None:
    path = f"/api/courses/{quote(record['id'], safe='')}"
    server.connection.request("PUT", path, json.dumps(record), {"Authorization": f"Bearer {TOKEN}"})
    reply = server.connection.getresponse()
    if (body := reply.read()) and reply.status != 200:
        raise RuntimeError(body)


def time_edits(
    name: str, edits: list[Retitled], texts: list[str], write: Callable[[dict], object], search: Callable[[str], list]
) -> None:
    """Searches and edits take turns. The search that finds an edit counts as part of it."""
    searches, writes, found = [], [], 0
    for at, (record, word) in enumerate(edits):
        searches += milliseconds(search, texts[5 * at : 5 * at + 5])
        started = time.perf_counter()
        write(record)
        found += record["id"] in search(word)
        writes.append((time.perf_counter() - started) * 1000)
    ratio = np.median(writes) / np.median(searches)
    print(f"{name}: {summary(writes)}, which is {ratio:.1f} searches. Found at once: {found} of {len(edits)}")


def time_searches(home: Path, edited: Path, texts: list[str]) -> None:
    searches, times = [moocsearch.Search(one).search for one in (home, edited)], ([], [])
    for start in range(0, len(texts), BLOCK):
        for at in (0, 1) if start // BLOCK % 2 else (1, 0):
            times[at].extend(milliseconds(searches[at], texts[start : start + BLOCK]))
    plain, slowed = map(np.median, times)
    print(f"A search takes {plain:.2f} ms, and {slowed:.2f} ms with the edits waiting: {slowed / plain - 1:+.1%}")


def kill(home: Path, kills: int, chance: Random) -> None:
    numbers, acknowledged = count(), []
    for _ in range(kills):
        with served(home) as server, suppress(OSError, HTTPException):
            threading.Timer(chance.uniform(0.05, 0.3), server.process.kill).start()
            for number in numbers:
                put(server, {"id": f"killed-{number}", "title": f"Course {number}"})
                acknowledged.append(f"killed-{number}")
    lost = set(acknowledged).difference(moocsearch.Search(home, warm=False)._live.current().bundle.columns.row_of)
    print(f"{kills} kills: {len(acknowledged)} edits acknowledged, {len(lost)} lost")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds queries/mooc_learner_queries.txt")
    parser.add_argument("--home", type=Path, required=True, help="an indexed home, which is copied")
    parser.add_argument("--pending", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=0, help="do only this, so many times")
    arguments = parser.parse_args()
    os.environ["MOOCSEARCH_WRITE_TOKEN"] = TOKEN
    chance, texts, courses = Random(0), learner_queries(arguments.data), Bundle.current(Home(arguments.home)).courses

    def edits(size: int) -> list[Retitled]:
        return [retitled(courses[row], chance) for row in chance.sample(range(len(courses)), size)]

    with tempfile.TemporaryDirectory() as folder:
        home = Path(shutil.copytree(arguments.home, Path(folder) / "home"))
        if arguments.kills:
            kill(home, arguments.kills, chance)
            return
        search = moocsearch.Search(home)
        search.edit([record for record, _ in edits(1)])

        def in_python(name: str, own: list[str]) -> None:
            write = lambda record: search.put(record["id"], record)  # noqa: E731
            time_edits(name, edits(60), own, write, lambda text: [hit.id for hit in search.search(text).hits])

        in_python("An edit in Python", texts)
        with served(home) as writer, served(home) as reader:

            def found(text: str) -> list[str]:
                return [hit["id"] for hit in reader.get("/api/search", q=text)["hits"]]

            time_edits(
                "An edit over HTTP, found by another server", edits(60), texts, lambda one: put(writer, one), found
            )
        started = time.perf_counter()
        for _ in range(0, arguments.pending, 500):
            search.edit([record for record, _ in edits(500)])
        print(f"{arguments.pending} edits in batches: {time.perf_counter() - started:.1f} s")
        in_python("An edit in Python, with those waiting", texts[300:])
        time_searches(arguments.home, home, texts[600:1200])


if __name__ == "__main__":
    main()
