"""What a rewrite changed for one search, and the file in which shadow mode keeps that."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from search_core.events import without_addresses
from search_core.home import write_atomically
from site_proxy.replies import Reply
from site_proxy.searches import Rewritten
from site_proxy.upstream import Upstream

log = logging.getLogger(__name__)

SHADOW_FILE = "shadow.jsonl"
_MAX_FILE = 100 << 20
_MAX_WAITING = 100
_SHOWN = 10
#: The file holds what learners typed.
_PRIVATE = 0o600


class Side(msgspec.Struct, frozen=True):
    total: int
    ids: list[str]


class Comparison(msgspec.Struct, frozen=True):
    time: datetime
    text: str
    corrected: str | None
    before: Side
    #: None if the cluster rejected the rewritten request.
    after: Side | None
    added_ms: float


def compare(
    original: Reply, seconds: float, rewrite: Callable[[], Rewritten | None], upstream: Upstream
) -> list[Comparison]:
    """Runs the rewritten request beside an original that took so many seconds."""
    started = time.perf_counter()
    if original.status >= 300 or not (rewritten := rewrite()):
        return []
    reply = Reply.read(upstream.send(rewritten.message))
    added = round((time.perf_counter() - started - seconds) * 1000, 1)
    before, after = original.parts(), [] if reply.is_rejection(rewritten.changes) else reply.parts()
    return [
        Comparison(
            datetime.now(UTC).replace(microsecond=0),
            without_addresses(change.text),
            (corrected := change.answer.matched.corrected) and without_addresses(corrected),
            _side(before[change.position]),
            _side(after[change.position]) if after else None,
            added,
        )
        for change in rewritten.changes
        if before
    ]


def _side(reply: dict[str, Any]) -> Side:
    hits = reply.get("hits", {})
    ids = [str(hit.get("_id")) for hit in hits.get("hits", ())]
    total = reply.get("count", hits.get("total", len(ids)))
    return Side(total["value"] if isinstance(total, dict) else total, ids[:_SHOWN])


def drop_comparisons(path: Path, is_dropped: Callable[[Comparison], bool]) -> None:
    """A line that cannot be read goes too, since nothing else would ever remove it."""

    def is_kept(line: bytes) -> bool:
        try:
            return not is_dropped(msgspec.json.decode(line, type=Comparison))
        except (msgspec.DecodeError, UnicodeDecodeError):
            return False

    if not path.exists():
        return
    with _lock(path):
        lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
        if not (kept := list(filter(is_kept, lines))):
            path.unlink(missing_ok=True)
        elif len(kept) < len(lines):
            write_atomically(path, b"".join(kept), _PRIVATE)


def _lock(path: Path) -> FileLock:
    """Held to change the file, so that a running proxy loses no line to another process's rewrite."""
    return FileLock(path.with_suffix(".lock"))


class Shadow:
    """One thread does the work after the caller has its reply. What it cannot keep up with is dropped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._jobs = queue.Queue[Callable[[], list[Comparison]]](_MAX_WAITING)
        threading.Thread(target=self._work, daemon=True).start()

    def record(self, job: Callable[[], list[Comparison]]) -> None:
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            log.debug("A search was not compared, since too many are waiting")

    def _work(self) -> None:
        while True:
            job = self._jobs.get()
            try:
                if comparisons := job():
                    self._append(comparisons)
            except Exception as error:
                log.warning("A search was not compared: %r", error)

    def _append(self, comparisons: list[Comparison]) -> None:
        with _lock(self._path):
            self._path.touch(_PRIVATE)
            if self._path.stat().st_size < _MAX_FILE:
                with self._path.open("ab") as file:
                    file.write(msgspec.json.Encoder().encode_lines(comparisons))
