"""What a caller sends to change courses, and is told."""

from typing import Any, Literal

import msgspec

MAX_BATCH = 1000


class Batch(msgspec.Struct, forbid_unknown_fields=True):
    #: Records as in a JSON source, and ids.
    put: list[dict[str, Any]] = []
    delete: list[str | int] = []


class Outcome(msgspec.Struct, frozen=True):
    id: str
    result: Literal["created", "updated", "deleted", "absent"]
    #: A value that was not understood is kept among the course's other columns.
    warnings: tuple[str, ...] = ()


class Outcomes(msgspec.Struct, frozen=True):
    courses: list[Outcome]
