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


@dataclass(slots=True)
class Visit:
    search: SearchRecord
    #: The search's own, or else that of its first event.
    client: str | None
    #: Each action once, with the place of its course among those shown, from 0, or None for the whole search.
    actions: set[tuple[str, int | None]] = field(default_factory=set)

    @property
    def is_finished(self) -> bool:
        """A page searches at each keystroke, and sends an event once the learner stops to look."""
        return self.search.query_attributes.source != "typing" or bool(self.actions)


def join(searches: Iterable[SearchRecord], events: Iterable[EventRecord]) -> tuple[list[Visit], int]:
    """The finished visits, oldest first, and the number of events that fit no search or no course that it showed.

    Several learners may act on one logged search, as when a site caches it, and each then has a visit.
    """
    by_id = {one.id: [Visit(one, one.client_id)] for one in sorted(searches, key=lambda one: one.time)}
    by_text, latest = defaultdict(list), dict[tuple[str, str | None], SearchRecord]()
    for (visit,) in by_id.values():
        by_text[letters(visit.search.user_query)].append(visit.search)
    claimed: dict[tuple[str, str | None], Visit] = {}
    strays = 0
    for event in sorted((one for one in events if not one.votes), key=lambda one: one.time):
        search = own[0].search if (own := by_id.get(event.query_id or "")) else None
        if search is None and event.user_query is not None:
            text = letters(event.user_query)
            search = _likeliest(event, by_text.get(text, []), latest.get((text, event.client_id)))
        if search is None or (action := _action(event, search)) is None:
            strays += 1
            continue
        visits, client = by_id[search.id], event.client_id or search.client_id
        if (search.id, client) not in claimed:
            is_free = not visits[0].actions and visits[0].client in (None, client)
            visits += [] if is_free else [Visit(search, client)]
            claimed[search.id, client] = visits[0 if is_free else -1]
            claimed[search.id, client].client = client
            latest[letters(search.user_query), client] = search
        claimed[search.id, client].actions.add(action)
    return [visit for visits in by_id.values() for visit in visits if visit.is_finished], strays


def letters(text: str) -> str:
    """A site may strip a text's punctuation before it searches."""
    return "".join(filter(str.isalnum, query_key(text)))


def _likeliest(event: EventRecord, same_text: list[SearchRecord], own: SearchRecord | None) -> SearchRecord | None:
    """The client's `own` last search, or else the latest, that showed the course in its place, or else anywhere."""
    end = bisect_right(same_text, event.time, key=lambda one: one.time)
    earlier = [*filter(None, [own]), *reversed(same_text[max(0, end - _MAX_LOOKBACK) : end])]
    recent = (one for one in earlier if event.time - one.time <= MAX_DELAY)
    fitting = [(one, action[1]) for one in recent if (action := _action(event, one))]
    exact = (one for one, at in fitting if at is not None and one.query_attributes.start + at + 1 == event.ordinal)
    return next(exact, fitting[0][0] if fitting else None)


def _action(event: EventRecord, search: SearchRecord) -> tuple[str, int | None] | None:
    """What was shown decides the place. The event's own position counts only where it names no course."""
    shown = search.query_response_hit_ids
    if event.course is not None:
        return (event.action_name, shown.index(event.course)) if event.course in shown else None
    if event.ordinal is None or event.action_name not in OPENING:
        return event.action_name, None
    place = event.ordinal - 1 - search.query_attributes.start
    return (event.action_name, place) if 0 <= place < len(shown) else None
