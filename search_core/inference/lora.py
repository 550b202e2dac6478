"""Low-rank adapters (Hu et al., 2021): each linear layer gains the product of two thin matrices, which alone train."""

from functools import partial
from pathlib import Path

import safetensors.torch
import torch

from search_core.errors import ModelError

_DOWN, _UP = ".lora_down", ".lora_up"
#: The norm of each layer that the adapter was trained on, which tells that model from another of the same shape.
_NORMS = "base_norms"


class Adapter:
    """Hooks itself into the model. It starts as the adapter in `start`, or else as no change."""

    def __init__(self, model: torch.nn.Module, rank: int, start: Path | None = None) -> None:
        stored, layers = _read(start, model) if start else {}, _linear_layers(model)
        self._norms = _norms(model)
        self.matrices: dict[str, torch.Tensor] = {}
        for name, layer in layers.items():
            down = stored.get(name + _DOWN, torch.randn(rank, layer.in_features) / layer.in_features**0.5)
            up = stored.get(name + _UP, torch.zeros(layer.out_features, rank))
            down, up = (one.to(layer.weight.device, torch.float32).requires_grad_() for one in (down, up))
            self.matrices |= {name + _DOWN: down, name + _UP: up}
            layer.register_forward_hook(partial(_with_change, down, up))

    def save(self, path: Path) -> None:
        halves = {name: matrix.detach().half() for name, matrix in self.matrices.items()}
        path.write_bytes(safetensors.torch.save(halves | {_NORMS: self._norms}))


def merge(path: Path, model: torch.nn.Module) -> bool:
    """After this the adapter costs no time. False for the file of an earlier release, which holds whole weights."""
    stored = _read(path, model)
    for name, layer in _linear_layers(model).items():
        if name + _UP in stored:
            layer.weight.data += (stored.pop(name + _UP).float() @ stored.pop(name + _DOWN).float()).to(layer.weight)
    if model.load_state_dict(stored, strict=False).unexpected_keys:
        raise ModelError("The tuned weights no longer fit their model. Run `moocsearch refresh --forget`.")
    return not stored


def _with_change(
    down: torch.Tensor, up: torch.Tensor, _: torch.nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor
) -> torch.Tensor:
    return output + inputs[0] @ down.T @ up.T


def _read(path: Path, model: torch.nn.Module) -> dict[str, torch.Tensor]:
    stored, own = safetensors.torch.load_file(path), _norms(model)
    norms = stored.pop(_NORMS, own)
    if norms.shape != own.shape or not torch.allclose(norms, own, rtol=1e-3):
        raise ModelError(
            f"The adapter {path.name} was trained on other weights than this model has. "
            "Set models.adapters to false, and run `moocsearch refresh --forget`."
        )
    return stored


def _linear_layers(model: torch.nn.Module) -> dict[str, torch.nn.Linear]:
    return {name: layer for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)}


def _norms(model: torch.nn.Module) -> torch.Tensor:
    return torch.stack([layer.weight.float().norm() for layer in _linear_layers(model).values()]).cpu()
