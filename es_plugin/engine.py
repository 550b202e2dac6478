"""The contract of every engine. An engine sees the text alone: filters and sorts act later, on what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from search_core.ragged import Rows, Scores
from search_core.rewrite import Slot
from search_core.vectors import Vector

#: How many of the best BM25 scores an engine returns.
DEPTH = 100
NO_ROWS: Rows = np.empty(0, np.int64)


class Document(NamedTuple):
    """A course's searchable fields, as ready terms joined by spaces."""

    title: str
    body: str
    tags: str


@dataclass(frozen=True)
class EngineQuery:
    slots: tuple[Slot, ...]
    #: The BM25 weight of each Document field.
    weights: dict[str, float]
    #: None searches by words alone.
    vector: Vector | None
    threshold: float


@dataclass(frozen=True)
class Retrieval:
    """Each set of rows holds only courses that fill the required slots."""

    #: The best DEPTH courses that fill any slot, best first, and their BM25 scores.
    best: Rows
    scores: Scores
    #: Every course that fills all slots but the optional ones.
    complete: Rows
    #: Every course with a passage whose cosine reaches the threshold.
    near: Rows


class Engine(Protocol):
    def retrieve(self, queries: Sequence[EngineQuery]) -> list[Retrieval]: ...
