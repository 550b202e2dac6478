"""Mixed load on `serve` with a rerank server, while rules change and bundles are swapped. Fails on any 5xx."""

import argparse
import http.client
import json
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, urlencode

from benchmarks.served import Served, learner_queries, served
from indexer.revision import forget
from promotion.switching import roll_back
from search_core.bundle import Bundle
from search_core.home import Home, write_atomically
from search_core.settings import load_settings, remembering

#: How often each kind of visit comes.
MIX = {"search": 50, "suggest": 25, "page": 8, "course": 8, "concepts": 5, "path": 4}
READINGS = 20


class Learner:
    """One connection, which sends its next request as soon as the last is answered."""

    def __init__(self, server: Served, texts: Sequence[str], ids: Sequence[str], seed: int) -> None:
        #: By the kind of request and its status, which is 0 for a broken connection.
        self.statuses = Counter[tuple[str, int]]()
        self.degraded = Counter[str]()
        self._connection = server.client().connection
        self._texts, self._ids, self._chance = texts, ids, random.Random(seed)

    def visit_until(self, end: float) -> None:
        while time.monotonic() < end:
            (kind,) = self._chance.choices(list(MIX), list(MIX.values()))
            reply = self._ask(kind, self._path(kind))
            if kind == "search" and reply:
                self._act_on(json.loads(reply))

    def _path(self, kind: str) -> str:
        chance, text, course = self._chance, self._text(), quote(self._chance.choice(self._ids), safe="")
        return {
            "search": f"/api/search?{urlencode({'q': text, 'from': chance.choice((0, 0, 0, 10, 50))})}",
            "suggest": f"/api/suggest?{urlencode({'q': text[: chance.randint(1, 12)]})}",
            "page": f"/?{urlencode({'q': text})}",
            "course": f"/courses/{course}",
            "concepts": f"/api/courses/{course}/concepts",
            "path": f"/api/path?target={course}",
        }[kind]

    def _text(self) -> str:
        """Most are new to the server, so that any cache without a bound would grow."""
        text, other = self._chance.choices(self._texts, k=2)
        at, word = self._chance.randrange(len(text)), other.split()[0]
        slip = text[:at] + text[at + 1 :]
        return self._chance.choice(
            (text, slip, f"{text} {word}", f"free {slip} for beginners", f'"{text}"', f"{text} -{word}")
        )

    def _act_on(self, reply: dict) -> None:
        self.degraded.update(reply["degraded"])
        if reply["hits"] and self._chance.random() < 0.3:
            event = {
                "action_name": self._chance.choice(("click", "click", "enroll", "relevant", "not_relevant")),
                "timestamp": datetime.now(UTC).isoformat(),
                "query_id": reply["query_id"],
                "client_id": f"learner-{self._chance.randrange(10_000)}",
                "event_attributes": {"object": {"object_id": self._chance.choice(reply["hits"])["id"]}},
            }
            self._ask("events", "/api/events", json.dumps([event]))

    def _ask(self, kind: str, path: str, body: str | None = None) -> bytes | None:
        try:
            self._connection.request("POST" if body else "GET", path, body)
            response = self._connection.getresponse()
            status, content = response.status, response.read()
        except (OSError, http.client.HTTPException):
            self._connection.close()
            status, content = 0, b""
        self.statuses[kind, status] += 1
        return content if status == 200 else None


def soak(home: Home, texts: Sequence[str], seconds: float, clients: int) -> list[Learner]:
    settings, ids = load_settings(home), list(Bundle.current(home).columns.ids)
    if home.state().previous is None:
        forget(home, settings)
    with served(home.path, "rerank-server") as reranker:
        url = f"http://{reranker.connection.host}:{reranker.connection.port}"
        with (
            remembering(home, load_settings(home), load_settings(home, rerank_url=url)),
            served(home.path) as server,
            ThreadPoolExecutor(clients) as pool,
        ):
            learners, started = [Learner(server, texts, ids, seed) for seed in range(clients)], time.monotonic()
            visits = [pool.submit(learner.visit_until, started + seconds) for learner in learners]
            print("seconds  requests  serve MB  threads  files  rerank MB  then")
            for reading in range(1, READINGS + 1):
                time.sleep(max(0, started + seconds * reading / READINGS - time.monotonic()))
                own, requests = server.process, sum(learner.statuses.copy().total() for learner in learners)
                print(
                    f"{time.monotonic() - started:7.0f}  {requests:8,}  {own.memory_info().rss / 1e6:8.0f}  "
                    f"{own.num_threads():7}  {own.num_fds():5}  {reranker.process.memory_info().rss / 1e6:9.0f}  "
                    + _disturb(home, ids, reading),
                    flush=True,
                )
            for visit in visits:
                visit.result()
    return learners


def _disturb(home: Home, ids: Sequence[str], turn: int) -> str:
    if turn % 2:
        write_atomically(home.rules_file, f"hidden = [{json.dumps(ids[turn % len(ids)], ensure_ascii=False)}]".encode())
        return "new rules"
    roll_back(home)
    return "rollback"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds queries/mooc_learner_queries.txt")
    parser.add_argument("--home", type=Path, required=True, help="an indexed home, which is copied")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--clients", type=int, default=4)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(arguments.home, Path(folder) / "home", ignore=shutil.ignore_patterns("events.*"))
        learners = soak(Home(copy), learner_queries(arguments.data), arguments.minutes * 60, arguments.clients)

    statuses = sum((learner.statuses for learner in learners), Counter())
    for (kind, status), count in sorted(statuses.items()):
        print(f"{kind:<9}{status or 'broken':<7}{count:9,}")
    degraded = sum((learner.degraded for learner in learners), Counter())
    shares = [f"{stage} in {count / statuses['search', 200]:.2%} of searches" for stage, count in degraded.items()]
    print(f"degraded: {', '.join(shares) or 'none'}")
    if failed := sum(count for (_, status), count in statuses.items() if not 0 < status < 500):
        sys.exit(f"{failed:,} requests failed")


if __name__ == "__main__":
    main()
