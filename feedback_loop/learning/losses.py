"""The loss and the loop that the trained parts share."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch

from feedback_loop.learning.examples import Example

Batch = TypeVar("Batch")

#: The learning rate rises over so many steps, and then falls in a line to 0.
_WARM_UP = 20


def preference_loss(scores: torch.Tensor, example: Example) -> torch.Tensor:
    """RankNet's, over the example's judged courses."""
    preferences = torch.as_tensor(example.preferences, dtype=scores.dtype, device=scores.device)
    return (preferences * torch.nn.functional.softplus(scores - scores[:, None])).sum() / len(scores)


def descend(
    weights: Sequence[torch.Tensor],
    loss: Callable[[Batch], torch.Tensor],
    batches: Iterable[Batch],
    steps: int,
    rate: float,
) -> None:
    optimizer = torch.optim.Adam(weights, lr=rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / _WARM_UP, 1 - step / max(steps, 1))
    )
    for batch in batches:
        optimizer.zero_grad()
        loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        schedule.step()
