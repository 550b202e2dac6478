"""Checks of what a home writes: its events, and the next bundle."""

import os
import shutil
from datetime import UTC, datetime, timedelta

from feedback_loop.events.log import EVENTS_FILE, KEY_FILE
from feedback_loop.events.sqlite import SqliteStore
from moocsearch.doctor.finding import Verdict
from promotion.history import served_versions
from search_core.edits.log import EditLog
from search_core.events import EPOCH, EventRecord, SearchRecord
from search_core.home import Home
from search_core.settings import Settings

#: A running server moves a record to the cluster within seconds.
_OVERDUE = timedelta(minutes=1)
_SPARE_BYTES = 1 << 30


def check_events(home: Home, settings: Settings) -> Verdict:
    if not settings.events.enabled:
        return "ok", "They are switched off."
    file = home.path / EVENTS_FILE
    for path in (home.path, file, home.path / KEY_FILE):
        if path.exists() and not os.access(path, os.R_OK | (0 if path.name == KEY_FILE else os.W_OK)):
            return "fail", f"This user may not use {path}. Check its owner, and that its disk is not read-only."
    # Without a cluster nothing is overdue, and the empty span only shows that the file can be read.
    store, until = SqliteStore(file), datetime.now(UTC) - _OVERDUE if settings.engine.urls else EPOCH
    waiting = sum(1 for _ in store.read(SearchRecord, EPOCH, until))
    waiting += sum(1 for _ in store.read(EventRecord, EPOCH, until))
    if waiting:
        return "warn", (
            f"Records waiting for the cluster: {waiting:,}. A running `serve` or `proxy` sends them, or logs why not."
        )
    return "ok", f"{file.name} can be written."


def check_edits(home: Home) -> Verdict:
    count = len(EditLog(home).read())
    return "ok", f"Courses with an edit: {count:,}."


def check_disk(home: Home) -> Verdict:
    """A run writes its bundle before it deletes the oldest."""
    free = shutil.disk_usage(next(path for path in (home.path, *home.path.parents) if path.exists())).free
    needed = _largest_bundle(home)
    room = f"{free / 1e9:,.1f} GB is free"
    if free < needed:
        return "fail", f"{room}, and the next bundle needs about {needed / 1e6:,.0f} MB. Make room in {home.path}."
    if free < needed + _SPARE_BYTES:
        return "warn", f"{room}, which leaves little beside the next bundle. Make room in {home.path}."
    return "ok", f"{room}."


def _largest_bundle(home: Home) -> int:
    folders = map(home.bundle_folder, served_versions(home))
    return max((sum(path.stat().st_size for path in folder.rglob("*")) for folder in folders), default=0)
