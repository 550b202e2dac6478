"""Link prediction on edges hidden from training and from message passing, beside simpler predictors."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from benchmarks.opened import opened
from benchmarks.seq2seq import seq2seq_scores
from expansion_graph.graph import adamic_adar, adjacency, keyword_edges
from expansion_graph.sage import train
from indexer.keywords import keyphrase_matrix
from search_core.analysis import name_key
from search_core.ragged import Rows
from search_core.vectors import centred

HARD_AMONG = 30
RECALL_KEYWORDS = 200
Scorer = Callable[[Rows], np.ndarray]


def accuracy(score: Scorer, positives: Rows, negatives: Rows) -> str:
    """The threshold is the best on the first third of the pairs, and the figures come from the rest."""
    scores = np.stack([score(positives), score(negatives)])
    truth = np.stack([np.ones(scores.shape[1]), np.zeros(scores.shape[1])])
    cut = scores.shape[1] // 3
    false, true, thresholds = roc_curve(truth[:, :cut].ravel(), scores[:, :cut].ravel())
    scores, truth = scores[:, cut:].ravel(), truth[:, cut:].ravel()
    right = (scores >= thresholds[np.argmax(true - false)]) == truth
    return f"{right.mean():.2%} (AUC {roc_auc_score(truth, scores):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True, help="an indexed home")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    bundle, texts = opened(arguments.home)
    keywords, chance = bundle.keywords, np.random.default_rng(arguments.seed)
    chosen = [[keywords.numbers[name_key(text)] for text in course.keyphrases] for course in bundle.courses]
    courses = keyphrase_matrix(chosen, len(keywords.texts))
    nodes, edges = np.unique(keyword_edges(courses), return_inverse=True)
    names, size = [keywords.texts[node] for node in nodes], len(nodes)
    # The matcher's vectors have learnt from co-occurrence, so the plain ones are used, as in indexing.
    vectors = centred(texts.of(names, as_queries=True), bundle.knowledge.centre)
    hidden, shown = np.split(chance.permutation(edges, axis=1), [edges.shape[1] * 15 // 100], axis=1)
    graph, count = adjacency(shown, size), hidden.shape[1]
    print(f"{size:,} keywords, {shown.shape[1]:,} edges shown and {count:,} hidden")

    joined = adjacency(edges, size).toarray().astype(bool) | np.eye(size, dtype=bool)
    pairs = chance.integers(size, size=(2, 2 * count))
    random = pairs[:, ~joined[*pairs]][:, :count]
    # A hard negative is near in meaning to one end of a hidden edge, and yet shares no course with it.
    cosines = vectors @ vectors.T
    apart = np.where((courses[:, nodes].T @ courses[:, nodes]).toarray()[hidden[0]] > 0, -1, cosines[hidden[0]])
    nearest = np.argpartition(-apart, HARD_AMONG)[:, :HARD_AMONG]
    hard = np.stack([hidden[0], nearest[np.arange(count), chance.integers(HARD_AMONG, size=count)]])

    started = time.perf_counter()
    model = train(vectors, shown)
    print(f"GraphSAGE trained in {time.perf_counter() - started:.0f} s")
    started = time.perf_counter()
    written = seq2seq_scores(names, vectors, graph)
    print(f"The LSTM trained in {time.perf_counter() - started:.0f} s")
    scorers: dict[str, Scorer] = {
        "GraphSAGE": lambda pairs: model.probabilities(vectors, shown, pairs),
        "cosine": lambda pairs: cosines[*pairs],
        "Adamic-Adar": lambda pairs: adamic_adar(graph, pairs),
        "LSTM": lambda pairs: np.maximum(written[*pairs], written[*pairs[::-1]]),
    }
    sources = chance.choice(np.unique(hidden), RECALL_KEYWORDS, replace=False)
    wanted, known = adjacency(hidden, size)[sources].toarray(), graph[sources].toarray() + np.eye(size)[sources]
    every = np.stack([sources.repeat(size), np.tile(np.arange(size), len(sources))])
    for name, score in scorers.items():
        scores = written[sources] if name == "LSTM" else score(every).reshape(len(sources), size)
        found = np.take_along_axis(wanted, np.argsort(-np.where(known, -np.inf, scores))[:, :10], axis=1)
        print(
            f"{name:<12} random negatives {accuracy(score, hidden, random)}, hard {accuracy(score, hidden, hard)}, "
            f"hidden neighbours in the top 10: {np.mean(found.sum(axis=1) / wanted.sum(axis=1)):.1%}"
        )


if __name__ == "__main__":
    main()
