"""Lets two pipelines that rank one request do each step once, as far as their inputs agree."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class SharedWork:
    """For one request. Inputs are compared and not hashed, so a pipeline that works alone pays nothing for it."""

    def __init__(self) -> None:
        self._done = defaultdict[str, list[tuple[object, Any]]](list)

    def once(self, step: str, inputs: object, work: Callable[[], T]) -> T:
        """`inputs` must hold all that the result depends on, and that two pipelines could differ in."""
        done = self._done[step]
        for earlier, result in done:
            if earlier == inputs:
                return result
        done.append((inputs, result := work()))
        return result
