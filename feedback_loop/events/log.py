"""A home's searches and events, wherever they are kept.

Every record is first written to the home's own file. With a cluster it then moves there, so an outage loses none.
"""

import hmac
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from itertools import islice

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from es_plugin.cluster.ubi import ClusterStore
from feedback_loop.events.ownership import records_of
from feedback_loop.events.sqlite import SqliteStore
from feedback_loop.events.visits import letters
from search_core.disk import stamp_of
from search_core.errors import StoreError
from search_core.events import EPOCH, EventRecord, ExperimentSnapshot, Record, SearchRecord, Store
from search_core.home import Home
from search_core.settings import Settings, load_settings
from site_proxy.comparison import SHADOW_FILE, drop_comparisons

EVENTS_FILE, KEY_FILE = "events.sqlite", "events.key"
_LAST = datetime(3000, 1, 1, tzinfo=UTC)
#: Bounds the memory and the size of one write.
_MOVED_AT_ONCE = 2000
#: Hexadecimal, for a million tags.
_TAG_DIGITS = 5


class EventLog:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._home = home
        self._settings = settings
        self._seen: object = None
        self._own = SqliteStore(home.path / EVENTS_FILE)
        # An erasure moves everything first, and must not overtake a batch that another process is still moving.
        self._moving = FileLock(home.path / "events.lock")

    def follow_engine(self) -> None:
        """An index run may move the home to another engine while a server runs."""
        if (stamp := stamp_of(self._home.settings_file)) == self._seen:
            return
        if (engine := load_settings(self._home).engine) != self._settings.engine:
            self._settings = replace(self._settings, engine=engine)
            vars(self).pop("_store", None)
        self._seen = stamp

    def hashed(self, client: str) -> str:
        """Without the home's key, nobody can test a guess at who this is."""
        return self.digest(b"client:" + client.encode(errors="replace"))

    def tag(self, address: bytes) -> str:
        """So short that thousands of addresses share it, and even the home's key leads back to none of them."""
        return self.digest(b"sender:" + address)[:_TAG_DIGITS]

    def digest(self, content: bytes) -> str:
        return hmac.digest(self._key, content, "sha256")[:16].hex()

    def add(self, kind: type[Record], records: Sequence[Record]) -> None:
        self._own.add(kind, records)

    def publish(self, snapshot: ExperimentSnapshot) -> None:
        """For a dashboard, which only a cluster has. The same figures are stored once."""
        if self._store is not self._own:
            now, name = datetime.now(UTC), self.digest(msgspec.json.encode(snapshot))
            event = EventRecord(
                event_id=name, action_name="experiment", timestamp=now, received=now, experiment=snapshot
            )
            self.add(EventRecord, [event])
            self.move()

    def read(self, kind: type[Record], since: datetime = EPOCH) -> Iterator[Record]:
        """In any order, and never a record past the retention period."""
        self.move()
        return self._store.read(kind, max(since, self._oldest()), _LAST)

    def move(self) -> None:
        if self._store is not self._own:
            with self._moving:
                self._move(SearchRecord)
                self._move(EventRecord)

    def expire(self) -> None:
        oldest = self._oldest()
        drop_comparisons(self._home.path / SHADOW_FILE, lambda one: one.time < oldest)
        for store in dict.fromkeys((self._own, self._store)):
            store.delete(SearchRecord, [one.id for one in store.read(SearchRecord, EPOCH, oldest)])
            store.delete(EventRecord, [one.id for one in store.read(EventRecord, EPOCH, oldest)])
        self._own.checkpoint()

    def of_client(self, client: str | None) -> tuple[list[SearchRecord], list[EventRecord]]:
        """None is everybody. Records past the retention period count too, for as long as they are stored."""
        self.move()
        searches = partial(self._store.read, SearchRecord, EPOCH, _LAST)
        events = list(self._store.read(EventRecord, EPOCH, _LAST))
        return (list(searches()), events) if client is None else records_of(self.hashed(client), searches, events)

    def erase(self, client: str | None) -> tuple[int, int]:
        """Gives the number of searches and of events. Traces of them stay in the home's file until `scrub`."""
        searches, events = self.of_client(client)
        # Shadow mode records no client, so its lines go by their text.
        texts = {letters(one.user_query or "") for each in (searches, events) for one in each}
        drop_comparisons(self._home.path / SHADOW_FILE, lambda one: client is None or letters(one.text) in texts)
        # Those with no client id go first: after a failure, only the others could lead to them again.
        for is_claimed in (False, True):
            self._store.delete(SearchRecord, [one.id for one in searches if bool(one.client_id) == is_claimed])
            self._store.delete(EventRecord, [one.id for one in events if bool(one.client_id) == is_claimed])
        return len(searches), len(events)

    def scrub(self) -> None:
        if not self._own.scrub():
            raise StoreError("The records are deleted, but a running read keeps traces on the disk. Erase again.")

    @cached_property
    def application(self) -> str:
        """Tells this home's records from others on the same cluster."""
        return f"moocsearch-{self.digest(b'application')[:10]}"

    @cached_property
    def _key(self) -> bytes:
        try:
            return self._home.secret(KEY_FILE)
        except OSError as error:
            raise StoreError(
                f"{KEY_FILE} cannot be used ({error.strerror}). Check the home's permissions and free disk space."
            ) from None

    @cached_property
    def _store(self) -> Store:
        engine = self._settings.engine
        return ClusterStore(engine, self.application) if engine.urls else self._own

    def _oldest(self) -> datetime:
        return datetime.now(UTC) - timedelta(self._settings.events.retention_days)

    def _move(self, kind: type[Record]) -> None:
        while records := list(islice(self._own.read(kind, EPOCH, _LAST), _MOVED_AT_ONCE)):
            self._store.add(kind, records)
            self._own.delete(kind, [one.id for one in records])
