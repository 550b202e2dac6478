"""Running a search's stages: each is timed, and every clever one is optional."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from search_core.errors import SkippedError

log = logging.getLogger(__name__)
T = TypeVar("T")


def optional(stage: str, degraded: list[str], step: Callable[..., T], *arguments: object) -> T | None:
    """A stage that fails is skipped and reported, and the search goes on without it."""
    try:
        return step(*arguments)
    except Exception as error:
        if not isinstance(error, SkippedError):
            log.exception("The %s stage failed and was skipped", stage)
        if stage not in degraded:
            degraded.append(stage)
        return None


class StageTimer:
    """The milliseconds that each stage of one search took."""

    def __init__(self) -> None:
        self._started = self._last = time.perf_counter()
        self._taken: dict[str, float] = {}

    def end(self, stage: str) -> None:
        last, self._last = self._last, time.perf_counter()
        self._taken[stage] = round(self._taken.get(stage, 0) + (self._last - last) * 1000, 2)

    def milliseconds(self) -> dict[str, float]:
        return self._taken | {"total": round((time.perf_counter() - self._started) * 1000, 2)}
