"""What refreshes have learned from learners. It names courses and keywords, not rows, so it outlives a reindex."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from search_core.settings import Ranking
from search_core.tables import read_tables, write_tables
from search_core.vectors import Floats

FOLDER = "learned"


class Popular(NamedTuple):
    """A text that several clients have typed, and the course that they chose most."""

    text: str
    clients: int
    course: str


@dataclass(frozen=True)
class Learned:
    #: By `query_key` and course id, what to add to a score.
    lifts: dict[str, dict[str, float]] = field(default_factory=dict)
    #: By the name of a ranking weight, what to multiply it by.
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

    def weighted(self, ranking: Ranking) -> Ranking:
        return replace(ranking, **{name: getattr(ranking, name) * factor for name, factor in self.factors.items()})

    def after_refit(self) -> "Learned":
        """Without the parts that were trained and tested on top of one fit's matcher and keyword graph."""
        return Learned(lifts=self.lifts, factors=self.factors, popular=self.popular, votes=self.votes)

    def write(self, folder: Path) -> None:
        shutil.rmtree(folder / FOLDER, ignore_errors=True)
        write_tables(folder / FOLDER, **{name: table for name, table in vars(self).items() if name != "policy"})
        write_tables(folder / FOLDER / "policy", **self.policy)

    @classmethod
    def read(cls, folder: Path) -> "Learned":
        """Empty for a bundle that no refresh has touched."""
        tables = read_tables(folder / FOLDER)
        tables["popular"] = msgspec.convert(tables.get("popular", []), list[Popular])
        return cls(**tables, policy=read_tables(folder / FOLDER / "policy"))
