"""The Siamese matcher: one shared layer over keyword vectors, trained without labels and kept only if it wins."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from scipy.stats import binomtest
from torch.nn import functional

from indexer.progress import Progress
from search_core.manifest import MatcherCheck
from search_core.ragged import Rows, starts_of
from search_core.vectors import Floats, unit

#: One linear layer that starts as the identity needs few steps. The rest of a batch are each pair's negatives.
_STEPS = 200
_BATCH = 256
#: Of the contrastive loss. It is low, so that the nearest negatives count most.
_TEMPERATURE = 0.1
#: Two dropouts of one vector make a positive pair, as in SimCSE, whose rate this is.
_DROPOUT = 0.1
#: Keywords of topics closer than this are never each other's negatives.
_DISTANT = 0.2
#: Bounds the time of the check. So many trials already show a small gain.
_CHECK_PAIRS = 5000
#: With fewer, the held-out tenth could hardly show a significant gain.
_MIN_COURSES = 100
#: The decay is strong, and pulls the layer back to the identity, which is already a fair matcher.
_LEARNING_RATE, _WEIGHT_DECAY = 2e-3, 2.0


def train_matcher(
    vectors: Floats, keyphrases: Sequence[list[int]], topics: Rows, centroids: Floats, device: str, progress: Progress
) -> tuple[Floats, MatcherCheck | None]:
    """The layer to serve, and its check on a tenth of the courses, which training never sees."""
    identity = np.eye(vectors.shape[1], dtype=np.float32)
    rows = np.array([row for row, own in enumerate(keyphrases) if len(own) > 1 and topics[row] >= 0])
    if len(rows) < _MIN_COURSES:
        return identity, None
    pairs = _PairSampler(keyphrases, topics)
    rows = pairs.rng.permutation(rows)
    held_out, training = rows[: len(rows) // 10], rows[len(rows) // 10 :]
    with torch.device(device):
        layer = _train(vectors, pairs, training, torch.as_tensor(centroids @ centroids.T < _DISTANT), progress)

    # One trial for each held-out course: is its keyphrase nearer to another of its own than to another course's?
    held_out = held_out[:_CHECK_PAIRS]
    anchors, positives = pairs.in_course(held_out)
    negatives = pairs.in_course(np.roll(held_out, 1))[0]

    def right(mapped: Floats) -> np.ndarray:
        return (mapped[anchors] * (mapped[positives] - mapped[negatives])).sum(axis=1) > 0

    before, after = right(vectors), right(unit(vectors @ layer))
    wins, losses = int((after & ~before).sum()), int((before & ~after).sum())
    kept = wins > losses and binomtest(wins, wins + losses, alternative="greater").pvalue < 0.05
    return layer if kept else identity, MatcherCheck(float(before.mean()), float(after.mean()), bool(kept))


class _PairSampler:
    def __init__(self, keyphrases: Sequence[list[int]], topics: Rows) -> None:
        self.rng = np.random.default_rng(0)
        self.topics = topics
        self._flat = np.fromiter(chain.from_iterable(keyphrases), np.int64)
        self._starts = starts_of(map(len, keyphrases))

    def in_course(self, rows: Rows) -> tuple[Rows, Rows]:
        starts, lengths = self._starts[rows], np.diff(self._starts)[rows]
        first = self.rng.integers(lengths)
        return self._flat[starts + first], self._flat[starts + (first + self.rng.integers(1, lengths)) % lengths]


def _train(vectors: Floats, pairs: _PairSampler, rows: Rows, distant: torch.Tensor, progress: Progress) -> Floats:
    torch.manual_seed(0)
    features, identity = torch.as_tensor(vectors), torch.eye(vectors.shape[1])
    change = torch.zeros_like(identity, requires_grad=True)
    optimizer = torch.optim.AdamW([change], lr=_LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    rows = rows[pairs.topics[rows].argsort(kind="stable")]
    for _ in progress.over("Training the keyword matcher", range(_STEPS)):
        at = pairs.rng.integers(len(rows), size=_BATCH)
        anchors, positives = pairs.in_course(rows[at])
        # Half the positives share a course. A quarter share a topic, and a quarter are the anchor under other dropout.
        quarter, adjacent = _BATCH // 4, rows[np.maximum(at - 1, 0)]
        same_topic = (pairs.topics[adjacent] == pairs.topics[rows[at]]) & (np.arange(_BATCH) < quarter)
        positives = np.where(same_topic, pairs.in_course(adjacent)[0], positives)
        positives[-quarter:] = anchors[-quarter:]
        left, right = (
            functional.normalize(functional.dropout(features[side], _DROPOUT) @ (identity + change))
            for side in (anchors, positives)
        )
        topics = torch.as_tensor(pairs.topics[rows[at]])
        allowed = distant[topics][:, topics] | torch.eye(_BATCH, dtype=torch.bool)
        logits = (left @ right.T / _TEMPERATURE).masked_fill(~allowed, -torch.inf)
        optimizer.zero_grad()
        functional.cross_entropy(logits, torch.arange(_BATCH)).backward()
        optimizer.step()
    return (identity + change).numpy(force=True)
