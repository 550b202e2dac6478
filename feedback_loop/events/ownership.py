"""Which records are one client's, although many of them carry no client id."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from feedback_loop.events.visits import MAX_DELAY, join, letters
from search_core.events import EventRecord, SearchRecord


def records_of(
    client: str, searches: Callable[[], Iterable[SearchRecord]], events: Sequence[EventRecord]
) -> tuple[list[SearchRecord], list[EventRecord]]:
    """Those with the client's id, those that their events name, and those that may be theirs and are nobody else's.

    Each page of results, each change of filter and each keystroke is a search of its own, which no event need name.
    `searches` reads them anew, since all of them may not fit in memory.
    """
    named = {one.query_id for one in events if one.client_id == client}
    own = {one.id: one for one in searches() if one.client_id == client or (not one.client_id and one.id in named)}
    typed = _Typed([*own.values(), *(one for one in events if one.client_id == client)])
    alike, unlike = [], set()
    for one in searches():
        if one.id in own or typed.covers(one):
            alike.append(one)
        else:
            unlike.add(one.id)

    claims = defaultdict(set)
    for visit in join(alike, (one for one in events if one.query_id not in unlike))[0]:
        claims[visit.search.id].add(visit.client)
    for one in alike:
        claimants = claims[one.id] - {None}
        if not one.client_id and (client in claimants or not claimants):
            own[one.id] = one

    def is_own(event: EventRecord) -> bool:
        if event.client_id:
            return event.client_id == client
        return event.query_id in own or typed.covers(event)

    return list(own.values()), list(filter(is_own, events))


class _Typed:
    """When a client typed each text, and each beginning of one."""

    def __init__(self, records: Iterable[SearchRecord | EventRecord]) -> None:
        self._whole = defaultdict[str, list[datetime]](list)
        self._begun = defaultdict[str, list[datetime]](list)
        for record in records:
            # Everybody browses with no text, so that tells nobody apart.
            if text := letters(record.user_query or ""):
                self._whole[text].append(record.time)
                for end in range(len(text)):
                    self._begun[text[: end + 1]].append(record.time)

    def covers(self, record: SearchRecord | EventRecord) -> bool:
        is_keystroke = isinstance(record, SearchRecord) and record.query_attributes.source == "typing"
        times = (self._begun if is_keystroke else self._whole).get(letters(record.user_query or ""), ())
        return any(abs(record.time - time) <= MAX_DELAY for time in times)
