"""Learning paths: the classifier, the prerequisite score, the order of textbook paths, and the planner's speed."""

import argparse
import csv
import json
import random
import time
from collections.abc import Iterable
from pathlib import Path

import highspy
import numpy as np
from sklearn.metrics import roc_auc_score

import moocsearch
from benchmarks.served import learner_queries, milliseconds, served, summary
from learning_paths.planner import Planner
from learning_paths.pool import Learner, teachers_for
from learning_paths.prerequisites import explained_share, prerequisite_scores
from learning_paths.solver import MAX_STEPS
from learning_paths.syllabus import Syllabus
from learning_paths.training import read_book, train
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.vectors import cosines
from search_core.view import CatalogueView

Document = tuple[str, str, str]


def opened(documents: Iterable[Document], folder: Path) -> tuple[Bundle, Planner]:
    """Only ids, titles and texts are indexed, in a shuffled order."""
    rows = [dict(zip(("id", "title", "description"), one, strict=True)) for one in documents]
    random.Random(0).shuffle(rows)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "source.jsonl").write_text("\n".join(map(json.dumps, rows)))
    moocsearch.index(folder / "source.jsonl", home=folder)
    bundle = Bundle.current(Home(folder))
    return bundle, Planner(
        bundle,
        Syllabus.read(bundle.folder),
        np.zeros(len(rows), np.float32),
        CatalogueView(bundle, np.ones(len(rows), np.bool_), ()),
    )


def lines(path: Path) -> list[dict]:
    return list(map(json.loads, path.read_text().splitlines()))


def classifier(books: list[Path]) -> None:
    read = list(map(read_book, books))
    each = [
        [
            roc_auc_score(book.explained, odds)
            for odds in train([one for one in read if one is not book]).log_odds(book.corpus, book.mentions)
        ]
        for book in read
    ]
    alone, among = np.transpose(each)
    print(f"Explained or assumed: AUC {among.mean():.3f} (worst {among.min():.3f}; alone {alone.mean():.3f})")


def prerequisites(name: str, documents: list[Document], edges: list[tuple[str, str]], folder: Path) -> None:
    bundle, planner = opened(documents, folder)
    syllabus, every, vectors = planner.syllabus, np.arange(len(bundle.courses)), bundle.vectors

    def ours(then: int) -> np.ndarray:
        nearest, scores = vectors.by_likeness(then, np.delete(every, then)), np.zeros(len(every))
        scores[nearest] = prerequisite_scores(syllabus, nearest, then)
        return scores

    systems = {
        "moocsearch": ours,
        "cosine": lambda then: cosines(vectors.openings(every)[then], vectors.openings(every)),
        "the paper's score": lambda then: explained_share(syllabus, every, then),
        "the same, P = 1": lambda then: explained_share(syllabus, every, then, syllabus.counts),
        "the same, n = P = 1": lambda then: explained_share(syllabus, every, then, np.ones(len(syllabus.counts))),
    }
    row_of = bundle.columns.row_of
    pairs = [[row_of.get(" ".join(one.split())) for one in edge] for edge in edges]
    then, first = np.array([pair for pair in pairs if None not in pair]).T
    others = np.random.default_rng(0).integers(len(every), size=(2, 10 * len(then)))
    others = others[:, others[0] != others[1]]
    for system, score in systems.items():
        scores = np.array(list(map(score, every.tolist())))
        true, chance = scores[then, first], scores[*others]
        auc = roc_auc_score([1] * len(true) + [0] * len(chance), [*true, *chance])
        right = (1 + np.sign(true - scores[first, then]).mean()) / 2
        print(f"{name}, {len(true)} edges, {system}: AUC {auc:.3f}, right direction {right:.1%}")


def order(books: list[Path], folder: Path) -> None:
    every, lengths = [], []
    for book in books:
        places = {one["module"]: one["order"] for one in lines(book)}
        _, planner = opened(((one["module"], one["title"], one["text"]) for one in lines(book)), folder / book.stem)
        paths = [planner.path(planner.plan(row, np.ones(len(places), np.bool_))).steps for row in range(len(places))]
        before = [places[step.id] < places[steps[-1].id] for steps in paths for step in steps[:-1]]
        print(f"  {book.stem}: {np.mean(before):.1%} of {len(before)} steps")
        every, lengths = every + before, lengths + list(map(len, paths))
    print(
        f"Steps before their target: {np.mean(every):.1%}. "
        f"{np.mean(np.array(lengths) > 1):.0%} of paths have a step, {np.mean(lengths) - 1:.1f} on average"
    )


def unpruned(needs: dict[int, list[list[int]]], target: int, seconds: float) -> int | None:
    """The paper's program: a variable for each document at each position. Gives the length, if it ends in time."""
    highs, size = highspy.Highs(), len(needs)
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("time_limit", seconds)
    columns = np.arange(size * MAX_STEPS, dtype=np.int32).reshape(size, MAX_STEPS)
    highs.addVars(columns.size, (columns.ravel() == columns[target, -1]).astype(float), np.ones(columns.size))
    highs.changeColsCost(columns.size, columns.ravel(), np.ones(columns.size))
    highs.changeColsIntegrality(columns.size, columns.ravel(), np.ones(columns.size, np.uint8))
    for position in range(MAX_STEPS):
        highs.addRow(0, 1, size, columns[:, position].copy(), np.ones(size))
        for document, own in needs.items():
            for teachers in own:
                row = np.append(columns[document, position], columns[teachers, :position])
                highs.addRow(0, highspy.kHighsInf, len(row), row, np.append(-1.0, np.ones(len(row) - 1)))
    highs.run()
    return round(highs.getObjectiveValue()) if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal else None


def against_unpruned(documents: list[Document], folder: Path) -> None:
    """Both get the same needs and teachers. The paper's program can leave no need unmet, so such paths are left out."""
    bundle, planner = opened(documents, folder)
    syllabus, allowed = planner.syllabus, np.ones(len(documents), np.bool_)
    learner, prior = Learner(0, lambda _: False, allowed), np.zeros(len(documents), np.float32)
    needs = {
        row: [teachers_for(syllabus, bundle, row, need, learner, prior)[0].tolist() for need in syllabus.needs(row)]
        for row in range(len(documents))
    }
    times, lengths = [], []
    for target in np.random.default_rng(0).permutation(len(documents)).tolist():
        started = time.perf_counter()
        path = planner.path(planner.plan(target, allowed))
        middle = time.perf_counter()
        if len(path.steps) > 2 and not path.unexplained and len(times) < 10:
            lengths.append((len(path.steps), unpruned(needs, target, 60)))
            times.append((middle - started, time.perf_counter() - middle))
    ours, theirs = np.median(times, axis=0) * 1000
    print(
        f"{len(documents):,} documents: {ours:.1f} ms against {theirs:.0f} ms, {theirs / ours:.0f} x. Lengths {lengths}"
    )


def over_http(home: Path, texts: list[str]) -> None:
    bundle = Bundle.current(Home.locate(home))
    rows = np.arange(len(bundle.courses))
    needy = rows[Syllabus.read(bundle.folder).need_count(rows) > 0]
    targets = [bundle.columns.ids[row] for row in np.random.default_rng(0).choice(needy, 200, replace=False)]
    with served(home) as server:
        print(f"Search: {summary(milliseconds(server.search, texts[:200]))}")
        times = milliseconds(lambda one: server.get("/api/path", target=one), targets)
        print(f"Path to one of the {len(needy):,} courses with needs: {summary(times)}")
        times = milliseconds(lambda one: server.get("/api/path", goal=one), texts[200:400])
        print(f"Path to a typed goal: {summary(times)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds textbooks/, prerequisites/ and queries/")
    parser.add_argument("--home", type=Path, required=True, help="an indexed home, whose cache gets the other homes")
    arguments = parser.parse_args()
    data, folder = arguments.data, arguments.home / "cache/paths"
    books = sorted((data / "textbooks").glob("*.jsonl"))
    classifier(books)

    university = data / "prerequisites/university_course"
    with (university / "cs_courses.csv").open() as courses, (university / "cs_edges.csv").open() as edges:
        described = [(key, text.partition(". ")[0][:200], text.partition(". ")[2]) for key, text in csv.reader(courses)]
        prerequisites("University", described, list(csv.reader(edges)), folder / "university")
    concepts = lines(data / "prerequisites/metacademy/concepts.jsonl")
    summaries = [(one["id"], one["title"], one["summary"]) for one in concepts]
    edges = [(one["id"], first["id"]) for one in concepts for first in one["prerequisites"]]
    prerequisites("Metacademy", summaries, edges, folder / "metacademy")
    order(books, folder)

    sections = [(f"{book.stem}/{one['module']}", one["title"], one["text"]) for book in books for one in lines(book)]
    against_unpruned((sections + summaries)[:1000], folder / "thousand")
    over_http(arguments.home, learner_queries(data))


if __name__ == "__main__":
    main()
