"""A file's bytes as text."""

from pathlib import Path

from search_core.errors import SourceError


def read_text(path: Path, encoding: str) -> str:
    try:
        return path.read_text(encoding=encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise SourceError(
            f"{path} is not {encoding.removesuffix('-sig')} text ({error}). "
            "Name its encoding with --encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except LookupError as error:
        raise SourceError(
            f"{encoding!r} is not a text encoding. Give --encoding a name such as utf-8, cp1252 or utf-16."
        ) from error
