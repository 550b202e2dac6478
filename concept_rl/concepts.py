"""Each course's concepts and their precomputed expansions, as a bundle holds them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from search_core.ragged import Rows, Scores
from search_core.tables import read_tables
from search_core.view import CatalogueView

FOLDER = "concepts"


class Concepts:
    def __init__(self, folder: Path) -> None:
        tables = read_tables(folder / FOLDER)
        self.labels: list[str] = tables["labels"]
        #: The number of the keyword and of the entity that each concept is, or -1.
        self.keywords: Rows = tables["keywords"]
        self.entities: Rows = tables["entities"]
        #: Whether it comes from a knowledge base, and so tells nothing of any course.
        self.outside: NDArray[np.bool_] = tables["outside"]
        #: Whether it may be offered as an expansion.
        self.offerable: NDArray[np.bool_] = tables["offerable"]
        #: A row for each course, the best first. A short one ends in -1.
        self._own: Rows = tables["own"]
        self._expanded: Rows = tables["expanded"]
        self._scores: Scores = tables["scores"]

    def own(self, row: int) -> Rows:
        return self._own[row][self._own[row] >= 0].astype(np.int64)

    def expanded(self, row: int) -> dict[int, float]:
        """The best candidates, each with the probability that it is worth knowing."""
        pairs = zip(self._expanded[row].tolist(), self._scores[row].tolist(), strict=True)
        return {concept: score for concept, score in pairs if concept >= 0}

    def candidates(self, row: int, view: CatalogueView) -> dict[int, float]:
        """Those of the expanded concepts that may be shown."""
        return {concept: score for concept, score in self.expanded(row).items() if self.is_visible(concept, view)}

    def is_visible(self, concept: int, view: CatalogueView) -> bool:
        """Whether a knowledge base or a visible course vouches for it."""
        keyword, entity = self.keywords[concept], self.entities[concept]
        return bool(
            self.outside[concept]
            or (keyword >= 0 and view.keyword_counts[keyword])
            or (entity >= 0 and view.entity_counts[entity])
        )
