"""Each course's concepts and their precomputed expansions, as a bundle holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from search_core.ragged import Rows, Scores, padded
from search_core.tables import Tables
from search_core.text_languages import TextLanguages
from search_core.view import CatalogueView


@dataclass(frozen=True, eq=False)
class Concepts(Tables):
    FOLDER = "concepts"
    FILE_NAMES: ClassVar[Mapping[str, str]] = {"own_concepts": "own", "expansions": "expanded"}

    labels: list[str]
    #: The number of the keyword and of the entity that each concept is, or -1.
    keywords: Rows
    entities: Rows
    #: Whether it comes from a knowledge base, and so tells nothing of any course.
    outside: NDArray[np.bool_]
    #: Whether it may be offered as an expansion.
    offerable: NDArray[np.bool_]
    #: A row for each course, the best first. A short one ends in -1.
    own_concepts: NDArray[np.int32]
    expansions: NDArray[np.int32]
    scores: Scores
    #: The two parts of `languages`, which earlier bundles lack.
    course_languages: NDArray[np.int8] = field(default_factory=lambda: np.empty(0, np.int8))
    label_languages: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, np.bool_))

    @property
    def languages(self) -> TextLanguages:
        if len(self.course_languages):
            return TextLanguages(self.course_languages, self.label_languages)
        return TextLanguages(np.zeros(len(self.own_concepts), np.int8), np.ones((1, len(self.labels)), np.bool_))

    def padded(self, count: int) -> "Concepts":
        """For so many courses. One that is new has no concepts."""
        if count == len(self.own_concepts):
            return self
        return replace(
            self,
            own_concepts=padded(self.own_concepts, count, -1),
            expansions=padded(self.expansions, count, -1),
            scores=padded(self.scores, count, 0),
            course_languages=padded(self.languages.courses, count, 0),
            label_languages=self.languages.texts,
        )

    def shown(self, row: int, view: CatalogueView) -> list[int]:
        """Those of a course's own concepts that may be shown, in its language if any are."""
        visible = [concept for concept in self.own(row).tolist() if self.is_visible(concept, view)]
        return self.languages.of_most(np.array([row]), visible)

    def own(self, row: int) -> Rows:
        return self.own_concepts[row][self.own_concepts[row] >= 0].astype(np.int64)

    def expanded(self, row: int) -> dict[int, float]:
        """The best candidates, each with the probability that it is worth knowing."""
        pairs = zip(self.expansions[row].tolist(), self.scores[row].tolist(), strict=True)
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
