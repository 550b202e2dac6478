"""Each search with what the learner did next."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from search_core.events import OPENING, EventRecord, SearchRecord, query_key

#: An event that names no search belongs to one of the same text at most this much earlier.
MAX_DELAY = timedelta(hours=1)
#: Bounds the work for one event when a popular text has been searched for many times.
_MAX_LOOKBACK = 50

#: Its name, and the place of its course among those shown, from 0, or None for the whole search.
Action = tuple[str, int | None]


@dataclass(slots=True)
class Visit:
    search: SearchRecord
    #: The search's own, or else that of its first event.
    client: str | None
    actions: set[Action] = field(default_factory=set)
    #: That of its events, or else of the search.
    sender: str | None = None

    @property
    def is_finished(self) -> bool:
        """A page searches at each keystroke, and sends an event once the learner stops to look."""
        return self.search.query_attributes.source != "typing" or bool(self.actions)


def join(searches: Iterable[SearchRecord], events: Iterable[EventRecord]) -> tuple[list[Visit], int]:
    """The finished visits, oldest first, and the number of events that fit no search or no course that it showed."""
    visits = _Visits(searches)
    # Those that name their search go first, so that it is taken before any text could claim it.
    learners = (one for one in events if not one.votes and not one.experiment)
    strays = sum(not visits.add(one) for one in sorted(learners, key=lambda one: (not visits.has(one), one.time)))
    return [visit for own in visits.by_id.values() for visit in own if visit.is_finished], strays


def letters(text: str) -> str:
    """A site may strip a text's punctuation before it searches."""
    return "".join(filter(str.isalnum, query_key(text)))


class _Visits:
    """Several learners may act on one logged search, as when a site caches it, and each then has a visit."""

    def __init__(self, searches: Iterable[SearchRecord]) -> None:
        self.by_id = {
            one.id: [Visit(one, one.client_id, sender=one.sender)] for one in sorted(searches, key=lambda one: one.time)
        }
        #: By their `letters`: those that carry no client id, and those that each client made or acted on.
        self._anonymous = defaultdict[str, list[SearchRecord]](list)
        self._own = defaultdict[tuple[str, str], list[SearchRecord]](list)
        self._claimed: dict[tuple[str, str | None], Visit] = {}
        for (visit,) in self.by_id.values():
            text = letters(visit.search.user_query)
            (self._own[text, visit.client] if visit.client else self._anonymous[text]).append(visit.search)

    def has(self, event: EventRecord) -> bool:
        return event.query_id in self.by_id

    def add(self, event: EventRecord) -> bool:
        search = self.by_id[event.query_id or ""][0].search if self.has(event) else self._likeliest(event)
        if search is None or (action := _action(event, search)) is None:
            return False
        visit = self._visit(search, event.client_id or search.client_id)
        visit.actions.add(action)
        visit.sender = event.sender or visit.sender
        return True

    def _visit(self, search: SearchRecord, client: str | None) -> Visit:
        if (search.id, client) not in self._claimed:
            visits = self.by_id[search.id]
            is_free = not visits[0].actions and visits[0].client in (None, client)
            visits += [] if is_free else [Visit(search, client)]
            visit = self._claimed[search.id, client] = visits[0 if is_free else -1]
            visit.client = client
            if client and not search.client_id:
                self._own[letters(search.user_query), client].append(search)
        return self._claimed[search.id, client]

    def _likeliest(self, event: EventRecord) -> SearchRecord | None:
        """Never one that carries another client's id. One that others have acted on is the last resort."""
        if event.user_query is None:
            return None
        text = letters(event.user_query)
        anonymous = self._anonymous.get(text, [])
        end = bisect_right(anonymous, event.time, key=lambda one: one.time)
        earlier = anonymous[max(0, end - _MAX_LOOKBACK) : end]
        own = sorted(self._own.get((text, event.client_id or ""), [])[-_MAX_LOOKBACK:], key=lambda one: one.time)
        recent = (one for one in reversed([*earlier, *own]) if timedelta() <= event.time - one.time <= MAX_DELAY)
        fitting = [(one, action[1]) for one in recent if (action := _action(event, one))]
        own_ids = {one.id for one in own}

        def likeliness(found: tuple[SearchRecord, int | None]) -> tuple[bool, bool, bool]:
            search, place = found
            is_in_place = place is not None and search.query_attributes.start + place + 1 == event.ordinal
            is_own = search.id in own_ids
            return is_own or self.by_id[search.id][0].client is None, is_in_place, is_own

        return max(fitting, key=likeliness)[0] if fitting else None


def _action(event: EventRecord, search: SearchRecord) -> Action | None:
    """What was shown decides the place. The event's own position counts only where it names no course."""
    shown = search.query_response_hit_ids
    if event.course is not None:
        return (event.action_name, shown.index(event.course)) if event.course in shown else None
    if event.ordinal is None or event.action_name not in OPENING:
        return event.action_name, None
    place = event.ordinal - 1 - search.query_attributes.start
    return (event.action_name, place) if 0 <= place < len(shown) else None
