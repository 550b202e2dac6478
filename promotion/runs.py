"""The record of a home's index runs, refreshes and rollbacks, which outlasts one that fails or is killed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

import filelock
import msgspec
from msgspec.structs import replace

from promotion.history import served_versions
from search_core.errors import BusyError, MoocsearchError
from search_core.home import Home, dated_path, dated_paths, is_held, write_atomically

Command = Literal["index", "refresh", "rollback"]

_FOLDER = "runs"
#: Of each command, so that hourly index runs do not crowd out a rollback.
_KEPT = 400
_KILLED = "It was killed, or the machine stopped. Check the free memory, and run it again."


class Run(msgspec.Struct, frozen=True, omit_defaults=True):
    time: datetime
    command: Command
    outcome: Literal["running", "finished", "failed"]
    reason: str = ""
    #: The bundles that served before and after it.
    before: str = ""
    after: str = ""


@contextmanager
def recording(home: Home, command: Command) -> Iterator[None]:
    """A run that was only turned away leaves no record, and nor does one in a home that it would have had to make."""
    run = Run(datetime.now(UTC), command, "running", before=_current(home))
    with _alive(home, run):
        _write(home, run)
        try:
            yield
        except BusyError:
            with suppress(OSError):
                _path(home, run).unlink()
            raise
        except BaseException as error:
            _write(home, replace(run, outcome="failed", reason=_reason(error), after=_current(home)))
            raise
        _write(home, replace(run, outcome="finished", after=_current(home)))


def read_runs(home: Home) -> list[Run]:
    """The newest first."""
    runs = list[Run]()
    for path in (path for command in get_args(Command) for path in dated_paths(home.path / _FOLDER / command)):
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            run = msgspec.json.decode(path.read_bytes(), type=Run)
            is_dead = run.outcome == "running" and not is_held(path.with_suffix(".lock"))
            runs.append(replace(run, outcome="failed", reason=_KILLED) if is_dead else run)
    return sorted(runs, key=lambda run: run.time, reverse=True)


def unresolved_failures(runs: Sequence[Run]) -> list[Run]:
    """The last index run and the last refresh that have ended, if they failed."""
    last = {run.command: run for run in reversed(runs) if run.outcome != "running"}
    return [run for run in last.values() if run.outcome == "failed" and run.command != "rollback"]


def is_rolled_back(bundle: str, runs: Sequence[Run]) -> bool:
    """Whether a rollback went back past it, and none has returned to it since."""
    for run in runs:
        if run.command == "rollback" and run.after and run.after <= bundle <= max(run.before, run.after):
            return run.after != bundle
    return False


@contextmanager
def _alive(home: Home, run: Run) -> Iterator[None]:
    """Holds a lock that dies with the process, which is how a killed run is told from one that is under way."""
    lock = _path(home, run).with_suffix(".lock")
    with ExitStack() as held:
        with suppress(OSError):
            if home.state_file.exists():
                held.enter_context(filelock.FileLock(lock))
                held.callback(lock.unlink, missing_ok=True)
        yield


def _reason(error: BaseException) -> str:
    if isinstance(error, MoocsearchError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}" if isinstance(error, Exception) else "It was interrupted."


def _current(home: Home) -> str:
    return next(iter(served_versions(home)), "")


def _write(home: Home, run: Run) -> None:
    """A full disk must not replace the run's own outcome."""
    if home.state_file.exists():
        with suppress(OSError):
            _path(home, run).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(_path(home, run), msgspec.json.encode(run))
            for path in dated_paths(_path(home, run).parent)[_KEPT:]:
                path.unlink()
                path.with_suffix(".lock").unlink(missing_ok=True)


def _path(home: Home, run: Run) -> Path:
    return dated_path(home.path / _FOLDER / run.command, run.time)
