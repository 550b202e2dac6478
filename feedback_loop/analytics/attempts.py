"""A search as an operator counts it: once, however often the learner turned its pages, filtered it or sorted it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from feedback_loop.events.visits import Visit
from search_core.events import OPENING, SearchRecord, query_key

#: One learner's searches for a text are one search, unless so long passes between two of them.
_SAME_SITTING = timedelta(minutes=30)
#: Where nothing names the learner, other filters on the same text are taken for theirs only so soon afterwards.
_SOON = timedelta(minutes=2)
#: A learner who types on within this time had only paused.
_PAUSE = timedelta(seconds=30)
#: A learner who deletes no more than so many letters is mending the text, and not starting another.
_MENDED_LETTERS = 4
#: Bounds the work for one pause on a busy site.
_MAX_LOOKAHEAD = 500
_FEEDBACK = OPENING | {"relevant", "not_relevant"}


@dataclass(slots=True)
class Attempt:
    #: The first page, as it first was.
    search: SearchRecord
    client: str | None
    #: Of its last page.
    latest: datetime
    #: The names of the actions on any of its pages, and the `narrowing` of each.
    actions: set[str] = field(default_factory=set)
    narrowings: set[int] = field(default_factory=set)

    @property
    def is_clicked(self) -> bool:
        return not OPENING.isdisjoint(self.actions)

    @property
    def is_empty(self) -> bool:
        return not self.search.query_attributes.total

    def take(self, visit: Visit) -> None:
        attributes = visit.search.query_attributes
        self.client, self.latest = self.client or visit.client, visit.search.time
        self.actions.update(["click"] if attributes.source == "suggestion" else (name for name, _ in visit.actions))
        self.narrowings.add(attributes.narrowing)


def attempts_of(visits: Sequence[Visit]) -> list[Attempt]:
    """`visits` are in order of time. Browsing with no text is no search."""
    attempts: list[Attempt] = []
    of_client, of_text = dict[tuple[str, str | None], Attempt](), dict[str, Attempt]()
    for visit in _without_pauses(visits):
        attributes, time = visit.search.query_attributes, visit.search.time
        if not (key := attributes.key):
            continue
        attempt = of_client.get((key, visit.client)) if visit.client else None
        if not attempt or time - attempt.latest > _SAME_SITTING:
            attempt = last if (last := of_text.get(key)) and _goes_on_from(last, visit) else None
        if attempt is None:
            if attributes.start:
                continue
            attempts.append(attempt := Attempt(visit.search, visit.client, time))
        attempt.take(visit)
        of_text[key] = of_client[key, attempt.client] = attempt
    return attempts


def count_clients(attempts: Iterable[Attempt]) -> int:
    return len({one.client for one in attempts if one.client})


def count_askers(attempts: Sequence[Attempt]) -> int:
    """Searches that name no client may be one learner's, and count for half a client each."""
    return count_clients(attempts) + math.ceil(sum(not one.client for one in attempts) / 2)


def _goes_on_from(last: Attempt, visit: Visit) -> bool:
    """For the last search of the same text, where no client id shows that it is the same learner's."""
    attributes, since = visit.search.query_attributes, visit.search.time - last.latest
    if last.client and visit.client:
        return False
    if attributes.start or attributes.refines:
        return since <= _SAME_SITTING
    return since <= _SOON and attributes.narrowing not in (0, *last.narrowings)


def _without_pauses(visits: Sequence[Visit]) -> Iterator[Visit]:
    for at, visit in enumerate(visits):
        is_as_typed = visit.search.query_attributes.source in ("typing", "proxy")
        may_be_pause = is_as_typed and visit.client and _FEEDBACK.isdisjoint(name for name, _ in visit.actions)
        if not (may_be_pause and _is_typed_over(visits, at)):
            yield visit


def _is_typed_over(visits: Sequence[Visit], at: int) -> bool:
    """Whether the learner soon went on with the text, or mended its end. Their next search may not name them yet."""
    paused = visits[at]
    text = query_key(paused.search.user_query)
    for later in map(visits.__getitem__, range(at + 1, min(at + _MAX_LOOKAHEAD, len(visits)))):
        if later.search.time - paused.search.time > _PAUSE:
            break
        if later.client not in (None, paused.client):
            continue
        other, source = query_key(later.search.user_query), later.search.query_attributes.source
        if other == text and source == "suggestion":
            return True
        if other != text and other.startswith(text):
            # A site that searches only on Enter has no pauses, and there a longer text is a second search.
            return paused.search.query_attributes.source == "typing" or other[len(text)] != " "
        if other != text and later.client:
            return paused.search.query_attributes.source == "typing" and _is_mended(text, other)
    return False


def _is_mended(text: str, other: str) -> bool:
    return other.startswith(text[: len(text) - min(_MENDED_LETTERS, len(text) // 2)])
