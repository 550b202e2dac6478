"""What each refresh found and decided, kept in the home."""

from datetime import datetime
from typing import Literal

import msgspec

from search_core.home import Home, write_atomically

Outcome = Literal["promoted", "rejected", "too little data"]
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
    #: The new bundle, if one was promoted.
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
    (home.path / _FOLDER).mkdir(exist_ok=True)
    path = home.path / _FOLDER / f"{report.time:%Y%m%d-%H%M%S-%f}.json"
    write_atomically(path, msgspec.json.format(msgspec.json.encode(report)))


def read_reports(home: Home, count: int) -> list[Report]:
    """The newest first."""
    paths = sorted((home.path / _FOLDER).glob("[0-9]*.json"), reverse=True)[:count]
    return [msgspec.json.decode(path.read_bytes(), type=Report) for path in paths]
