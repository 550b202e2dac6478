"""What a rewrite changed for one search, and the file in which shadow mode keeps that."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from filelock import FileLock

from es_plugin.site.matches import Matches
from search_core.events import without_addresses
from search_core.home import write_atomically
from site_proxy.messages import Reply
from site_proxy.protocol import Improved, Page, SiteRequest, Verdict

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
    request: SiteRequest, matches: Mapping[str, Matches], original: Reply, improved: Improved, added_seconds: float
) -> list[Comparison]:
    before = request.pages(original)
    after = request.pages(improved.reply) if improved.verdict is Verdict.ANSWERED else {}
    return [
        Comparison(
            datetime.now(UTC).replace(microsecond=0),
            without_addresses(search.text),
            (corrected := matches[search.text].corrected) and without_addresses(corrected),
            _side(before[search.position]),
            _side(after[search.position]) if search.position in after else None,
            round(added_seconds * 1000, 1),
        )
        for search in request.searches
        if search.position in improved.positions and search.position in before
    ]


def _side(page: Page) -> Side:
    return Side(max(page.total, len(page.ids)), page.ids[:_SHOWN])


def latest_comparisons(path: Path, size: int) -> list[Comparison]:
    """Those in the last `size` bytes of the file. A line that is cut off at either end is left out."""
    comparisons = []
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(path.stat().st_size - size, 0))
        for line in file:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                comparisons.append(msgspec.json.decode(line, type=Comparison))
    return comparisons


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
    """Compares one search at a time, after its caller has the reply. What it cannot keep up with is dropped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turn = asyncio.Lock()
        self._waiting: set[asyncio.Task[None]] = set()

    def record(self, job: Callable[[], Awaitable[list[Comparison] | str]]) -> None:
        if len(self._waiting) < _MAX_WAITING:
            self._waiting.add(task := asyncio.create_task(self._work(job)))
            task.add_done_callback(self._waiting.discard)

    async def _work(self, job: Callable[[], Awaitable[list[Comparison] | str]]) -> None:
        async with self._turn:
            try:
                if isinstance(comparisons := await job(), list) and comparisons:
                    await asyncio.to_thread(self._append, comparisons)
            except Exception as error:
                log.warning("A search was not compared: %r", error)

    def _append(self, comparisons: list[Comparison]) -> None:
        with _lock(self._path):
            self._path.touch(_PRIVATE)
            if self._path.stat().st_size < _MAX_FILE:
                with self._path.open("ab") as file:
                    file.write(msgspec.json.Encoder().encode_lines(comparisons))
