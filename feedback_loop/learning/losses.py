"""The loss that the neural learners share."""

import torch

from feedback_loop.learning.examples import Example


def preference_loss(scores: torch.Tensor, example: Example) -> torch.Tensor:
    """RankNet's, over the example's judged courses."""
    preferences = torch.as_tensor(example.preferences, dtype=scores.dtype, device=scores.device)
    return (preferences * torch.nn.functional.softplus(scores - scores[:, None])).sum() / len(scores)
