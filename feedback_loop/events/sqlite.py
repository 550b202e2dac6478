"""The home's own store of records. Several processes may share it."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import msgspec

from search_core.errors import StoreError
from search_core.events import EventRecord, Record, SearchRecord

FORMAT = 1
#: A writer waits this long for another, such as an erasure, before it gives up.
_BUSY_SECONDS = 20
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class SqliteStore:
    """The file is made by the first write."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer: sqlite3.Connection | None = None
        self._writing = threading.Lock()

    def add(self, kind: type[Record], records: Sequence[Record]) -> None:
        rows = [(one.id, one.time.timestamp(), msgspec.json.encode(one).decode()) for one in records]
        self._write(f"INSERT OR IGNORE INTO {kind.TABLE} VALUES (?, ?, ?)", rows)

    def read(self, kind: type[Record], since: datetime, until: datetime) -> Iterator[Record]:
        if not self._path.exists():
            return
        decode, span = msgspec.json.Decoder(kind).decode, (since.timestamp(), until.timestamp())
        with self._explained(), closing(self._connect()) as reader:
            for (record,) in reader.execute(f"SELECT record FROM {kind.TABLE} WHERE time >= ? AND time < ?", span):
                yield decode(record)

    def delete(self, kind: type[Record], ids: Iterable[str]) -> None:
        self._write(f"DELETE FROM {kind.TABLE} WHERE id = ?", list(zip(ids)))

    def scrub(self) -> bool:
        """Writes the file anew. A row that has moved between pages leaves copies, which deleting it does not wipe."""
        if self._path.exists():
            with self._explained(), closing(self._connect()) as connection:
                connection.execute("VACUUM")
        return self.checkpoint()

    def checkpoint(self) -> bool:
        """Deleted rows linger in the file's journal until this. False if a long read kept it from finishing."""
        if not self._path.exists():
            return True
        with self._explained(), closing(self._connect()) as connection:
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def _write(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        if rows:
            with self._writing, self._explained():
                self._writer = self._writer or self._connect()
                with self._writer:
                    self._writer.executemany(statement, rows)

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():  # closing another handle on an open database would drop its locks
            self._path.touch(0o600)
        connection = sqlite3.connect(self._path, _BUSY_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False)
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise StoreError(f"{self._path.name} has format {found}, and we read up to {FORMAT}. Upgrade moocsearch.")
        if not found:
            tables = "".join(
                f"CREATE TABLE IF NOT EXISTS {table} (id TEXT PRIMARY KEY, time REAL NOT NULL, record TEXT NOT NULL);"
                f"CREATE INDEX IF NOT EXISTS {table}_time ON {table} (time);"
                for table in (SearchRecord.TABLE, EventRecord.TABLE)
            )
            connection.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {tables} PRAGMA user_version = {FORMAT}; COMMIT"
            )
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                raise StoreError(
                    f"{self._path.name} is damaged. Stop the servers, and restore it from a backup or move it away."
                ) from None
            reason = getattr(error, "strerror", None) or error
            raise StoreError(
                f"{self._path.name} cannot be used ({reason}). Check the home's permissions and free disk space."
            ) from None
