"""The folder that holds settings and bundles, and the one atomic step that changes which bundle serves."""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import filelock
import msgspec

from search_core.disk import naming_full_disk, sync
from search_core.errors import BundleError, BusyError, NoBundleError, NotFoundError

DEFAULT_HOME = "moocsearch-home"
#: The time that a command may take to reach the lock, and the pause between two looks at it.
_STARTING_SECONDS, _LOOKING_SECONDS = 4, 0.1


class State(msgspec.Struct, frozen=True):
    current: str
    previous: str | None = None
    #: The other bundles that are kept, the latest to have served first.
    earlier: tuple[str, ...] = ()

    @classmethod
    def of(cls, versions: Sequence[str]) -> "State":
        return cls(versions[0], versions[1] if len(versions) > 1 else None, tuple(versions[2:]))

    @property
    def versions(self) -> tuple[str, ...]:
        return (self.current, self.previous, *self.earlier) if self.previous else (self.current,)

    def require(self, version: str) -> None:
        if version not in self.versions:
            raise NotFoundError(f"No bundle {version[:100]!r} is kept. Choose one that `moocsearch status` lists.")

    @property
    def older(self) -> str | None:
        """The latest to have served of those that were built before the current one."""
        return next((version for version in self.versions if version < self.current), None)


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def locate(cls, path: str | os.PathLike[str] | None = None) -> "Home":
        return cls(Path(path or os.environ.get("MOOCSEARCH_HOME") or DEFAULT_HOME).expanduser().absolute())

    @property
    def settings_file(self) -> Path:
        return self.path / "moocsearch.toml"

    @cached_property
    def rules_file(self) -> Path:
        return self.path / "rules.toml"

    @cached_property
    def state_file(self) -> Path:
        return self.path / "state.json"

    @cached_property
    def experiments_file(self) -> Path:
        return self.path / "experiments.json"

    @property
    def embedding_folder(self) -> Path:
        """What unfinished index runs have embedded. Unlike the rest of their work, it outlasts them."""
        return self.path / "embedding"

    @cached_property
    def edits_file(self) -> Path:
        return self.path / "edits.jsonl"

    def bundle_folder(self, version: str) -> Path:
        return self.path / "bundles" / version

    def versions(self) -> list[str]:
        """Of every bundle on the disk, whole or not, the newest first."""
        return sorted((folder.name for folder in (self.path / "bundles").glob(_VERSION_GLOB)), reverse=True)

    def state(self) -> State:
        try:
            return msgspec.json.decode(self.state_file.read_bytes(), type=State)
        except FileNotFoundError:
            raise NoBundleError(
                f"Nothing is indexed in {self.path}. Run `moocsearch index SOURCE`, or name another home with --home."
            ) from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise BundleError(f"{self.state_file} is damaged. Run `moocsearch index` again.") from None

    def note_unchanged(self, inputs: str) -> None:
        """Records that an index run has just found these inputs to be those of the served bundle."""
        write_atomically(self._unchanged_file, inputs.encode())

    def last_unchanged(self, inputs: str) -> datetime | None:
        with suppress(FileNotFoundError):
            if self._unchanged_file.read_bytes() == inputs.encode():
                return datetime.fromtimestamp(self._unchanged_file.stat().st_mtime, UTC)
        return None

    def is_being_changed(self) -> bool:
        return is_held(self._lock_file)

    def await_first_bundle(self, say: Callable[[str], None]) -> None:
        """Returns once a bundle is served, or no command is at work on one. That may be only just starting."""
        starting_until, has_said = time.monotonic() + _STARTING_SECONDS, False
        while not self.state_file.exists():
            if self.is_being_changed():
                if not has_said:
                    say(f"Waiting for `moocsearch index` to make {self.path} searchable")
                has_said = True
            elif has_said or time.monotonic() > starting_until:
                return
            time.sleep(_LOOKING_SECONDS)

    def owner(self) -> str:
        """The mark on this home's indices. A copy of the home gets another, and so cannot delete the original's."""
        return hashlib.sha256(self.secret("owner") + bytes(self.path.resolve())).hexdigest()[:10]

    def secret(self, name: str) -> bytes:
        """Random bytes in the file of this name, made by whichever process first needs them."""
        path = self.path / name
        if not path.exists():
            with filelock.FileLock(self.path / "secret.lock"):
                if not path.exists():
                    write_atomically(path, secrets.token_hex(16).encode(), 0o600)
        return path.read_bytes()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Only one process at a time may change a home. The lock dies with its process.

        What a killed run left goes first, since it may be what fills the disk. A new home in which nothing was
        stored is removed again, so that a mistyped command leaves no folder behind.
        """
        created = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self._lock_file).acquire(_LOOKING_SECONDS)  # `is_being_changed` holds it briefly
        except filelock.Timeout:
            raise BusyError(f"Another moocsearch command is changing {self.path}. Try again when it ends.") from None
        with lock:
            shutil.rmtree(self._scratch, ignore_errors=True)
            with suppress(BundleError):  # without a state, any bundle may be the one that serves
                self._keep_only(self.state())
            try:
                yield
            except BaseException:
                if created:
                    self._remove_if_unused(created)
                raise

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder for the holder of the lock."""
        self._scratch.mkdir()
        try:
            with naming_full_disk(self.path):
                yield self._scratch
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    @contextmanager
    def changing(self) -> Iterator[State]:
        """As `writing`, for a home that is already indexed. One that is not is not created by the lock."""
        self.state()
        with self.writing():
            yield self.state()

    def promote(self, state: State) -> None:
        """Serves `state.current` from now on, and deletes every bundle that the state does not name."""
        write_atomically(self.state_file, msgspec.json.encode(state))
        self._keep_only(state)

    @property
    def _scratch(self) -> Path:
        return self.path / ".scratch"

    @property
    def _unchanged_file(self) -> Path:
        return self.path / "unchanged"

    @property
    def _lock_file(self) -> Path:
        return self.path / "write.lock"

    def _remove_if_unused(self, created: Sequence[Path]) -> None:
        """Only empty folders go, so nothing that another process has put there is lost."""
        with suppress(OSError):
            (self.path / "bundles").rmdir()
        with suppress(OSError):
            if list(self.path.iterdir()) == [self._lock_file]:
                self._lock_file.unlink()
                for folder in created:
                    folder.rmdir()

    def _keep_only(self, state: State) -> None:
        if state.current in (versions := self.versions()):  # a state that names no bundle is damaged
            for version in set(versions) - set(state.versions):
                shutil.rmtree(self.bundle_folder(version), ignore_errors=True)


_VERSION_GLOB = "[0-9]" * 8 + "-" + "[0-9]" * 6 + "-" + "[0-9a-f]" * 4


def new_version() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def day_of(version: str) -> str:
    return version[: len("YYYYMMDD")]


def hour_of(version: str) -> str:
    return version[: len("YYYYMMDD-HH")]


def is_held(lock_file: Path) -> bool:
    try:
        if lock_file.exists():
            with filelock.FileLock(lock_file, blocking=False):
                pass
    except OSError as error:  # a user who may not write here cannot tell
        return isinstance(error, filelock.Timeout)
    return False


def dated_path(folder: Path, time: datetime) -> Path:
    return folder / f"{time:%Y%m%d-%H%M%S-%f}.json"


def dated_paths(folder: Path) -> list[Path]:
    """The newest first."""
    return sorted(folder.glob("[0-9]*.json"), reverse=True)


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """A reader, even after a power cut, finds the old content or the new."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.touch(mode)
        draft.write_bytes(content)
        sync(draft)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    sync(path.parent)
