"""Takes up a file of the home again whenever it changes, so that no server needs a restart."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

from search_core.disk import stamp_of

log = logging.getLogger(__name__)


class Follower:
    """`load` takes up the file. If it fails, what it took up earlier stays in use, and `fault` has the reason.

    A fault that is `transient` is tried again after `retry_seconds`. Any other waits for the next change.
    Make the follower before the first load, so that no change falls between the two.
    """

    def __init__(
        self,
        file: Path,
        load: Callable[[], None],
        complaint: str,
        transient: tuple[type[Exception], ...] = (),
        retry_seconds: float = 10,
    ) -> None:
        self.fault = ""
        self._file = file
        self._load = load
        self._complaint = complaint
        self._transient = transient
        self._retry_seconds = retry_seconds
        self._seen = stamp_of(file)
        self._retry_at = math.inf

    def is_due(self) -> bool:
        return stamp_of(self._file) != self._seen or time.monotonic() > self._retry_at

    def update(self) -> None:
        """One caller at a time. It stays due until the load has ended, so that others can wait for it."""
        if not self.is_due():
            return
        stamp, retry_at = stamp_of(self._file), math.inf
        try:
            self._load()
            self.fault = ""
        except Exception as error:
            log.error("%s: %s", self._complaint, error)
            self.fault = str(error)
            if isinstance(error, self._transient):
                retry_at = time.monotonic() + self._retry_seconds
        self._seen, self._retry_at = stamp, retry_at
