"""Trains an adapter that moves a query's vector toward the courses preferred for it. Course vectors do not change."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from torch.nn.functional import normalize

from course_ranking.pipeline import Pipeline
from course_ranking.signals import OPENING_SHARE, all_features
from feedback_loop.learning.examples import Example
from feedback_loop.learning.losses import descend, preference_loss
from feedback_loop.learning.recipes import Recipe
from indexer.progress import Progress
from search_core.bundle import Bundle
from search_core.inference.embedder import QUERY_TOKENS, Embedder
from search_core.inference.trainee import Trainee
from search_core.vectors import Floats, unit

_BATCH = 16
#: Batches are cut from so many examples at a time in order of length, which spares most padding.
_SORTED = 20 * _BATCH
#: Against the cost of moving a similarity to courses. The vector is compared with keywords, entities and topics too.
_VECTOR_ANCHOR = 5
#: More would not change what the catalogue's vectors look like as a whole.
_SAMPLED_COURSES = 4000


def train_query_encoder(
    examples: Sequence[Example],
    pipeline: Pipeline,
    embedder: Embedder,
    start: Path | None,
    recipe: Recipe,
    device: str,
    progress: Progress,
) -> Trainee:
    """The pipeline ranked the examples with `embedder`. Each has one clause."""
    bundle = pipeline.bundle
    model = Trainee(replace(bundle.manifest.embedder, kind="query-encoder"), device, recipe.rank, start)
    texts = [pipeline.view.vocabulary.with_capitals(one.results.rewrite.text) for one in examples]
    served = unit(np.array([embedder.query(text) for text in texts]))
    encodings = model.batcher.encode([model.card.query_prompt + text for text in texts], QUERY_TOKENS)
    anchors = torch.as_tensor(unit(Embedder(model).queries(texts)), device=device)
    rows = np.arange(0, len(bundle.courses), 1 + len(bundle.courses) // _SAMPLED_COURSES)
    courses = anchors.new_tensor(unit(bundle.vectors.openings(rows))) / bundle.manifest.calibration.cosine_spread
    weights = {feature.name: pipeline.scorer.weight(feature) for feature in all_features()}
    sharpness = anchors.new_zeros((), requires_grad=True)

    def loss(batch: list[int]) -> torch.Tensor:
        own = [encodings[at] for at in batch]
        vectors = normalize(model.forward(model.batcher.feed(own, max(map(len, own)))))
        drift = vectors - anchors[batch]
        total = recipe.anchor * ((drift @ courses.T).square().mean(dim=1).sum() + _VECTOR_ANCHOR * drift.square().sum())
        for at, vector in zip(batch, vectors, strict=True):
            example, before = examples[at], served[at]
            change = vector.new_tensor(_gradients(example, before, weights, bundle)) @ (
                vector - vector.new_tensor(before)
            )
            scores = vector.new_tensor(example.scores_by(pipeline.scorer)) + change
            total = total + preference_loss(sharpness.exp() * scores, example)
        return total / len(batch)

    batches = _batches(recipe.order(len(texts)), list(map(len, encodings)))
    trained = [*model.adapter.matrices.values(), sharpness]
    descend(trained, loss, progress.over("Training the query encoder", batches), len(batches), recipe.rate)
    return model


def _gradients(example: Example, query: Floats, weights: dict[str, float], bundle: Bundle) -> Floats:
    """How the score of each judged course changes with the query's vector, at the weights of a short English query."""
    vectors, rows = bundle.vectors, example.rows
    own = (vectors.passages[vectors.starts[row] : vectors.starts[row + 1]] for row in rows.tolist())
    closest = np.array([passages[(unit(passages) @ query).argmax()] for passages in own])
    text = OPENING_SHARE * unit(vectors.openings(rows)) + (1 - OPENING_SHARE) * unit(closest)
    both = weights["passage_similarity"] * text + weights["title_similarity"] * unit(vectors.titles[rows])
    return np.asarray(both / bundle.manifest.calibration.cosine_spread, np.float32)


def _batches(order: list[int], lengths: list[int]) -> list[list[int]]:
    chance, batches = np.random.default_rng(0), []
    for start in range(0, len(order), _SORTED):
        part = sorted(order[start : start + _SORTED], key=lengths.__getitem__)
        batches += [part[at : at + _BATCH] for at in chance.permutation(range(0, len(part), _BATCH)).tolist()]
    return batches
