"""A search as an operator counts it: once, however many of its pages the learner turned."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta

from feedback_loop.events.visits import Visit
from search_core.events import OPENING, SearchRecord

_MAX_PAGING = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Attempt:
    #: The first page.
    search: SearchRecord
    client: str | None
    #: The names of the actions on any of its pages.
    actions: tuple[str, ...]

    @property
    def is_clicked(self) -> bool:
        return not OPENING.isdisjoint(self.actions)

    @property
    def is_empty(self) -> bool:
        return not self.search.query_attributes.total


def attempts_of(visits: Iterable[Visit]) -> list[Attempt]:
    """A later page belongs to its client's last search for the text, or else to the last unclaimed one."""
    attempts: list[Attempt] = []
    latest: dict[tuple[str, str | None], int] = {}
    for visit in visits:
        attributes, actions = visit.search.query_attributes, tuple([name for name, _ in visit.actions])
        if not attributes.start:
            latest[attributes.key, visit.client] = len(attempts)
            attempts.append(Attempt(visit.search, visit.client, actions))
        elif (at := latest.get((attributes.key, visit.client), latest.get((attributes.key, None)))) is not None:
            first = attempts[at]
            if visit.search.time - first.search.time <= _MAX_PAGING:
                attempts[at] = replace(first, actions=first.actions + actions)
    return attempts


def count_clients(attempts: Iterable[Attempt]) -> int:
    return len({one.client for one in attempts if one.client})
