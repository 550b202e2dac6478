"""Events as learners' browsers send them, and the little of each that is kept."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta

from course_ranking.request import MAX_TEXT
from feedback_loop.events.log import EventLog
from search_core.events import EventAttributes, EventObject, EventRecord, Position, without_addresses

#: Bounds the time for which one request holds the store.
MAX_EVENTS = 5000

Name = Annotated[str, Meta(max_length=100)]


class SentObject(msgspec.Struct, frozen=True):
    object_id: Annotated[str, Meta(max_length=2048)] | int | None = None


class SentPosition(msgspec.Struct, frozen=True):
    #: UBI sets no minimum. Ours start at 1, so a lower one says nothing of the place.
    ordinal: Annotated[int, Meta(le=1_000_000)] | None = None


class SentAttributes(msgspec.Struct, frozen=True):
    object: SentObject | None = None
    position: SentPosition | None = None


class Event(msgspec.Struct, frozen=True):
    """A User Behavior Insights event. Its other fields are allowed, and not stored."""

    action_name: Annotated[str, Meta(min_length=1, max_length=100)]
    timestamp: datetime
    query_id: Name | None = None
    client_id: Name | None = None
    user_id: Name | None = None
    session_id: Name | None = None
    user_query: Annotated[str, Meta(max_length=MAX_TEXT)] | None = None
    event_attributes: SentAttributes | None = None


Events = Annotated[list[Event], Meta(max_length=MAX_EVENTS)]


def stored_event(event: Event, log: EventLog, sender: str | None) -> EventRecord:
    client, sent = event.client_id or event.user_id or event.session_id, event.event_attributes or SentAttributes()
    course = sent.object.object_id if sent.object else None
    ordinal = max(sent.position.ordinal or 0, 0) if sent.position else 0
    attributes = EventAttributes(None if course in (None, "") else EventObject(str(course)), Position(ordinal))
    return EventRecord(
        event_id=log.digest(msgspec.json.encode(event)),
        action_name=event.action_name,
        timestamp=event.timestamp.replace(tzinfo=event.timestamp.tzinfo or UTC),
        received=datetime.now(UTC),
        client_id=log.hashed(client) if client else None,
        sender=sender,
        query_id=event.query_id,
        user_query=event.user_query and without_addresses(event.user_query),
        event_attributes=attributes if attributes.object or ordinal else None,
    )
