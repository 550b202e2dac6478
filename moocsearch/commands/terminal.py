"""Printing, in which a catalogue's text stays text."""

import re
import sys

import msgspec

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def show(line: str = "") -> None:
    print(_CONTROLS.sub(" ", line), flush=True)


def show_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def complain(line: str) -> None:
    print(_CONTROLS.sub(" ", line), file=sys.stderr)
