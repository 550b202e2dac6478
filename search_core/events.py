"""What is stored of searches and of learners' actions, in the User Behavior Insights schema."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, Protocol, TypeVar

import msgspec

from search_core.analysis import fold

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
#: `typing` is a page's search for a text that the learner may not have finished.
#: `suggestion` is a text for which the learner opened a suggested course, which is then its one result.
Source = Literal["api", "page", "typing", "suggestion", "proxy"]
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\b\d{1,3}(?:\.\d{1,3}){3}\b")
#: The actions that open a course.
OPENING = frozenset(("click", "enroll"))


class Contest(msgspec.Struct, frozen=True):
    """A search's part in an experiment."""

    id: str
    #: For each of the first results, its pair's stake: above 0 for the challenger's pick, and below for the other.
    credits: tuple[float, ...] = ()
    #: 1 if only the challenger found anything, and -1 if only the served ranking did.
    unopposed: int = 0

    @property
    def is_open(self) -> bool:
        """Whether a learner could show a preference."""
        return bool(self.credits or self.unopposed)

    @classmethod
    def of(cls, experiment: str, credits: Sequence[float]) -> "Contest":
        end = max((place + 1 for place, credit in enumerate(credits) if credit), default=0)
        return cls(experiment, tuple(credits[:end]))


class QueryAttributes(msgspec.Struct, frozen=True, kw_only=True):
    #: The `query_key` of the corrected text, or else of the typed one.
    key: str
    corrected: str | None = None
    total: int
    #: Results before the first one shown.
    start: int = 0
    filtered: bool = False
    #: A short digest of its filters and sort. Through our own API and pages, it is 0 where there are none.
    narrowing: int = 0
    #: A page knows that it only changes the filters, sort or spelling of the learner's last search.
    refines: bool = False
    #: None where some result is about the text. Else how many deviations above chance the nearest one is, or 0.
    nearness: float | None = None
    experiment: Contest | None = None
    source: Source = "api"
    bundle: str = ""
    degraded: tuple[str, ...] = ()
    #: `total`, and for an uncached search `rewrite`, `match`, `rerank` and `present`. The proxy adds `cluster`.
    milliseconds: dict[str, float] = {}


class SearchRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    TABLE: ClassVar[str] = "ubi_queries"
    TIME: ClassVar[str] = "timestamp"

    query_id: str
    timestamp: datetime
    user_query: str
    query_response_hit_ids: tuple[str, ...]
    query_attributes: QueryAttributes
    #: Hashed by the time that it is stored.
    client_id: str | None = None
    #: As in an `EventRecord`. Only a search with a client id has one, since no other teaches anything.
    sender: str | None = None

    @classmethod
    def of_now(
        cls,
        query_id: str,
        text: str,
        hit_ids: Iterable[str],
        client_id: str | None = None,
        sender: str | None = None,
        **attributes: Any,
    ) -> "SearchRecord":
        """`attributes` are those of `QueryAttributes`, but for the key."""
        return cls(
            query_id=query_id,
            timestamp=datetime.now(UTC),
            user_query=text,
            query_response_hit_ids=tuple(hit_ids),
            query_attributes=QueryAttributes(key=query_key(attributes.get("corrected") or text), **attributes),
            client_id=client_id,
            sender=sender,
        )

    @property
    def id(self) -> str:
        return self.query_id

    @property
    def time(self) -> datetime:
        return self.timestamp


class EventObject(msgspec.Struct, frozen=True):
    object_id: str


class Position(msgspec.Struct, frozen=True):
    #: From 1, counted over all pages. 0 is a place that is not known.
    ordinal: int = 0


class Votes(msgspec.Struct, frozen=True):
    """One round of the concept game. Only our own server writes these."""

    #: The `name_key` of each candidate that was flagged as unrelated, and of each that was shown and left.
    flagged: tuple[str, ...]
    left: tuple[str, ...]
    #: The planted cards that were got right, and wrong.
    passed: int
    failed: int


class ExperimentSnapshot(msgspec.Struct, frozen=True):
    """An experiment's result at one time, for a dashboard. Only our own code writes these."""

    id: str
    change: str
    verdict: str
    searches: int
    wins: int
    losses: int


class EventAttributes(msgspec.Struct, frozen=True, omit_defaults=True):
    #: A course. With none, the event is about the whole search.
    object: EventObject | None = None
    #: UBI requires it. A default from a factory is written out, where a plain one would be left out.
    position: Position = msgspec.field(default_factory=Position)
    votes: Votes | None = None


class EventRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    TABLE: ClassVar[str] = "ubi_events"
    TIME: ClassVar[str] = "received"

    #: A digest of all that was sent, so that a retry is the same event.
    event_id: str
    action_name: str
    #: By the sender's clock, which may be wrong, and by ours.
    timestamp: datetime
    received: datetime
    client_id: str | None = None
    #: A tag that thousands of network addresses share. None is the site itself.
    sender: str | None = None
    query_id: str | None = None
    user_query: str | None = None
    event_attributes: EventAttributes | None = None
    experiment: ExperimentSnapshot | None = None

    @property
    def id(self) -> str:
        return self.event_id

    @property
    def time(self) -> datetime:
        return self.received

    @property
    def course(self) -> str | None:
        attributes = self.event_attributes
        return attributes.object.object_id if attributes and attributes.object else None

    @property
    def votes(self) -> Votes | None:
        return self.event_attributes.votes if self.event_attributes else None

    @property
    def ordinal(self) -> int | None:
        attributes = self.event_attributes
        return (attributes.position.ordinal or None) if attributes else None


Record = TypeVar("Record", SearchRecord, EventRecord)


class Store(Protocol):
    def add(self, kind: type[Record], records: Sequence[Record]) -> None:
        """They survive a crash once this returns. A record whose id is already stored is left as it was."""

    def read(self, kind: type[Record], since: datetime, until: datetime) -> Iterator[Record]:
        """All that were added with `since <= time < until`, in any order."""

    def delete(self, kind: type[Record], ids: Iterable[str]) -> None: ...


def query_key(text: str) -> str:
    """One spelling for a typed text, with its operators kept."""
    return " ".join(map(fold, text.split()))


def narrowing_of(filters: bytes) -> int:
    """Digits are left out, since some sites put the present time into every request."""
    return 1 + zlib.crc32(filters.translate(None, b"0123456789")) % 0xFFFF


def without_addresses(text: str) -> str:
    """People paste e-mail and network addresses into search boxes."""
    return _ADDRESS.sub("[address]", text)
