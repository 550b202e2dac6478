"""The description of an exported model."""

from pathlib import Path
from typing import Literal

import msgspec

Kind = Literal["embedder", "cross-encoder"]

CARD_FILE = "card.json"
TUNED_FILE = "tuned.safetensors"


class ModelCard(msgspec.Struct, frozen=True):
    name: str
    kind: Kind
    max_tokens: int
    pad_id: int
    #: Its commit on the hub, so that a GPU or a refresh loads the very weights that were exported. A folder has none.
    revision: str = ""
    query_prompt: str = ""
    document_prompt: str = ""
    precision: str = "f32"
    #: Mean rank correlation with the original model's scores.
    agreement: float = 1.0
    #: Equal identities give equal outputs.
    identity: str = ""


def read_card(folder: Path) -> ModelCard:
    return msgspec.json.decode((folder / CARD_FILE).read_bytes(), type=ModelCard)


def tuned_weights(folder: Path) -> Path | None:
    """What a refresh changed in the named model before it was exported, if anything."""
    return folder / TUNED_FILE if (folder / TUNED_FILE).exists() else None
