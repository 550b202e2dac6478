"""Players' rounds to one reward for each concept of each course, with careless players discounted."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import exp, log
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

#: How often a careful player gets a planted card wrong, and the share of players who are careful.
_ERROR_RATE, _CAREFUL = 0.15, 0.7
#: No player counts for more rounds than this.
MAX_ROUNDS = 200


@dataclass(frozen=True)
class Ballot(Generic[K]):
    """One round of the game."""

    player: str
    #: Whether each card was flagged as unrelated. A card that was shown and left counts as much.
    flags: dict[K, bool]
    #: The planted cards that were got right, and wrong.
    passed: int
    failed: int


def care(passed: int, failed: int) -> float:
    """The probability that a player is careful, and does not flag at random."""
    odds = log(_CAREFUL / (1 - _CAREFUL)) + passed * log(2 - 2 * _ERROR_RATE) + failed * log(2 * _ERROR_RATE)
    return 1 / (1 + exp(min(-odds, 50)))


class Tally(Generic[K]):
    def __init__(self, ballots: Iterable[Ballot[K]] = ()) -> None:
        #: By card and player, whether the player's first vote was a flag.
        self.votes: dict[K, dict[str, bool]] = {}
        #: By player, those that count.
        self.ballots: dict[str, list[Ballot[K]]] = {}
        self._records: dict[str, tuple[int, int, int]] = {}
        for ballot in ballots:
            self.add(ballot)

    def add(self, ballot: Ballot[K]) -> None:
        rounds, passed, failed = self._records.get(ballot.player, (0, 0, 0))
        if not self.is_spent(ballot.player):
            self._records[ballot.player] = rounds + 1, passed + ballot.passed, failed + ballot.failed
            self.ballots.setdefault(ballot.player, []).append(ballot)
            for card, flagged in ballot.flags.items():
                self.votes.setdefault(card, {}).setdefault(ballot.player, flagged)

    def is_spent(self, player: str) -> bool:
        return player in self._records and self._records[player][0] >= MAX_ROUNDS

    def weight(self, player: str) -> float:
        return care(*self._records[player][1:])

    def reward(self, card: K, without: str = "") -> float:
        """From -1, if all flag it, to 1, if none do, and nearer 0 with few votes.

        It is centred and divides flags by impressions, so rejecting everything is not the best policy.
        """
        votes = [(self.weight(one), flagged) for one, flagged in self.votes.get(card, {}).items() if one != without]
        return sum(weight * (1 - 2 * flagged) for weight, flagged in votes) / (sum(weight for weight, _ in votes) + 1)

    def rewards(self) -> dict[K, float]:
        return {card: self.reward(card) for card in self.votes}
