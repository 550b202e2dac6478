"""Adapters that tune the default models to course search. `scripts/train` makes them, and docs/training.md says how."""

from pathlib import Path

FOLDER = Path(__file__).parent


def adapter_file(model: str, folder: Path = FOLDER) -> Path:
    """A folder that is named as the model is on the hub has the same adapter."""
    return folder / f"{Path(model).name}.safetensors"


def shipped_adapter(model: str) -> Path | None:
    return adapter_file(model) if adapter_file(model).exists() else None
