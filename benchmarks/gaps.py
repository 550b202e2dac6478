"""How many planted gaps the console names after five simulated learners each, and how many it names wrongly."""

import argparse
import csv
import io
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.learners import simulate
from benchmarks.served import Served, served
from feedback_loop.judgements import read_judgements
from moocsearch.web.console.access import TOKEN_VARIABLE

#: Model-written subjects on which the Courses catalogue has no course.
SUBJECTS = (
    *("fencing", "kayaking", "snowboarding", "glassblowing", "embroidery", "bookbinding", "puppetry", "paragliding"),
    *("cheese making", "bricklaying", "leather craft", "pole vault", "ventriloquism", "wood turning", "lock picking"),
    *("dog sledding", "kintsugi", "tai chi sword", "badminton", "roofing", "tiling", "parkour", "mahjong", "duolingo"),
)
LEARNERS = 5
#: A query is served if so many of its courses have one of the two best grades.
GOOD_COURSES = 3


def traffic(server: Served, grades: Mapping[str, Mapping[str, int]], seed: int) -> Iterator[dict]:
    """Learners type a subject in several ways, and now and then click a result that is of no use."""
    for number, (text, own) in enumerate(grades.items()):
        spellings = (
            [text] * 3 + [text.upper(), f"{text.capitalize()} course"] if text in SUBJECTS else [text] * LEARNERS
        )
        for learner, typed in enumerate(spellings):
            client, draw = f"learner-{number}-{learner}", (seed, number, learner)
            reply = server.get("/api/search", q=typed, client_id=client)
            yield from simulate({typed: reply}.get, {typed: own}, 1, seed=draw, client=client)


def named_gaps(original: Path, grades: Mapping[str, Mapping[str, int]], seed: int, *, clicks: bool) -> dict[str, str]:
    os.environ[TOKEN_VARIABLE] = token = secrets.token_hex(16)
    with tempfile.TemporaryDirectory() as folder:
        home = shutil.copytree(original, Path(folder) / "home", ignore=shutil.ignore_patterns("cache", "events.*"))
        with served(home) as server:
            events = list(traffic(server, grades, seed))
            server.post("/api/events", events if clicks else [])
            time.sleep(1)  # searches are written twice a second
            server.connection.request("GET", "/console/tables/gaps.csv", headers={"Authorization": f"Bearer {token}"})
            rows = csv.DictReader(io.StringIO(server.connection.getresponse().read().decode("utf-8-sig")))
            return {row["Query"]: row["Sign"] for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds courses/")
    parser.add_argument("--home", type=Path, required=True, help="a home of those courses, which is not changed")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    judged = read_judgements(arguments.data / "courses/queries.jsonl", arguments.data / "courses/qrels/test.tsv")
    good = {
        judged.queries[key]: own
        for key, own in judged.grades.items()
        if sum(grade >= 2 for grade in own.values()) >= GOOD_COURSES
    }
    for seed, clicks in (*((seed, True) for seed in range(arguments.seeds)), (0, False)):
        named = named_gaps(arguments.home, good | {subject: {} for subject in SUBJECTS}, seed, clicks=clicks)
        false = {text: sign for text, sign in named.items() if text not in SUBJECTS}
        print(f"Seed {seed}" if clicks else "No clicks")
        print(f"  Named: {len(named) - len(false)} of {len(SUBJECTS)}, and not {sorted(set(SUBJECTS) - set(named))}")
        print(f"  Served queries that were named: {len(false)} of {len(good)}. {false}")


if __name__ == "__main__":
    main()
