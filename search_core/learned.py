"""What refreshes have learned from learners. It names courses and keywords, not rows, so it outlives a reindex."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from search_core.tables import Tables, Weights
from search_core.vectors import Floats

#: Bundle format 1 has a table `factors`, by the names of settings. These are the features that they weigh.
_FORMAT_1_FACTORS = {
    "words": "bm25",
    "meaning": "passage_similarity",
    "title_meaning": "title_similarity",
    "neighbours": "similarity_to_best",
    "keywords": "keyword_credit",
    "entities": "entity_overlap",
    "topic": "topic_affinity",
    "cluster": "cluster_affinity",
    "preferences": "preference_fit",
    "popularity": "log_popularity",
    "rating": "scaled_rating",
    "availability": "openness",
}


class Popular(NamedTuple):
    """A text that several clients have typed, and the course that they chose most."""

    text: str
    clients: int
    course: str


@dataclass(frozen=True)
class _Format1(Tables):
    FOLDER = "learned"

    factors: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Learned(Tables):
    """Empty for a bundle that no refresh has touched."""

    FOLDER = "learned"
    FILE_NAMES: ClassVar[Mapping[str, str]] = {"boosts": "lifts", "factors": "feature_factors"}

    #: By `query_key` and course id, what to add to a score.
    boosts: dict[str, dict[str, float]] = field(default_factory=dict)
    #: By the name of a ranking feature, what to multiply its weight by.
    factors: dict[str, float] = field(default_factory=dict)
    #: By a keyword's key, the keys of others to link it to (true) or to cut it from (false).
    links: dict[str, dict[str, bool]] = field(default_factory=dict)
    #: A second layer for the semantic matcher.
    matcher: Floats | None = None
    popular: list[Popular] = field(default_factory=list)
    #: By course id and a concept's key, what players made of it, from -1 to 1.
    votes: dict[str, dict[str, float]] = field(default_factory=dict)
    #: The weights of the concept expansion policy.
    policy: Weights = field(default_factory=dict)

    def after_refit(self) -> "Learned":
        """Without what was trained and tested on top of one fit's matcher and keyword graph."""
        return Learned(boosts=self.boosts, factors=self.factors, popular=self.popular, votes=self.votes)

    def write(self, bundle_folder: Path) -> None:
        shutil.rmtree(bundle_folder / self.FOLDER, ignore_errors=True)
        super().write(bundle_folder)

    @classmethod
    def read(cls, bundle_folder: Path) -> Self:
        learned = super().read(bundle_folder)
        if by_setting := _Format1.read(bundle_folder).factors:
            return replace(learned, factors={_FORMAT_1_FACTORS[name]: value for name, value in by_setting.items()})
        return learned
