"""The rounds of the concept game among the events."""

from collections.abc import Iterable

from concept_rl.votes import Ballot
from search_core.events import EventRecord

#: A course's id and a concept's key.
Card = tuple[str, str]


def ballots_of(events: Iterable[EventRecord], *, by_sender: bool = False) -> list[Ballot[Card]]:
    """The oldest first. With `by_sender`, all the players behind one sender are one."""
    return [
        Ballot(
            event.sender if by_sender and event.sender else event.client_id,
            {(event.course, key): key in votes.flagged for key in (*votes.flagged, *votes.left)},
            votes.passed,
            votes.failed,
        )
        for event in sorted((one for one in events if one.votes), key=lambda one: one.time)
        if (votes := event.votes) and event.client_id and event.course
    ]
