"""Adapters that tune the default models to course search. `scripts/train` makes them, and docs/training.md says how."""

from pathlib import Path

FOLDER = Path(__file__).parent


def adapter_name(model: str) -> str:
    """From the model's name on the hub, such as PUBLISHER/MODEL."""
    return "--".join(Path(model).parts[-2:]) + ".safetensors"


def shipped_adapter(model: str) -> Path | None:
    """A folder has no publisher, so its own name is enough."""
    ending = f"--{Path(model).name}.safetensors"
    own = (path for path in FOLDER.iterdir() if path.name.endswith(ending))
    return next((path for path in own if Path(model).is_dir() or path.name == adapter_name(model)), None)
