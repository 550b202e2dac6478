"""What a query means, in a form that any engine can compile."""

from dataclasses import dataclass
from typing import Literal

Origin = Literal["typed", "completion"]


@dataclass(frozen=True)
class Alternative:
    text: str
    #: Several terms must occur side by side.
    terms: tuple[str, ...]
    origin: Origin = "typed"
    weight: float = 1.0


@dataclass(frozen=True)
class Slot:
    """One typed word or quoted phrase. A course fills the slot if it has any of the alternatives."""

    alternatives: tuple[Alternative, ...]
    #: No course matches without it, however close in meaning.
    required: bool = False


@dataclass(frozen=True)
class Rewrite:
    #: What the models read.
    text: str
    slots: tuple[Slot, ...]
    #: Keys of the catalogue's course codes that the text names.
    codes: tuple[str, ...] = ()

    @property
    def terms(self) -> set[str]:
        return {term for slot in self.slots for choice in slot.alternatives for term in choice.terms}
