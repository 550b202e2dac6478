"""What each client did with each course shown for a text. A client counts once for each, however often it acts."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from course_ranking.request import MAX_TEXT
from feedback_loop.events.visits import Visit
from search_core.events import OPENING

#: No client or sender counts for more texts than this, or for more courses of one text.
_TEXTS_PER_CLIENT = 100
_MAX_COURSES = 50
#: A thumb for the whole search speaks of so many first results, if none was chosen.
_FIRST = 3
#: One fold tests, one validates and three train.
_FOLDS = 5

#: What a client's actions are for: training the parts, choosing among them, or testing the whole candidate.
Split = Literal["training", "validation", "test"]


@dataclass(slots=True)
class Impression:
    #: From 0.
    position: int
    clicked: bool = False
    enrolled: bool = False
    #: From 0 to 1.
    up: float = 0
    down: float = 0

    @property
    def is_acted_on(self) -> bool:
        return bool(self.clicked or self.up or self.down)


@dataclass(frozen=True)
class Session:
    """One client and one text."""

    #: Its sender, if that is known.
    client: str
    key: str
    #: As it was typed, with its spelling corrected.
    text: str
    seen: dict[str, Impression]

    @property
    def has_feedback(self) -> bool:
        return any(one.is_acted_on for one in self.seen.values())


def sessions_of(visits: Iterable[Visit]) -> list[Session]:
    """A visit that nobody claims is left out, or a flood of bare searches could bury every course of a text.

    However many client ids a sender shows, it counts as one client does.
    """
    sessions: dict[tuple[str, str], Session] = {}
    texts_of: dict[str, set[str]] = defaultdict(set)
    for visit in sorted(visits, key=lambda visit: (not visit.sender, -visit.search.time.timestamp())):
        attributes = visit.search.query_attributes
        if visit.client is None or not attributes.key or attributes.source == "suggestion":
            continue
        counted = [texts_of[name] for name in (visit.client, visit.sender) if name]
        if all(attributes.key not in texts and len(texts) < _TEXTS_PER_CLIENT for texts in counted):
            text = " ".join((attributes.corrected or visit.search.user_query).split())[:MAX_TEXT]
            sessions[visit.client, attributes.key] = Session(visit.sender or visit.client, attributes.key, text, {})
            for texts in counted:
                texts.add(attributes.key)
        if session := sessions.get((visit.client, attributes.key)):
            _merge(session.seen, visit)
    return [session for session in sessions.values() if session.seen]


def is_held_out(name: str) -> bool:
    """A fifth of clients, or of texts. The choice never changes, so no incumbent was trained on what judges it."""
    return _fold(name) == 0


def split_of(client: str) -> Split:
    return "test" if is_held_out(client) else "validation" if _fold(client) == 1 else "training"


def _fold(name: str) -> int:
    return zlib.crc32(name.encode()) % _FOLDS


def _merge(seen: dict[str, Impression], visit: Visit) -> None:
    for course, one in zip(visit.search.query_response_hit_ids, seen_in(visit), strict=True):
        if course in seen:
            if one.is_acted_on and not seen[course].is_acted_on:
                seen[course] = one
        elif len(seen) < _MAX_COURSES:
            seen[course] = one


def seen_in(visit: Visit) -> list[Impression]:
    actions, start = visit.actions, visit.search.query_attributes.start
    shown = [Impression(start + place) for place in range(len(visit.search.query_response_hit_ids))]
    for name, place in actions:
        if place is not None:
            one = shown[place]
            one.clicked |= name in OPENING
            one.enrolled |= name == "enroll"
            one.up, one.down = max(one.up, name == "relevant"), max(one.down, name == "not_relevant")
    meant = [one for one in shown if one.clicked] or shown[:_FIRST]
    for one in meant:
        if not one.up and not one.down:
            one.up = (("relevant", None) in actions) / len(meant)
            one.down = (("not_relevant", None) in actions) / len(meant)
    return shown
