"""The description of an exported model."""

from pathlib import Path
from typing import Literal

import msgspec

#: A query encoder is an embedder with an adapter, whose vectors are compared with the plain embedder's.
Kind = Literal["embedder", "query-encoder", "cross-encoder"]
ADAPTED_KINDS: tuple[Kind, ...] = ("query-encoder", "cross-encoder")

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
    #: Whose adapter is merged into it, if any: the one that comes with moocsearch, or one that a refresh trained.
    adapter: Literal["", "shipped", "site"] = ""
    #: Mean rank correlation with the original model's scores.
    agreement: float = 1.0
    #: Equal identities give equal outputs.
    identity: str = ""

    @property
    def label(self) -> str:
        adapter = f", {self.adapter} adapter" if self.adapter else ""
        return f"{self.name} ({self.precision}{adapter}, agreement {self.agreement:.3f})"


def read_card(folder: Path) -> ModelCard:
    return msgspec.json.decode((folder / CARD_FILE).read_bytes(), type=ModelCard)


def tuned_weights(folder: Path) -> Path | None:
    """What was changed in the named model before it was exported, if anything."""
    return folder / TUNED_FILE if (folder / TUNED_FILE).exists() else None


def is_tuned_by_site(folder: Path) -> bool:
    """The card of an earlier release's export does not say."""
    return tuned_weights(folder) is not None and read_card(folder).adapter != "shipped"
