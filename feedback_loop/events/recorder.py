"""How a server writes to the log: searches in the background, and events before it answers."""

import atexit
import logging
import threading
import time
from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from feedback_loop.events.intake import Event, stored_event
from feedback_loop.events.log import EventLog
from search_core.errors import NotFoundError, StoreError
from search_core.events import EventRecord, SearchRecord, without_addresses
from search_core.home import Home
from search_core.settings import Settings

log = logging.getLogger(__name__)

#: Searches are written in batches, off the request's path. A crash loses about this much of them.
_PAUSE_SECONDS = 0.5
#: A store that failed is left alone for a while, so that it is not flooded and nor is the log.
_RETRY_SECONDS = 10
#: Retention is counted in days, so an hourly sweep is exact enough.
_EXPIRY_SECONDS = 3600
#: While the disk is full or stalled, the oldest searches beyond this many are dropped.
_MAX_WAITING = 20_000


class Recorder:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.log = EventLog(home, settings)
        self.enabled = settings.events.enabled
        self._waiting = deque[SearchRecord](maxlen=_MAX_WAITING)
        self._flushing = threading.Lock()

    def start(self) -> "Recorder":
        """The cluster has a thread of its own, so that its stalls keep nothing from the disk."""
        threading.Thread(target=self._keep_flushing, daemon=True).start()
        threading.Thread(target=self._keep_tidy, daemon=True).start()
        atexit.register(self.flush)
        return self

    def searched(self, search: SearchRecord) -> None:
        if self.enabled:
            self._waiting.append(search)

    def check_enabled(self) -> None:
        if not self.enabled:
            raise NotFoundError("This server takes no events. Its operator can set events.enabled.")

    def accept(self, events: Sequence[Event], sender: str | None) -> None:
        self.log.add(EventRecord, [stored_event(event, self.log, sender) for event in events])

    def flush(self) -> bool:
        """False if the store failed. The searches then wait for the next flush, since events will name them."""
        with self._flushing:
            searches = [self._waiting.popleft() for _ in range(len(self._waiting))]
            try:
                self.log.add(SearchRecord, list(map(self._private, searches)))
            except StoreError as error:
                log.error("%d searches are not logged yet: %s", len(searches), error)
                self._waiting.extendleft(searches[::-1][: _MAX_WAITING - len(self._waiting)])
                return False
            except Exception as error:
                log.error("%d searches were not logged: %s", len(searches), error)
        return True

    def _private(self, search: SearchRecord) -> SearchRecord:
        attributes, text = search.query_attributes, without_addresses(search.user_query)
        if text != search.user_query:
            attributes = replace(attributes, key=without_addresses(attributes.key), corrected=None)
        client = self.log.hashed(search.client_id) if search.client_id else None
        return replace(search, user_query=text, query_attributes=attributes, client_id=client)

    def _keep_flushing(self) -> None:
        while True:
            time.sleep(_PAUSE_SECONDS if self.flush() else _RETRY_SECONDS)

    def _keep_tidy(self) -> None:
        expire_at = 0.0
        while True:
            time.sleep(_PAUSE_SECONDS)
            try:
                self.log.follow_engine()
                if time.monotonic() >= expire_at:
                    expire_at = time.monotonic() + _EXPIRY_SECONDS
                    self.log.expire()
                self.log.move()
            except Exception as error:
                log.error("Events stay in the home for now: %s", error)
                time.sleep(_RETRY_SECONDS)
