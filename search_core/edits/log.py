"""The home's file of edits. After its heading, each line is a batch, which so counts whole or not at all."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import filelock
import msgspec

from search_core.bundle import Bundle
from search_core.edits.edit import Edit
from search_core.edits.layer import edited
from search_core.errors import BusyError, EditLogError
from search_core.home import Home, write_atomically

FORMAT = 1
#: A writer waits this long for another.
_BUSY_SECONDS = 30
#: The file is written anew once this many of its edits, and most of them, have given way to later ones.
_SUPERSEDED = 1000
_BATCH = msgspec.json.Decoder(list[Edit])


class _Heading(msgspec.Struct):
    format: int
    #: Differs each time that the file is written anew, which tells a reader to start over.
    mark: str = ""


class EditLog:
    """One thread at a time may use it. Any number of processes may each have one."""

    def __init__(self, home: Home) -> None:
        self._path = home.edits_file
        self._lock = filelock.FileLock(home.path / "edits.lock")
        self._start_over(b"")

    @property
    def last_number(self) -> int:
        return next((edit.number for edit in reversed(self.latest.values())), 0)

    def read(self) -> list[Edit]:
        """Reads what is new in the file, and gives `latest` as a list."""
        try:
            with self._path.open("rb") as file:
                if (heading := file.readline()) != self._heading:
                    self._check(heading)
                    self._start_over(heading)
                file.seek(self._end)
                # A line that is being written, or that a crash cut short or left holes in, was never acknowledged.
                while (line := file.readline()).endswith(b"\n") and not (b"\0" in line and not file.peek()):
                    self._take(_BATCH.decode(line), len(line))
        except FileNotFoundError:
            self._start_over(b"")
        except (ValueError, msgspec.DecodeError):
            raise EditLogError(
                f"{self._path.name} is damaged. Restore it from a backup, or delete the broken line and resend that."
            ) from None
        return list(self.latest.values())

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps other writers out, and has read all that they wrote. The lock dies with its process."""
        try:
            with self._lock.acquire(_BUSY_SECONDS, poll_interval=0.002):
                self.read()
                yield
        except filelock.Timeout:
            raise BusyError("Another process is still writing edits. Try again in a moment.") from None
        except OSError as error:
            raise EditLogError(
                f"{self._path.name} cannot be written ({error.strerror}). Check its permissions and free disk space."
            ) from None

    def append(self, batch: Sequence[Edit]) -> None:
        """Within `writing`. When it returns, the batch outlasts a power cut."""
        if not self._heading or self._count > 2 * len(self.latest) + _SUPERSEDED:
            self.rewrite(list(self.latest.values()))
        with self._path.open("r+b") as file:
            file.truncate(self._end)
            file.seek(self._end)
            file.write(line := msgspec.json.encode(batch) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._take(batch, len(line))

    def rewrite(self, edits: Sequence[Edit]) -> None:
        """Within `writing`."""
        lines = [_Heading(FORMAT, secrets.token_hex(8)), *([edit] for edit in edits)]
        write_atomically(self._path, msgspec.json.Encoder().encode_lines(lines))
        self.read()

    def _start_over(self, heading: bytes) -> None:
        self._heading, self._end, self._count = heading, len(heading), 0
        #: The last edit of each course that has been read, the oldest first.
        self.latest: dict[str, Edit] = {}

    def _take(self, batch: Sequence[Edit], size: int) -> None:
        self._end += size
        self._count += len(batch)
        for edit in batch:
            self.latest.pop(edit.id, None)
            self.latest[edit.id] = edit

    def _check(self, heading: bytes) -> None:
        if (found := msgspec.json.decode(heading, type=_Heading).format) > FORMAT:
            raise EditLogError(f"{self._path.name} has format {found}, and we read up to {FORMAT}. Upgrade moocsearch.")


def edited_bundle(home: Home) -> Bundle:
    """The served one, with the edits so far."""
    return edited(Bundle.current(home), EditLog(home).read())
