"""The nightly reindex and refresh."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

import filelock
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger

from moocsearch.background import run_in_background
from search_core.errors import BusyError, MoocsearchError, SettingsError
from search_core.home import Home
from search_core.settings import Schedule

log = logging.getLogger(__name__)

_BUSY_PAUSES = (10, 60, 300, 900, 1800)


def run_nightly(home: Home, settings: Schedule, now: bool, ready: Callable[[datetime], None]) -> None:
    home.state()
    hour, minute = map(int, settings.at.split(":"))
    try:
        trigger = CronTrigger(hour=hour, minute=minute, timezone=settings.timezone or None)
    except (KeyError, ValueError, OSError):
        raise SettingsError(f"There is no time zone {settings.timezone!r}. Name one such as Europe/Paris.") from None
    try:
        lock = filelock.FileLock(home.path / "schedule.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise BusyError(f"{home.path} already has a scheduler. Stop that one first.") from None
    # The work stays in this thread, so that a signal ends it. A night missed while the machine slept is made up once.
    due, scheduler = threading.Event(), BackgroundScheduler(timezone=trigger.timezone)
    scheduler.add_job(due.set, trigger, coalesce=True, misfire_grace_time=None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with lock:
        scheduler.start()
        ready(trigger.get_next_fire_time(None, datetime.now(UTC)))
        if now:
            due.set()
        while due.wait():
            due.clear()
            _night(home)


def _night(home: Home) -> None:
    """A source that cannot be read tonight is no reason not to learn."""
    for command in ("index", "refresh"):
        try:
            _patiently(home, command)
            log.info("Finished %s", command)
        except MoocsearchError as error:
            log.error("Could not %s: %s", command, error)


def _patiently(home: Home, command: str) -> None:
    for pause in _BUSY_PAUSES:
        try:
            return run_in_background(home, command, "--quiet")
        except BusyError:
            time.sleep(pause)
    return run_in_background(home, command, "--quiet")
