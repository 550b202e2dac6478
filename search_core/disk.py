"""Writes that outlast a power cut, the sign of a change, and one report of a full disk whichever library met it."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from search_core.errors import MoocsearchError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
#: Bytes. With less free than this, an error that names no cause is put down to a full disk.
_LEAST_FREE = 1 << 20


class Stamp(NamedTuple):
    inode: int
    modified: int
    size: int


def sync(path: Path) -> None:
    """A new or renamed file is on the disk only once its folder is synced as well."""
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


@contextmanager
def naming_full_disk(folder: Path) -> Iterator[None]:
    """Native libraries raise their own errors, and NumPy may cut a file short and fail only when it is read."""
    try:
        yield
    except MoocsearchError:
        raise
    except Exception as error:
        code = next((code for code in NO_ROOM if os.strerror(code) in str(error)), None)
        if code or shutil.disk_usage(folder).free < _LEAST_FREE:
            code = code or errno.ENOSPC
            raise OSError(code, os.strerror(code), str(folder)) from error
        raise


def stamp_of(path: Path) -> Stamp | None:
    """Changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(status.st_ino, status.st_mtime_ns, status.st_size)
