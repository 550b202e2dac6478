"""Records that a Python program hands over in place of a file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from search_core.disk import stamp_of
from search_core.errors import BadRequestError
from search_core.home import Home, write_atomically


def encode_record(record: object) -> bytes:
    if not isinstance(record, Mapping | msgspec.Struct):
        raise BadRequestError(
            f"A record is a dict of a course's fields, and not {type(record).__name__}. "
            'Give a list of those. A data frame has them in `to_dict("records")`.'
        )
    try:
        return msgspec.json.encode(record, enc_hook=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadRequestError(f"A record cannot be stored as JSON ({error}). Use text, numbers and lists.") from None


@contextmanager
def storing(home: Home, records: Iterable[object]) -> Iterator[Path]:
    """In a file of the home, which later runs read. A run that serves nothing puts back the earlier ones."""
    path, content = home.path / "records.jsonl", b"".join(encode_record(record) + b"\n" for record in records)
    earlier = path.read_bytes() if path.exists() else None
    if content != earlier:
        write_atomically(path, content)
    served = stamp_of(home.state_file)
    try:
        yield path
    except BaseException:
        if stamp_of(home.state_file) == served:
            if earlier is None:
                path.unlink()
            elif content != earlier:
                write_atomically(path, earlier)
        raise


def _plain(value: object) -> object:
    """NumPy's numbers and arrays, pandas' timestamps, and mappings of other kinds."""
    for method in ("tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")
