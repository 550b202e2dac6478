"""The rate at which one server takes events, from all senders together."""

import math
import threading
import time
from collections.abc import Callable

from werkzeug.exceptions import TooManyRequests

from search_core.settings import Events


class EventRate:
    """A token bucket that a batch may overdraw, so that a request can be refused before its body is parsed."""

    def __init__(self, settings: Events, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings = settings
        self._clock = clock
        self._lock = threading.Lock()
        self._left, self._counted_at = float(settings.burst), clock()

    def check(self) -> None:
        if (left := self.spend(0)) < 1:
            seconds = math.ceil((1 - left) / self._settings.per_second)
            raise TooManyRequests(
                f"Events are arriving too fast. Send these again in {seconds} s.", retry_after=seconds
            )

    def spend(self, events: int) -> float:
        """Gives what is left."""
        with self._lock:
            now = self._clock()
            earned = (now - self._counted_at) * self._settings.per_second
            self._left, self._counted_at = min(self._left + earned, self._settings.burst) - events, now
            return self._left
