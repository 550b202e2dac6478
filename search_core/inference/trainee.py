"""A model while its adapter is trained."""

from pathlib import Path

import torch
from msgspec.structs import replace

from search_core.inference.batching import Feed
from search_core.inference.card import ModelCard
from search_core.inference.lora import Adapter
from search_core.inference.network import supports_bf16
from search_core.inference.original import Original


class Trainee(Original):
    """It can also stand in for its export, so that only an adapter that proves better is exported."""

    _in_bf16 = False

    def __init__(self, card: ModelCard, device: str, rank: int, start: Path | None) -> None:
        super().__init__(card.name, card.kind, device, revision=card.revision)
        self.card = replace(self.card, adapter="site")
        torch.manual_seed(0)
        self.adapter = Adapter(self._model, rank, start)
        # This more than doubles a processor's speed. The frozen layers are rounded once, and not at every step.
        self._in_bf16 = device == "cpu" and supports_bf16()
        for layer in self._model.modules() if self._in_bf16 else ():
            if isinstance(layer, torch.nn.Linear):
                layer.bfloat16()
        self.trimmed()

    def forward(self, feed: Feed) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self._in_bf16):
            return super().forward(feed).float()
