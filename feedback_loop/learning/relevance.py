"""Trains an adapter for the cross-encoder, on what the rest of the ranking gets wrong."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from course_ranking.pipeline import Pipeline
from feedback_loop.learning.examples import TOP_GRADE, Example
from feedback_loop.learning.losses import descend, preference_loss
from feedback_loop.learning.recipes import Recipe
from indexer.progress import Progress
from rerank_server.relevance import short_pairs
from search_core.course import course_text
from search_core.inference.card import ModelCard
from search_core.inference.trainee import Trainee

#: The log odds of a preference that a lead of 1 in the joint score is worth.
_SHARPNESS = 0.6
#: Of the loss on each grade alone, beside that on their order. It keeps the scores meaningful to other programs.
_POINTWISE = 0.17


def train_relevance(
    examples: Sequence[Example],
    pipeline: Pipeline,
    card: ModelCard,
    start: Path | None,
    recipe: Recipe,
    device: str,
    progress: Progress,
) -> Trainee:
    model, courses = Trainee(card, device, recipe.rank, start), pipeline.bundle.courses

    def loss(example: Example) -> torch.Tensor:
        texts = [course_text(courses[row]) for row in example.rows.tolist()]
        pairs = short_pairs(model.batcher, example.results.rewrite.text, texts, pipeline.ranking.rerank_tokens)
        encodings = model.batcher.encode(*pairs)
        scores = model.forward(model.batcher.feed(encodings, max(map(len, encodings))))[:, 0]
        grades, sureness = scores.new_tensor(example.grades / TOP_GRADE), scores.new_tensor(example.sureness**2)
        fused = scores.new_tensor(example.scores_by(pipeline.scorer))
        alone = binary_cross_entropy_with_logits(scores, grades, sureness)
        return preference_loss(_SHARPNESS * (fused + scores), example) + _POINTWISE * alone

    read = [one for one in examples if pipeline.is_reranked(one.results.rewrite)]
    steps = [read[at] for at in recipe.order(len(read))]
    batches = progress.over("Training the relevance model", steps)
    descend(list(model.adapter.matrices.values()), loss, batches, len(steps), recipe.rate)
    return model
