"""The contract of every engine. An engine sees the text and which courses are visible. Filters act later."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from search_core.ragged import Rows, Scores
from search_core.rewrite import Alternative, Slot
from search_core.vectors import Vector
from search_core.visibility import Mask

#: How many of the best BM25 scores an engine returns.
DEPTH = 100
#: BM25's usual parameters, which every engine has.
K1, B = 1.2, 0.75
NO_ROWS: Rows = np.empty(0, np.int64)
#: A course's ready terms, joined by spaces, by field. All the documents of an index have the same fields: `title`,
#: `body`, `tags` and any `separate_field`, which hold stems, and the `exact_field` of each.
Document = dict[str, str]


def separate_field(number: int) -> str:
    """For that one of the manifest's `separate_fields`, whose own name an engine might refuse."""
    return f"separate_{number}"


def exact_field(field: str) -> str:
    return f"{field}_exact"


def sought(alternative: Alternative, weights: dict[str, float]) -> tuple[tuple[str, ...], dict[str, float]]:
    """The terms to look for, and the boost of each field to look in."""
    name = exact_field if alternative.exact else str
    boosts = {name(field): weight * alternative.weight for field, weight in weights.items()}
    return alternative.exact or alternative.terms, boosts


@dataclass(frozen=True)
class EngineQuery:
    slots: tuple[Slot, ...]
    #: The BM25 weight of each Document field of stems that is searched.
    weights: dict[str, float]
    #: None searches by words alone.
    vector: Vector | None
    threshold: float
    #: For each of the engine's rows. None where no course is hidden.
    visible: Mask | None = None


@dataclass(frozen=True)
class Retrieval:
    """Each set of rows holds only visible courses, and all but `nearby` only those that fill the required slots."""

    #: The best DEPTH courses that fill any slot, best first, and their BM25 scores.
    best: Rows
    scores: Scores
    #: Every course that fills all slots but the optional ones.
    complete: Rows
    #: The courses with a passage whose cosine reaches the threshold. In a large catalogue a few may be missed.
    near: Rows
    #: The courses to look among for those that fall a little short of it. None if any course may be one.
    nearby: Rows | None = None


class Engine(Protocol):
    def retrieve(self, queries: Sequence[EngineQuery]) -> list[Retrieval]: ...

    def nearest(self, vector: Vector, threshold: float, visible: Mask | None) -> Rows:
        """As `Retrieval.near`, but an engine may stop at the closest few hundred. It answers during an outage too."""
        ...
