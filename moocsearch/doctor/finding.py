"""The result of one check."""

from typing import Literal

import msgspec

Status = Literal["ok", "warn", "fail"]
#: A status, and one line that for a fault ends in the remedy.
Verdict = tuple[Status, str]


class Finding(msgspec.Struct, frozen=True):
    check: str
    status: Status
    message: str
