"""Every clever stage is optional at run time."""

import logging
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
