"""What feedback teaches expansion: which keywords to link or cut, and a second layer for the semantic matcher."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import normalize

from course_ranking.pipeline import Pipeline
from feedback_loop.learning.examples import Example
from feedback_loop.learning.losses import preference_loss
from indexer.progress import Progress
from query_rewriter.expansion import typed_keywords
from search_core.analysis import name_key
from search_core.bundle import Bundle
from search_core.inference.embedder import Embedder
from search_core.vectors import Floats, centred, unit

#: By this many grades, a keyword's courses must beat or trail the others shown.
_MARGIN = 0.4
#: The weight of evidence that a keyword has to overcome, in courses.
_PRIOR_COURSES = 2.0
#: Feedback may add a few links to a keyword, and may not crowd out those that the graph found.
_MAX_ADDED = 3
#: A fixed budget, so that the time for training does not grow with the log.
_STEPS = 200
#: Cosines differ too little to serve as log odds unless they are scaled.
_SHARPNESS = 10


def learn_links(examples: Sequence[Example], pipeline: Pipeline, progress: Progress) -> dict[str, dict[str, bool]]:
    """The pipeline has learned no link."""
    bundle, keys = pipeline.bundle, list(pipeline.bundle.keywords.numbers)
    evidence: dict[int, dict[int, np.ndarray]] = defaultdict(lambda: defaultdict(lambda: np.array([0, _PRIOR_COURSES])))
    for example in progress.over("Training the expansion links", examples):
        clauses, trust = example.results.rewrite.clauses, example.precisions / (1 + example.precisions)
        leads = example.grades - np.average(example.grades, weights=trust)
        for seed in {seed for clause in clauses for seed in typed_keywords(clause, pipeline.view)}:
            for row, lead, weight in zip(example.rows.tolist(), leads, trust, strict=True):
                for other in set(_keyphrases(bundle, row)) - {seed}:
                    evidence[seed][other] += (weight * lead, weight)
    links = {}
    for seed, others in evidence.items():
        merits = {other: total / weight for other, (total, weight) in others.items()}
        linked = set(bundle.keywords.neighbours[seed].tolist())
        added = sorted((other for other in merits.keys() - linked if merits[other] > _MARGIN), key=merits.__getitem__)
        changes = {keys[other]: True for other in added[-_MAX_ADDED:]}
        if changes := changes | {keys[other]: False for other in linked if merits.get(other, 0) < -_MARGIN}:
            links[keys[seed]] = changes
    return links


def learn_matcher(
    examples: Sequence[Example], bundle: Bundle, embedder: Embedder, device: str, progress: Progress
) -> Floats:
    """It draws a text toward the keyphrases of the courses preferred for it. The bundle has no second layer yet."""
    keywords = bundle.keywords
    chance = np.random.default_rng(0)

    def sides(example: Example) -> Floats:
        query = centred(embedder.query(example.results.rewrite.text), bundle.knowledge.centre)
        courses = [unit(keywords.vectors[_keyphrases(bundle, row)]).sum(axis=0) for row in example.rows.tolist()]
        return unit(np.array([query @ keywords.matcher, *courses]))

    with torch.device(device):
        identity = torch.eye(len(keywords.matcher))
        change = torch.zeros_like(identity, requires_grad=True)
        optimizer = torch.optim.AdamW([change], lr=3e-4, weight_decay=10)
        for _ in progress.over("Training the semantic matcher", range(_STEPS)):
            optimizer.zero_grad()
            for at in chance.integers(len(examples), size=4):
                mapped = normalize(torch.as_tensor(sides(examples[at])) @ (identity + change))
                preference_loss(_SHARPNESS * mapped[1:] @ mapped[0], examples[at]).backward()
            optimizer.step()
        return (identity + change).numpy(force=True)


def _keyphrases(bundle: Bundle, row: int) -> list[int]:
    numbers = bundle.keywords.numbers
    return [numbers[key] for key in map(name_key, bundle.courses[row].keyphrases) if key in numbers]
