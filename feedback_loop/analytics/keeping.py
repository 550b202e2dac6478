"""Each period's overview, worked out seldom enough, and far enough away, to leave the server to its searches.

Run as a module, this is the worker process. It reads its task from standard input and answers on standard output.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from itertools import islice

from feedback_loop.analytics.overview import Overview, overview_of
from feedback_loop.analytics.periods import Period
from feedback_loop.events.log import EventLog
from search_core.errors import MoocsearchError
from search_core.events import EventRecord, SearchRecord
from search_core.home import Home
from search_core.settings import Settings

#: An overview is kept this many times as long as it took, so a small log looks live and a large one costs little.
_KEEPING_FACTOR = 50
_MAX_KEEPING_SECONDS = 300
#: Fewer searches and events than this take about as long as one search, and far less than starting a process.
_MANY_RECORDS = 1000
#: Searches come first, but on a busy machine the operator still gets a tenth of a processor.
_NICENESS = 10


class Overviews:
    def __init__(self, log: EventLog, home: Home, settings: Settings) -> None:
        self._log = log
        self._home = home
        self._settings = settings
        self._kept: dict[Period, tuple[float, Overview]] = {}
        self._working = threading.Lock()

    def of(self, period: Period) -> Overview:
        """One thread at a time reads the log. The others take the overview that they find, if there is one."""
        if self._working.acquire(blocking=period not in self._kept):
            try:
                if period not in self._kept or self._kept[period][0] <= time.monotonic():
                    self._kept[period] = self._read(period)
            finally:
                self._working.release()
        return self._kept[period][1]

    def _read(self, period: Period) -> tuple[float, Overview]:
        started, now = time.monotonic(), datetime.now(UTC)
        searches = list(islice(self._log.read(SearchRecord, period.start(now)), _MANY_RECORDS))
        events = list(islice(self._log.read(EventRecord, period.start(now)), _MANY_RECORDS))
        if len(searches) + len(events) < _MANY_RECORDS:
            overview = overview_of(searches, events, period, now)
        else:
            overview = _from_worker(self._home, self._settings, period, now)
        ended = time.monotonic()
        return ended + min(_KEEPING_FACTOR * (ended - started), _MAX_KEEPING_SECONDS), overview


def _from_worker(home: Home, settings: Settings, period: Period, now: datetime) -> Overview:
    """In the server, the work would hold the interpreter's lock for seconds, and its memory would never go back."""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-m", __name__], stdin=pipe, stdout=pipe, stderr=pipe) as worker:
        atexit.register(worker.terminate)
        os.setpriority(os.PRIO_PROCESS, worker.pid, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))
        answer, complaint = worker.communicate(pickle.dumps((home, settings, period, now)))
        atexit.unregister(worker.terminate)
    if worker.returncode < 0:
        raise MoocsearchError("The figures could not be worked out. Check the free memory, or choose a shorter period.")
    if worker.returncode:
        raise RuntimeError(f"The console's worker failed:\n{complaint.decode(errors='replace')}")
    outcome: Overview | MoocsearchError = pickle.loads(answer)
    if isinstance(outcome, MoocsearchError):
        raise outcome
    return outcome


def _work(home: Home, settings: Settings, period: Period, now: datetime) -> Overview | MoocsearchError:
    log, since = EventLog(home, settings), period.start(now)
    try:
        log.follow_engine()
        return overview_of(log.read(SearchRecord, since), log.read(EventRecord, since), period, now)
    except MoocsearchError as error:
        return error


if __name__ == "__main__":
    pickle.dump(_work(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
