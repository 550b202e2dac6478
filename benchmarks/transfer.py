"""What one refresh does for queries that nobody typed, after simulated learners have typed others."""

import argparse
from pathlib import Path

from scipy.stats import ttest_rel

import moocsearch
from benchmarks.learners import simulate
from benchmarks.learning import home_after, pipeline_of
from feedback_loop.evaluation import ndcg_of_each
from feedback_loop.judgements import read_judgements
from feedback_loop.learning.examples import TOP_GRADE
from indexer.progress import Progress
from search_core.events import query_key
from search_core.home import Home


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True, help="an indexed home, which is not changed")
    parser.add_argument("--typed", type=Path, nargs=2, required=True, help="the learners' queries, and their grades")
    parser.add_argument("--others", type=Path, nargs=2, required=True, help="the queries to measure, and theirs")
    parser.add_argument("--searches", type=int, default=40_000)
    arguments = parser.parse_args()
    typed, others = read_judgements(*arguments.typed), read_judgements(*arguments.others)
    measured = set(map(query_key, others.queries.values()))
    top = max(grade for own in typed.grades.values() for grade in own.values())
    grades = {
        text: {course: round(TOP_GRADE * grade / top) for course, grade in typed.grades[key].items()}
        for key, text in typed.queries.items()
        if query_key(text) not in measured
    }
    before = ndcg_of_each(pipeline_of(Home.locate(arguments.home)), others, Progress())
    with home_after(arguments.home, lambda search: simulate(search, grades, arguments.searches), 10) as home:
        report = moocsearch.refresh(home.path)
        after = ndcg_of_each(pipeline_of(home), others, Progress())
    print(f"{len(grades):,} queries, {report.events:,} events: {report.outcome} in {report.seconds:.0f} s")
    print("".join(f"    {one.name}, won {one.won}: {one.detail}\n" for one in report.trials), end="")
    print(
        f"Other queries: nDCG@10 {before.mean():.3f} to {after.mean():.3f}, p = {ttest_rel(after, before).pvalue:.2g}"
    )


if __name__ == "__main__":
    main()
