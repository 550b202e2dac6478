"""How soon an experiment tells two rankings apart for simulated learners, how seldom it errs, and what it costs."""

import argparse
import math
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import moocsearch
from benchmarks.learners import CLICK, simulate
from benchmarks.served import indexed, learner_queries, milliseconds, served
from course_ranking.interleaving import Draft, draft
from course_ranking.pipeline import Pipeline
from course_ranking.request import Request
from feedback_loop.experiments import control
from feedback_loop.experiments.judging import judge
from feedback_loop.judgements import read_judgements
from indexer.revision import revise
from search_core.bundle import Bundle
from search_core.events import EventAttributes, EventObject, EventRecord, SearchRecord
from search_core.experiment import Change, Result, changing_experiments
from search_core.home import Home
from search_core.rules import Rule
from search_core.settings import load_settings
from search_service.live import LiveSearcher
from search_service.reply import Reply
from search_service.tossing import CachedReply

Grades = Mapping[str, Mapping[str, int]]
Rankings = dict[str, list[str]]

DIFFERENCE, BUDGET = 0.03, 3000
#: Each weight is moved from its default towards this, until nDCG@10 has fallen by the difference.
EXTREMES = {"meaning": 0.01, "words": 30, "coverage": 6, "title_meaning": 8, "keywords": 12, "entities": 12}
#: The standard normal deviates of a two-sided test at 0.05, and of a power of 0.9.
DEVIATES = 1.96 + 1.28


def rankings_of(pipeline: Pipeline, texts: Sequence[str]) -> Rankings:
    ids = pipeline.bundle.columns.ids
    return {text: [ids[row] for row in pipeline.rank(Request(text, group=False)).results.rows[:20]] for text in texts}


def ndcg(rankings: Rankings, grades: Grades) -> float:
    def dcg(gains: Sequence[int]) -> float:
        return sum(gain / math.log2(place + 2) for place, gain in enumerate(gains[:10]))

    ideal = {text: dcg(sorted(own.values(), reverse=True)) or 1 for text, own in grades.items()}
    return np.mean([dcg([grades[text].get(one, 0) for one in own]) / ideal[text] for text, own in rankings.items()])


def worse_rankings(pipeline: Pipeline, base: Rankings, grades: Grades) -> Iterator[tuple[str, Rankings]]:
    def by_weight(name: str, share: float) -> Rankings:
        usual = getattr(pipeline.ranking, name)
        ranking = replace(pipeline.ranking, **{name: usual * (EXTREMES[name] / usual) ** share})
        return rankings_of(pipeline.with_ranking(ranking), list(grades))

    def by_noise(_: str, share: float) -> Rankings:
        chance = np.random.default_rng(0)
        noisy = {text: np.log1p(np.arange(len(own))) + chance.normal(0, share, len(own)) for text, own in base.items()}
        return {text: [own[at] for at in noisy[text].argsort()] for text, own in base.items()}

    for name in (*EXTREMES, "noise"):
        low, high = 0.0, 1.0
        for _ in range(8):
            found = (by_weight if name in EXTREMES else by_noise)(name, middle := (low + high) / 2)
            low, high = (middle, high) if ndcg(base, grades) - ndcg(found, grades) < DIFFERENCE else (low, middle)
        yield name, found


def equal_ranking(base: Rankings, grades: Grades, seed: int) -> Rankings:
    """Courses of one grade change places, so the order differs and every query's nDCG is just the same."""
    chance, shuffled = np.random.default_rng(seed), {}
    for text, own in base.items():
        courses, own_grades = np.array(own), np.array([grades[text].get(one, 0) for one in own])
        for grade in set(own_grades):
            courses[own_grades == grade] = chance.permutation(courses[own_grades == grade])
        shuffled[text] = courses.tolist()
    return shuffled


def run(base: Rankings, challenger: Rankings, grades: Grades, like: Reply, count: int, seed: int) -> tuple[Result, int]:
    """The result, and the searches that it took. `like` lends its shape to the replies."""
    answers, searches, now = {}, [], datetime.now(UTC)
    for text in grades:
        placed, pairs = draft(base[text], challenger[text])
        answers[text] = CachedReply(
            replace(like, hits=tuple(replace(like.hits[0], id=one) for one in placed)), None, "x", Draft(pairs)
        )

    def search(text: str) -> dict:
        shown = answers[text].for_learner(Request(text), f"{seed} {len(searches)}")
        ids = [hit.id for hit in shown.reply.hits]
        searches.append(SearchRecord.of_now(str(len(searches)), text, ids, total=len(ids), experiment=shown.contest))
        return {"query_id": searches[-1].id, "hits": [{"id": one} for one in ids]}

    events = [
        EventRecord(
            event_id="",
            action_name=one["action_name"],
            timestamp=now,
            received=now,
            query_id=one["query_id"],
            event_attributes=EventAttributes(EventObject(one["event_attributes"]["object"]["object_id"])),
        )
        for one in simulate(search, grades, count, seed=seed)
    ]
    result = judge("x", searches, events)
    acted_on = sorted(
        {int(one.query_id) for one in events if searches[int(one.query_id)].query_attributes.experiment.credits}
    )
    return result, count if result.verdict == "running" else acted_on[result.counted - 1] + 1


def split_test_searches(base: Rankings, other: Rankings, grades: Grades) -> list[float]:
    """What a split test needs for the same power if it is looked at only once: by clicks, and by searches with any."""
    looks = 1 / np.arange(1, 11)
    chances = [
        np.array(
            [
                [CLICK[grades[text].get(one, 0)] for one in own[:10]] + [0] * (10 - len(own))
                for text, own in side.items()
            ]
        )
        * looks
        for side in (base, other)
    ]
    clicks, clicked = [one.sum(axis=1) for one in chances], [1 - (1 - one).prod(axis=1).mean() for one in chances]
    variance = (chances[0] * (1 - chances[0])).sum(axis=1).mean() + clicks[0].var()
    return [
        4 * DEVIATES**2 * variance / (clicks[0].mean() - clicks[1].mean()) ** 2,
        4 * DEVIATES**2 * clicked[0] * (1 - clicked[0]) / (clicked[0] - clicked[1]) ** 2,
    ]


def measure_verdicts(home: Home, data: Path, runs: int, equal_runs: int) -> None:
    judged = read_judgements(data / "courses/queries.jsonl", data / "courses/qrels/test.tsv")
    grades = {judged.queries[key]: own for key, own in judged.grades.items()}
    searcher = LiveSearcher(home, load_settings(home)).current()
    base, like = rankings_of(searcher.pipeline, list(grades)), searcher.search(Request("python"))
    for name, other in worse_rankings(searcher.pipeline, base, grades):
        results = [run(base, other, grades, like, 3 * BUDGET, seed) for seed in range(runs)]
        taken = np.array([searches if result.verdict == "worse" else math.inf for result, searches in results])
        usually = np.sort(taken)[math.ceil(0.9 * runs) - 1]
        by_clicks, by_clicked = split_test_searches(base, other, grades)
        print(
            f"{name:<14}{ndcg(other, grades) - ndcg(base, grades):+.3f}: {np.mean(taken <= BUDGET):.0%} found in "
            f"{BUDGET:,}, half in {np.median(taken):,.0f}, nine in ten in {usually:,.0f}, "
            f"{sum(result.verdict not in ('worse', 'running') for result, _ in results)} wrong. "
            f"A split test needs {by_clicks:,.0f} by clicks and {by_clicked:,.0f} by clicked searches",
            flush=True,
        )
    equal = [run(base, equal_ranking(base, grades, seed), grades, like, BUDGET, seed)[0] for seed in range(equal_runs)]
    print(f"Equal rankings: {sum(one.verdict in ('better', 'worse') for one in equal)} false verdicts in {equal_runs}")


def measure_time(original: Path, texts: Sequence[str]) -> None:
    """Two servers answer each text in turn, with their caches off."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        skipped = shutil.ignore_patterns("events.*", "experiments.*")
        plain, home = (Home(shutil.copytree(original, Path(folder) / name, ignore=skipped)) for name in "ab")
        for one in (plain, home):
            one.settings_file.write_text(one.settings_file.read_text() + "\n[search]\ncache_hits = 0\n")
        earlier = Bundle.current(home)
        moocsearch.Search(home.path, warm=False).delete(earlier.columns.ids[0])
        indexed(home.path)
        with home.changing():
            bundle = Bundle.current(home)
            learned = with_fields(bundle.learned, factors={"bm25": 2.0})
            refreshed = revise(home, load_settings(home), bundle, learned, {}, serve=False)
            rebuilt = revise(home, load_settings(home), bundle, learned, {"query-encoder": None}, serve=False)
        changes = {
            "A weight": Change({"ranking.title_meaning": 0.5}),
            "A weight that retrieval uses": Change({"ranking.title_words": 1.0}),
            "A weight of expansion": Change({"ranking.graph_expansion": 0.6}),
            "A rule": Change(added=(Rule("boost", where=("level:Beginner",), by=1),)),
            "A refresh's bundle": Change(bundle=refreshed),
            "A bundle with another query encoder": Change(bundle=rebuilt),
            "A bundle of another index run": Change(bundle=earlier.manifest.version),
        }
        servers = [running.enter_context(served(one.path)) for one in (plain, home)]
        for name, change in changes.items():
            with changing_experiments(home) as experiments:
                experiments.clear()
            control.start(home, change)
            times = [[milliseconds(server.search, [text])[0] for server in servers] for text in 2 * list(texts)]
            without, within = np.median(times[len(texts) :], axis=0)
            print(f"{name:<38}{within:.1f} ms against {without:.1f} ms: {within / without:.2f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds courses/ and queries/")
    parser.add_argument("--home", type=Path, required=True, help="a home of those courses, which is not changed")
    parser.add_argument("--runs", type=int, default=30, help="for each worse ranking")
    parser.add_argument("--equal-runs", type=int, default=200)
    parser.add_argument("--only", choices=("verdicts", "time"))
    arguments = parser.parse_args()
    if arguments.only != "time":
        measure_verdicts(Home.locate(arguments.home), arguments.data, arguments.runs, arguments.equal_runs)
    if arguments.only != "verdicts":
        measure_time(arguments.home, learner_queries(arguments.data)[:200])


if __name__ == "__main__":
    main()
