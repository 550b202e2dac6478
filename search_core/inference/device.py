"""Which device does the heavy work."""

import ctypes
from pathlib import Path
from typing import Literal

from search_core.errors import ModelError
from search_core.inference.card import read_card, tuned_weights
from search_core.inference.network import Network
from search_core.inference.runner import Runner

Device = Literal["cpu", "cuda"]


def choose_device(wanted: Device | Literal["auto"]) -> Device:
    if wanted != "cpu" and _has_gpu():
        return "cuda"
    if wanted == "cuda":
        raise ModelError(
            'torch finds no CUDA GPU that works. Install its driver and a CUDA build of torch, or use device "auto".'
        )
    return "cpu"


def bulk_runner(exported: Path, device: Device) -> Runner:
    """The exported model on a CPU, or the original that it was made from on a GPU."""
    if device == "cpu":
        return Network.load(exported, bulk=True)
    from search_core.inference.original import Original

    card = read_card(exported)
    runner = Original(card.name, card.kind, device, revision=card.revision, half=True, tuned=tuned_weights(exported))
    runner.card = card
    return runner.trimmed()


def _has_gpu() -> bool:
    """A machine without NVIDIA's driver is spared the seconds and the memory that importing torch takes."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    try:  # a GPU may be too old for this build of torch, or full
        return torch.cuda.is_available() and bool(torch.ones(1, device="cuda").add(1).item())
    except RuntimeError:
        return False
