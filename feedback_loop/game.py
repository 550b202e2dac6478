"""The concept game: a player flags the cards that have nothing to do with a course.

Some cards are planted: the course's own concepts, and one from far away. No reply says which.
"""

import hmac
import threading
import time
from datetime import UTC, datetime
from random import Random
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from concept_rl.votes import Ballot, Tally, care
from feedback_loop.events.ballots import Card, ballots_of
from feedback_loop.events.log import EventLog
from search_core.analysis import name_key
from search_core.errors import BadRequestError
from search_core.events import EventAttributes, EventObject, EventRecord, Votes
from search_core.vectors import cosines
from search_core.view import CatalogueView
from search_service.concepts import concepts_of
from search_service.searcher import Searcher

#: A round is short enough to finish. Its planted cards have known answers, which show who plays with care.
_CANDIDATES, _PLANTED = 6, 2
_POINTS = 10
#: Other servers' votes, and erasures, show after this long.
_RELOAD_SECONDS = 300


class Player(msgspec.Struct, frozen=True):
    course: Annotated[str, Meta(max_length=2048)]
    client_id: Annotated[str, Meta(min_length=1, max_length=100)]


class Round(msgspec.Struct, frozen=True):
    #: Empty once the player has judged all of the course's candidates.
    cards: tuple[str, ...]
    #: Proves that these cards were dealt to this player.
    seal: str


class Answer(Player, frozen=True):
    cards: Annotated[tuple[str, ...], Meta(max_length=50)]
    seal: str
    flagged: Annotated[tuple[str, ...], Meta(max_length=50)]


class Result(msgspec.Struct, frozen=True):
    points: int
    #: The other players who had judged any of these cards.
    others: int
    #: False for a round that was answered otherwise before, or past a player's limit.
    counted: bool
    #: The most that these cards could earn, with the votes that they have.
    possible: int = 0
    #: Whether every planted card was judged rightly.
    passed_checks: bool = False


class Game:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._lock, self._reloading = threading.Lock(), threading.Lock()
        #: Since the log was last read.
        self._played: list[Ballot[Card]] = []
        self._tally, self._reload_at = Tally[Card](), 0.0

    def deal(self, searcher: Searcher, player: Player, filters: tuple[str, ...] = ()) -> Round:
        """Asking again gives the same cards, so comparing deals does not show which are planted."""
        row, client, concepts = (
            searcher.view.row(player.course),
            self._log.hashed(player.client_id),
            concepts_of(searcher),
        )
        view = searcher.view_for(filters)
        self._reload()
        with self._lock:
            votes = self._tally.votes
            labels = [concepts.labels[one] for one in concepts.candidates(row, view)]
            fresh = [one for one in labels if client not in votes.get((player.course, name_key(one)), ())]
        chance = Random(self._seal(searcher, player, tuple(fresh)))
        own = [concepts.labels[one] for one in concepts.shown(row, searcher.view)[: 2 * _PLANTED]]
        cards = chance.sample(fresh, min(_CANDIDATES, len(fresh)))
        if cards:
            cards += chance.sample(own, min(_PLANTED, len(own))) + _far_away(searcher, view, row, chance)
            chance.shuffle(cards)
        return Round(tuple(cards), self._seal(searcher, player, tuple(cards)))

    def play(self, searcher: Searcher, answer: Answer, sender: str | None = None) -> Result:
        if not hmac.compare_digest(answer.seal.encode(), self._seal(searcher, answer, answer.cards).encode()):
            raise BadRequestError(
                "This round was not dealt to you, or the catalogue has changed since. Ask for another."
            )
        if not set(answer.flagged) <= set(answer.cards):
            raise BadRequestError("A flagged concept is not among the cards. Flag only those.")
        row, client, concepts = (
            searcher.view.row(answer.course),
            self._log.hashed(answer.client_id),
            concepts_of(searcher),
        )
        own, offered = ({concepts.labels[one] for one in each} for each in (concepts.own(row), concepts.expanded(row)))
        planted = [card for card in answer.cards if card not in offered]
        # The one far card counts as much as all of the course's own, or flagging nothing would pass for care.
        planted += [card for card in planted if card not in own] * (_PLANTED - 1)
        checks = [(card in own) != (card in answer.flagged) for card in planted]
        flags = {(answer.course, name_key(card)): card in answer.flagged for card in answer.cards if card in offered}
        self._reload()
        with self._lock:
            tally = self._tally
            # The same votes again are a retry after a lost reply. Its checks are not read, so it cannot probe them.
            if ballot := next((one for one in tally.ballots.get(client, ()) if one.flags == flags), None):
                return _result(ballot, tally)
            if not flags or tally.is_spent(client) or any(client in tally.votes.get(card, ()) for card in flags):
                return Result(0, 0, False)
            ballot = Ballot(client, flags, sum(checks), len(checks) - sum(checks))
            self._log.add(EventRecord, [self._event(answer, ballot, sender)])
            tally.add(ballot)
            self._played.append(ballot)
            return _result(ballot, tally)

    def _reload(self) -> None:
        """Once there is a tally, one request reads the log and the others go on with the old one."""
        if time.monotonic() < self._reload_at or not self._reloading.acquire(blocking=not self._reload_at):
            return
        try:
            if time.monotonic() >= self._reload_at:
                self._played = []
                ballots = ballots_of(self._log.read(EventRecord))
                with self._lock:
                    self._tally = Tally(ballots + [one for one in self._played if one not in ballots])
                self._reload_at = time.monotonic() + _RELOAD_SECONDS
        finally:
            self._reloading.release()

    def _seal(self, searcher: Searcher, player: Player, cards: tuple[str, ...]) -> str:
        facts = ("round", searcher.bundle.manifest.version, player.course, player.client_id, cards)
        return self._log.digest(msgspec.json.encode(facts))

    def _event(self, answer: Answer, ballot: Ballot[Card], sender: str | None) -> EventRecord:
        flagged, left = (
            tuple(key for (_, key), flag in ballot.flags.items() if flag == kind) for kind in (True, False)
        )
        votes, now = Votes(flagged, left, ballot.passed, ballot.failed), datetime.now(UTC)
        return EventRecord(
            event_id=answer.seal,
            action_name="concept_round",
            timestamp=now,
            received=now,
            client_id=ballot.player,
            sender=sender,
            event_attributes=EventAttributes(EventObject(answer.course), votes=votes),
        )


def _result(ballot: Ballot[Card], tally: Tally[Card]) -> Result:
    rewards = {card: tally.reward(card, without=ballot.player) for card in ballot.flags}
    agreement = sum(1 + rewards[card] * (1 - 2 * flagged) for card, flagged in ballot.flags.items()) / 2
    most = sum(1 + abs(reward) for reward in rewards.values()) / 2
    others = {other for card in ballot.flags for other in tally.votes[card]} - {ballot.player}
    points = round(_POINTS * agreement * care(ballot.passed, ballot.failed))
    return Result(points, len(others), True, round(_POINTS * most), not ballot.failed)


def _far_away(searcher: Searcher, view: CatalogueView, row: int, chance: Random) -> list[str]:
    """A concept of the least like of some other courses. It exposes a player who flags nothing.

    It is in the course's language, or it would stand out for that alone.
    """
    concepts, vectors = concepts_of(searcher), searcher.bundle.vectors
    languages = concepts.languages
    if not len(visible := np.flatnonzero(view.visible & (languages.courses == languages.courses[row]))):
        return []
    others = visible[[chance.randrange(len(visible)) for _ in range(30)]]
    far = others[cosines(vectors.openings(np.array([row]))[0], vectors.openings(others)).argmin()]
    taken = {*concepts.own(row).tolist(), *concepts.expanded(row)}
    return [concepts.labels[one] for one in concepts.shown(far, view)[:1] if one not in taken]
