"""What one refresh learns from simulated learners, beside raw click rates, and what it makes of bad clicks."""

import argparse
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

import moocsearch
from benchmarks.learners import simulate
from benchmarks.served import learner_queries, served
from course_ranking.pipeline import Pipeline
from feedback_loop.evaluation import compare
from feedback_loop.events.log import EventLog
from feedback_loop.events.visits import join
from feedback_loop.judgements import read_judgements
from feedback_loop.systems import System, product_system
from indexer.progress import Progress
from search_core.events import EventRecord, SearchRecord
from search_core.home import Home
from search_core.settings import load_settings
from search_service.live import LiveSearcher

Grades = Mapping[str, Mapping[str, int]]
Traffic = Callable[[Callable[[str], dict]], Iterator[dict]]


@contextmanager
def home_after(original: Path, traffic: Traffic, shown: int) -> Iterator[Home]:
    """A copy of the home that has served this traffic."""
    with tempfile.TemporaryDirectory() as folder:
        skipped = shutil.ignore_patterns("cache", "events.*", "refreshes")
        path = shutil.copytree(original, Path(folder) / "home", ignore=skipped)
        with served(path) as server:
            events = traffic(lambda text: server.get("/api/search", q=text, size=str(shown), facet=""))
            while batch := list(islice(events, 1000)):
                server.post("/api/events", batch)
        yield Home(path)


def pipeline_of(home: Home) -> Pipeline:
    return LiveSearcher(home, load_settings(home)).current().pipeline


def by_click_rate(home: Home, pipeline: Pipeline) -> System:
    """Shown courses in the order of their raw click rates, and then the rest."""
    log, shown, clicked = EventLog(home, load_settings(home)), Counter(), Counter()
    for visit in join(log.read(SearchRecord), log.read(EventRecord))[0]:
        for place, course in enumerate(visit.search.query_response_hit_ids):
            shown[pair := (visit.search.user_query, pipeline.bundle.columns.row_of[course])] += 1
            clicked[pair] += ("click", place) in visit.actions
    rank = product_system(pipeline)["moocsearch"]
    return lambda text: sorted(rank(text), key=lambda row: -clicked[text, row] / max(shown[text, row], 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds courses/ and queries/")
    parser.add_argument("--home", type=Path, required=True, help="a home of those courses, which is not changed")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    arguments = parser.parse_args()
    judged = read_judgements(arguments.data / "courses/queries.jsonl", arguments.data / "courses/qrels/test.tsv")
    before = pipeline_of(Home.locate(arguments.home))

    def ndcg(system: System, keys: list[str]) -> float:
        return compare({"": system}, judged.only(keys), before.bundle.columns.ids, Progress())[0].ndcg

    def run(name: str, traffic: Callable[[Grades, int], Traffic], shown: int = 10, seeds: int = 1) -> None:
        for seed in range(seeds if arguments.only in name else 0):
            seen, others = (
                half.tolist() for half in np.split(np.random.default_rng(seed).permutation(list(judged.queries)), 2)
            )
            grades = {judged.queries[key]: judged.grades[key] for key in seen}
            with home_after(arguments.home, traffic(grades, seed), shown) as home:
                raw = ndcg(by_click_rate(home, before), seen)
                report = moocsearch.refresh(home.path)
                old, new = (product_system(one)["moocsearch"] for one in (before, pipeline_of(home)))
                print(
                    f"{name}, seed {seed}: {report.events:,} events, {report.outcome} in {report.seconds:.0f} s. "
                    f"Seen {ndcg(old, seen):.3f} to {ndcg(new, seen):.3f} (raw click rates {raw:.3f}), "
                    f"others {ndcg(old, others):.3f} to {ndcg(new, others):.3f}"
                )
                print("".join(f"    {one.name}, won {one.won}: {one.detail}\n" for one in report.trials), flush=True)

    def learners(count: int = 5000, **habits: object) -> Callable[[Grades, int], Traffic]:
        return lambda grades, seed: lambda search: simulate(search, grades, count, seed=seed, **habits)

    def with_spammer(grades: Grades, seed: int) -> Traffic:
        def traffic(search: Callable[[str], dict]) -> Iterator[dict]:
            yield from simulate(search, grades, 5000, seed=seed)
            spam = simulate(search, grades, 10**6, fall=0, click=(1, 0.5, 0, 0), thumbs=False, client="spammer")
            yield from islice(spam, 10_000)

        return traffic

    def large(grades: Grades, seed: int) -> Traffic:
        every = {text: {} for text in learner_queries(arguments.data)} | dict(grades)
        clicks = (0.3, 0.4, 0.6, 0.9)
        return lambda search: islice(simulate(search, every, 10**6, seed=seed, fall=0.5, click=clicks), 100_000)

    run("10 results", learners(), seeds=arguments.seeds)
    run("20 results", learners(), 20)
    run("Clicks alone", learners(thumbs=False))
    run("Random clicks", learners(click=[0.3] * 4, thumbs=False))
    run("Random clicks at any place", learners(click=[0.1] * 4, fall=0, thumbs=False))
    run("One client's 10,000 bad clicks among learners", with_spammer)
    run("100,000 events", large)


if __name__ == "__main__":
    main()
