"""The operator's TOML files, read into typed records."""

import re
import tomllib
from contextlib import suppress
from importlib.resources.abc import Traversable
from typing import TypeVar

import msgspec

from search_core.errors import SettingsError

T = TypeVar("T")

#: How tomllib reports a key or a table that is given twice. It names the line on which the second one ends.
_REPEATED = re.compile(r"Cannot (?:overwrite a value|declare .* twice) \(at (?:line (\d+)|end)")
#: The start of `key = value`, or a table's heading.
_STATEMENT = re.compile(r"""\s*(\[.*?\]|(?:"[^"]*"|'[^']*'|[\w.\s-])+(?==))""")


def read_toml(file: Traversable, kind: type[T], key_name: str, remedy: str) -> T:
    """A missing file counts as an empty one. `key_name` is what a message calls a key, such as "setting"."""
    try:
        text = file.read_text("utf-8-sig")
        return msgspec.convert(tomllib.loads(text), kind)
    except FileNotFoundError:
        return msgspec.convert({}, kind)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, UnicodeDecodeError) as error:
        if (repeated := _REPEATED.match(str(error))) and (found := _last_statement(text, repeated[1])):
            key, line = found
            raise SettingsError(f"{file}: `{key}` appears again at line {line}. Merge the two into one.") from None
        raise SettingsError(f"{file}: {in_plain_words(error, key_name)}. Correct it; {remedy}.") from None


def in_plain_words(error: Exception, key_name: str) -> str:
    """Why msgspec refused a value."""
    return str(error).replace("`$.", "`").replace("Object contains unknown field", f"unknown {key_name}")


def _last_statement(text: str, last_line: str | None) -> tuple[str, int] | None:
    """The key and first line of the statement that ends on this line, or with the text. A value may span lines."""
    lines = text.split("\n")[: int(last_line) if last_line else None]
    for at in reversed(range(len(lines))):
        if start := _STATEMENT.match(lines[at]):
            with suppress(tomllib.TOMLDecodeError):
                tomllib.loads("\n".join(lines[at:]))
                return start[1].strip(), at + 1
    return None
