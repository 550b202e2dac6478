"""What each refresh found and decided, kept in the home."""

import logging
from datetime import datetime
from typing import Literal

import msgspec

from search_core.errors import MoocsearchError
from search_core.home import Home, dated_path, dated_paths, write_atomically

log = logging.getLogger(__name__)

Outcome = Literal["promoted", "candidate", "rejected", "too little data"]
_FOLDER = "refreshes"


class Trial(msgspec.Struct, frozen=True):
    """One comparison of a candidate with what it would replace."""

    name: str
    won: bool
    #: The figures, in one line.
    detail: str


class Report(msgspec.Struct, frozen=True, kw_only=True):
    time: datetime
    outcome: Outcome
    reason: str
    incumbent: str
    #: The new bundle, if one was made.
    bundle: str | None = None
    searches: int
    events: int
    #: Searches with feedback that counted, and their clients.
    used: int
    clients: int
    #: Events that fit no logged search.
    strays: int
    trials: tuple[Trial, ...] = ()
    seconds: float


def write_report(home: Home, report: Report) -> None:
    """The caller holds the home's lock."""
    folder, content = home.path / _FOLDER, msgspec.json.format(msgspec.json.encode(report))
    try:
        folder.mkdir(exist_ok=True)
        for abandoned in folder.glob(".*.draft"):
            abandoned.unlink()
        write_atomically(dated_path(folder, report.time), content)
    except OSError as error:
        raise MoocsearchError(
            f"The refresh ended as {report.outcome!r}, but its report was not kept "
            f"({error.strerror}). Check the home's permissions and free disk space."
        ) from None


def read_reports(home: Home, count: int) -> list[Report]:
    """The newest first."""
    reports = []
    for path in dated_paths(home.path / _FOLDER)[:count]:
        try:
            reports.append(msgspec.json.decode(path.read_bytes(), type=Report))
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            log.warning("The report %s cannot be read, and is left out. Delete it.", path)
    return reports
