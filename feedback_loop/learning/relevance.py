"""Fine-tunes the cross-encoder on what the rest of the ranking gets wrong."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from course_ranking.pipeline import Pipeline
from feedback_loop.learning.examples import Example
from feedback_loop.learning.losses import preference_loss
from indexer.progress import Progress
from rerank_server import relevance
from rerank_server.relevance import RelevanceModel, short_pairs
from search_core.bundle import Bundle, model_folder
from search_core.course import course_text
from search_core.inference.card import TUNED_FILE, read_card
from search_core.inference.export import export
from search_core.inference.network import Network
from search_core.inference.original import Original
from search_core.settings import Ranking

#: Bounds the time that fine-tuning takes on a CPU, however large the log is.
_MAX_STEPS = 600
#: More passes over a small log would learn it by heart.
_EPOCHS = 4
#: Holds the scores near the pretrained model's, whose knowledge a few queries must not wash out.
_ANCHOR = 0.3


def learn_relevance(
    examples: Sequence[Example], pipeline: Pipeline, device: str, folder: Path, progress: Progress
) -> RelevanceModel:
    """The tuned model as exported to `folder`, since the export is what would serve."""
    card, ranking = read_card(model_folder(pipeline.bundle.folder, "cross-encoder")), pipeline.ranking
    weights_file = folder.with_name(TUNED_FILE)
    progress.say("Loading the original relevance model")
    model = Original(card.name, card.kind, device, revision=card.revision)
    tune(model, examples, pipeline.bundle, ranking, weights_file, progress)
    progress.say("Exporting the relevance model")
    export(card.name, card.kind, card.precision.partition("+")[0], folder, weights_file, card.revision)
    network = Network.load(folder, usual=(ranking.rerank_pairs, ranking.rerank_tokens))
    return RelevanceModel(network, relevance.spread(network))


def tune(
    model: Original,
    examples: Sequence[Example],
    bundle: Bundle,
    ranking: Ranking,
    weights_file: Path,
    progress: Progress,
) -> None:
    """Trains `model` in place, and writes the weights that changed."""
    torch.manual_seed(0)
    spread, chance = bundle.manifest.calibration.rerank_spread, np.random.default_rng(0)
    steps = chance.permutation(np.arange(len(examples)).repeat(_EPOCHS))[:_MAX_STEPS].tolist()
    feeds, anchors = {}, {}
    for at in progress.over("Scoring with the original relevance model", sorted(set(steps))):
        texts = [course_text(bundle.courses[row]) for row in examples[at].rows.tolist()]
        query = examples[at].results.rewrite.text
        encodings = model.batcher.encode(*short_pairs(model.batcher, query, texts, ranking.rerank_tokens))
        feeds[at] = model.batcher.feed(encodings, max(map(len, encodings)))
        anchors[at] = model.infer(feeds[at])[:, 0] / spread

    optimizer = torch.optim.AdamW(model.upper_weights().values(), lr=5e-5)
    for at in progress.over("Training the relevance model", steps):
        example, scores = examples[at], model.forward(feeds[at])[:, 0] / spread
        fused = scores.new_tensor(example.results.matches.scores[example.judged])
        drift = (scores - scores.new_tensor(anchors[at])).square().mean()
        optimizer.zero_grad()
        (preference_loss(fused + ranking.rerank * scores, example) + _ANCHOR * ranking.rerank * drift).backward()
        optimizer.step()
    model.save_upper_weights(weights_file)
