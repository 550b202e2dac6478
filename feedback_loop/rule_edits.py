"""Adds rules to rules.toml and drops them, keeping the operator's comments and layout, and takes such edits back."""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any

import filelock
import msgspec
import tomlkit
from tomlkit.items import AoT

from search_core.errors import BusyError
from search_core.home import Home, write_atomically
from search_core.rules import Rule, Rules, read_rules

_UNDO_FILE = "rules.undo.json"
_KEPT_EDITS = 20
#: Stands in for the keys of a dropped [[rule]] table, whose heading then goes while the comments around it stay.
_DROPPED = "moocsearch-dropped"
_DROPPED_TABLE = re.compile(rf"^[ \t]*\[\[.*\n((?:[ \t]*(?:#.*)?\r?\n)*)[ \t]*{_DROPPED} = true\r?\n", re.MULTILINE)


class RulesEdit(msgspec.Struct, frozen=True):
    summary: str
    #: The file's whole text before, and a digest of it afterwards.
    before: str
    after: str


def edit_rules(home: Home, *, add: Collection[Rule] = (), remove: Collection[Rule] = ()) -> None:
    """A rule that is already there, or already gone, is left so. A form that is sent twice thus acts once."""
    with _editing(home) as edits:
        before, rules = _text(home), read_rules(home.rules_file)
        add, remove = [one for one in add if one not in rules], [one for one in remove if one in rules]
        if not add and not remove:
            return
        after = _with(_without(before, rules, remove) if remove else before, add)
        summary = "; ".join([*(f"Added: {one}" for one in add), *(f"Removed: {one}" for one in remove)])
        write_atomically(home.rules_file, after.encode())
        edits.append(RulesEdit(summary, before, _digest(after)))


def last_edit(home: Home) -> RulesEdit | None:
    """None if the file has been changed by hand since, as an undo would lose that."""
    edits = _read_edits(home)
    return edits[-1] if edits and edits[-1].after == _digest(_text(home)) else None


def undo(home: Home, expected: str) -> None:
    """`expected` is the `after` of the edit that the operator saw."""
    with _editing(home) as edits:
        if not (edit := last_edit(home)) or edit.after != expected:
            raise BusyError("The rules have changed since then, so nothing was undone. Look at them again.")
        write_atomically(home.rules_file, edit.before.encode())
        edits.pop()


def _with(text: str, rules: Collection[Rule]) -> str:
    tables = [msgspec.to_builtins(rule, builtin_types=(date,)) for rule in rules]
    if not tables:
        return text
    document: Any = tomlkit.parse(text)
    if "rule" in document and not isinstance(document["rule"], AoT):  # written as `rule = [{...}]`
        document["rule"].extend(tables)
        return tomlkit.dumps(document)
    ending = "\r\n" if "\r\n" in text else "\n"
    gap = "" if not text.strip() else ending if text.endswith("\n") else 2 * ending
    return text + gap + tomlkit.dumps({"rule": tables}).replace("\n", ending)


def _without(text: str, rules: Rules, dropped: Collection[Rule]) -> str:
    document: Any = tomlkit.parse(text if text.endswith("\n") else text + "\n")
    for key, own in rules.by_key().items():
        for at in reversed([at for at, rule in enumerate(own) if rule in dropped]):
            if key == "pins":
                del document[key][list(rules.pins)[at]]
            elif isinstance(document[key], AoT):
                for name in list(document[key][at]):
                    del document[key][at][name]
                document[key][at][_DROPPED] = True
            else:
                del document[key][at]
    return _DROPPED_TABLE.sub(r"\1", tomlkit.dumps(document))


@contextmanager
def _editing(home: Home) -> Iterator[list[RulesEdit]]:
    with filelock.FileLock(home.path / "rules.lock"):
        yield (edits := _read_edits(home))
        write_atomically(home.path / _UNDO_FILE, msgspec.json.encode(edits[-_KEPT_EDITS:]), 0o600)


def _read_edits(home: Home) -> list[RulesEdit]:
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode((home.path / _UNDO_FILE).read_bytes(), type=list[RulesEdit])
    return []


def _text(home: Home) -> str:
    """With its own line endings."""
    return home.rules_file.read_bytes().decode("utf-8-sig", "replace") if home.rules_file.exists() else ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
