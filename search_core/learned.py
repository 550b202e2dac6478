"""What refreshes have learned from learners. It names courses and keywords, not rows, so it outlives a reindex."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from search_core.tables import read_tables, write_tables
from search_core.vectors import Floats

FOLDER = "learned"
#: The fields whose tables have another name on the disk.
TABLE_NAMES = {"boosts": "lifts", "factors": "feature_factors"}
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
class Learned:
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
    policy: dict[str, Floats] = field(default_factory=dict)

    def after_refit(self) -> "Learned":
        """Without the parts that were trained and tested on top of one fit's matcher and keyword graph."""
        return Learned(boosts=self.boosts, factors=self.factors, popular=self.popular, votes=self.votes)

    def write(self, folder: Path) -> None:
        shutil.rmtree(folder / FOLDER, ignore_errors=True)
        write_tables(
            folder / FOLDER,
            **{TABLE_NAMES.get(name, name): table for name, table in vars(self).items() if name != "policy"},
        )
        write_tables(folder / FOLDER / "policy", **self.policy)

    @classmethod
    def read(cls, folder: Path) -> "Learned":
        """Empty for a bundle that no refresh has touched."""
        tables = read_tables(folder / FOLDER)
        by_setting = tables.pop("factors", {})
        tables["factors"] = tables.pop("feature_factors", {_FORMAT_1_FACTORS[k]: v for k, v in by_setting.items()})
        tables["boosts"] = tables.pop("lifts", {})
        tables["popular"] = msgspec.convert(tables.get("popular", []), list[Popular])
        return cls(**tables, policy=read_tables(folder / FOLDER / "policy"))
