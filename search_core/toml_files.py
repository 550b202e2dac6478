"""The operator's TOML files, read into typed records."""

import tomllib
from importlib.resources.abc import Traversable
from typing import TypeVar

import msgspec

from search_core.errors import SettingsError

T = TypeVar("T")


def read_toml(file: Traversable, kind: type[T], key_name: str, remedy: str) -> T:
    """A missing file counts as an empty one. `key_name` is what a message calls a key, such as "setting"."""
    try:
        return msgspec.convert(tomllib.loads(file.read_text("utf-8-sig")), kind)
    except FileNotFoundError:
        return msgspec.convert({}, kind)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, UnicodeDecodeError) as error:
        reason = str(error).replace("`$.", "`").replace("Object contains unknown field", f"unknown {key_name}")
        raise SettingsError(f"{file}: {reason}. Correct it; {remedy}.") from None
