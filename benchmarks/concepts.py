"""Concept expansion on a stand-in with simulated votes, beside other methods."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks.opened import opened
from concept_rl.episode import SEEDS, ExpansionPolicy, WarmStart, expand
from concept_rl.policy import ExpanRL, train
from concept_rl.task import Task, VectorGraph, make_task
from concept_rl.votes import Ballot, Tally
from search_core.vectors import centred

PLAYERS, VOTES, CARDS, NOISE = 300, 5, 6, 0.15
Scorer = Callable[[Task], np.ndarray]


@dataclass(frozen=True)
class Subject:
    concepts: np.ndarray
    candidates: np.ndarray
    helpful: np.ndarray
    voted: np.ndarray


def subjects_of(articles: list[dict], graph: VectorGraph, chance: np.random.Generator) -> Iterator[Subject]:
    members = defaultdict(set)
    for number, article in enumerate(articles):
        for path in (category.split(".") for category in article["categories"]):
            members[".".join(path[: 2 if path[0] == "Science" else 1])].add(number)
    for own in (sorted(own) for own in members.values() if len(own) >= 40):
        concepts = chance.choice(own, max(10, len(own) // 5), replace=False)
        candidates = np.setdiff1d(graph.around(concepts)[0], concepts)
        yield Subject(concepts, candidates, np.isin(candidates, own), chance.random(len(candidates)) < 0.5)


def ballots_of(subjects: list[Subject], careless: float, chance: np.random.Generator) -> list[Ballot]:
    """Simulated. A careful player errs on any card at the rate NOISE, and a careless one half the time."""
    ballots = []
    for number, subject in enumerate(subjects):
        for _ in range(VOTES):
            shuffled = chance.permutation(np.flatnonzero(subject.voted))
            for cards in np.array_split(shuffled, -(-len(shuffled) // CARDS)):
                player = chance.integers(PLAYERS)
                wrong = chance.random(len(cards) + 3) < (0.5 if player < careless * PLAYERS else NOISE)
                keys = [(number, one) for one in subject.candidates[cards].tolist()]
                flags = dict(zip(keys, (subject.helpful[cards] == wrong[3:]).tolist(), strict=True))
                ballots.append(Ballot(str(player), flags, 3 - wrong[:3].sum(), wrong[:3].sum()))
    return ballots


def tasks_of(graph: VectorGraph, subjects: list[Subject], ballots: list[Ballot]) -> list[Task]:
    votes = defaultdict(dict)
    for (number, candidate), reward in Tally(ballots).rewards().items():
        votes[number][candidate] = reward
    return [make_task(graph, one.concepts, one.candidates, votes[number]) for number, one in enumerate(subjects)]


class RandomSeeds(ExpanRL):
    def seeds(self, task: Task, grown: np.ndarray, eligible: np.ndarray) -> np.ndarray:
        return eligible[torch.randperm(len(eligible))[:SEEDS].numpy()]


class SimilarSeeds(ExpanRL):
    seeds = WarmStart.seeds


class KMeansSeeds(ExpanRL):
    def seeds(self, task: Task, grown: np.ndarray, eligible: np.ndarray) -> np.ndarray:
        means = KMeans(min(SEEDS, len(eligible)), init="random", n_init=1, max_iter=5, random_state=0)
        return eligible[np.unique(means.fit_transform(task.vectors[eligible]).argmin(axis=0))]


def baselines(graph: VectorGraph) -> dict[str, Scorer]:
    size = len(graph.vectors)
    links = sparse.csr_array((np.ones(len(graph.neighbours)), graph.neighbours, graph.starts), shape=(size, size))
    walk, both = (sparse.diags_array(1 / np.maximum(links.sum(axis=1), 1)) @ links).T, (links + links.T).sign()

    def page_rank(task: Task) -> np.ndarray:
        ranks = start = np.isin(np.arange(size), task.members[: task.own]) / task.own
        for _ in range(30):
            ranks = 0.15 * start + 0.85 * walk @ ranks
        return ranks[task.candidates]

    def seisa(task: Task) -> np.ndarray:
        """Relevance to the seeds and coherence with the expansion, by the Jaccard similarity of neighbours."""
        own = both[task.members]
        shared, degrees = (own @ own.T).toarray(), own.sum(axis=1)
        likeness = (shared / np.maximum(degrees[:, None] + degrees - shared, 1) - np.eye(len(degrees)))[task.own :]
        scores = relevance = likeness[:, : task.own].mean(axis=1)
        for _ in range(5):
            scores = (relevance + likeness[:, task.own + np.argsort(-scores)[: task.own]].mean(axis=1)) / 2
        return scores

    def pu_learning(task: Task) -> np.ndarray:
        """The course's concepts and the well-voted candidates are positive, and the rest unlabelled."""
        positive = np.concatenate([np.ones(task.own), task.rewards > 0])
        return (
            LogisticRegression(class_weight="balanced")
            .fit(task.vectors, positive)
            .decision_function(task.vectors[task.own :])
        )

    return {
        "PageRank": page_rank,
        "SEISA": seisa,
        "Embedding similarity": lambda task: task.vectors[task.own :] @ task.vectors[: task.own].mean(axis=0),
        "PU learning": pu_learning,
    }


def scorer(policy: ExpansionPolicy, rounds: int | None = None) -> Scorer:
    return lambda task: expand(task, policy, rounds).clip(-1e9)


def measure(score: Scorer, subjects: list[Subject], tasks: list[Task]) -> np.ndarray:
    """On the candidates without votes: MAP, and the share of all unhelpful ones that are in the top 10, 20 and 50."""
    rows = []
    for subject, task in zip(subjects, tasks, strict=True):
        scores, helpful = score(task)[~subject.voted], subject.helpful[~subject.voted]
        flags = ~helpful[np.argsort(-scores, kind="stable")]
        rows.append(
            [average_precision_score(helpful, scores), *(flags[:top].sum() / flags.sum() for top in (10, 20, 50))]
        )
    return np.mean(rows, axis=0)


def one_seed(articles: list[dict], graph: VectorGraph, seed: int) -> Iterator[tuple[str, np.ndarray]]:
    chance = np.random.default_rng(seed)
    subjects = list(subjects_of(articles, graph, chance))
    tasks, bare = tasks_of(graph, subjects, ballots_of(subjects, 0, chance)), tasks_of(graph, subjects, [])
    for name, score in (baselines(graph) | {"Warm start": scorer(WarmStart())}).items():
        yield name, measure(score, subjects, tasks)
    for name, kind in {
        "ExpanRL": ExpanRL,
        "Random seeds": RandomSeeds,
        "Similarity seeds": SimilarSeeds,
        "k-means seeds": KMeansSeeds,
    }.items():
        policy = train(tasks, seed, kind=kind)
        yield name, measure(scorer(policy), subjects, tasks)
        yield f"{name}, two rounds", measure(scorer(policy, 2), subjects, tasks)
    noisy = tasks_of(graph, subjects, ballots_of(subjects, 0.3, chance))
    yield "ExpanRL, 30% careless", measure(scorer(train(noisy, seed)), subjects, noisy)
    halves = [measure(scorer(train(tasks[1 - half :: 2], seed)), subjects[half::2], bare[half::2]) for half in (0, 1)]
    yield "ExpanRL, subjects without votes", np.mean(halves, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds kb/wikipedia_schools.jsonl")
    parser.add_argument("--home", type=Path, required=True, help="an indexed home, for its embedder")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    articles = list(map(json.loads, (arguments.data / "kb/wikipedia_schools.jsonl").read_text().splitlines()))
    bundle, texts = opened(arguments.home)
    vectors = texts.of([f"{one['label']}: {one['lead'][:800]}" for one in articles], as_queries=False, shared=True)
    numbers = {one["id"]: number for number, one in enumerate(articles)}
    edges = [(numbers[one["id"]], numbers[link]) for one in articles for link in one["links"] if link in numbers]
    graph = VectorGraph.of(centred(vectors, bundle.knowledge.centre), np.array(edges).T)
    torch.set_num_threads(1)
    results = defaultdict(list)
    for seed in range(arguments.seeds):
        for name, figures in one_seed(articles, graph, seed):
            results[name].append(figures)
    print(f"{'':<34}{'MAP':>7}{'Cr@10':>7}{'Cr@20':>7}{'Cr@50':>7}  MAP by seed")
    for name, rows in results.items():
        print(f"{name:<34}" + "".join(f"{mean:7.3f}" for mean in np.mean(rows, axis=0)), np.round(rows, 3)[:, 0])


if __name__ == "__main__":
    main()
