"""A server's watch over the live experiment, which is what stops a loser while nobody is looking."""

import logging
import time
from collections.abc import Callable

from feedback_loop.events.log import EventLog
from feedback_loop.experiments.control import review
from search_core.experiment import live_among, read_experiments
from search_core.home import Home

log = logging.getLogger(__name__)

_LEAST_PAUSE_SECONDS = 2
#: The pause is so many times as long as a review took, which leaves the processor to searches.
_PAUSE_FACTOR = 50
_MAX_PAUSE_SECONDS = 900


def watch(home: Home, events: EventLog, take_up: Callable[[], object]) -> None:
    """Never returns. `take_up` follows each review, so that no learner waits for the server to take up its outcome."""
    pause, complaint = float(_LEAST_PAUSE_SECONDS), ""
    while True:
        time.sleep(pause)
        started = time.thread_time()
        try:
            if live_among(read_experiments(home)):
                review(home, events)
                take_up()
            complaint = ""
        except Exception as error:
            if str(error) != complaint:
                log.error("The experiment cannot be judged for now: %s", error)
            complaint = str(error)
        pause = min(max(_PAUSE_FACTOR * (time.thread_time() - started), _LEAST_PAUSE_SECONDS), _MAX_PAUSE_SECONDS)
