"""Keeps what was built for the tenants that searched last."""

import gc
import threading
from collections.abc import Callable
from typing import TypeVar

from cachetools import LRUCache, cached

from search_core.restriction import Restriction

T = TypeVar("T")

#: A collection takes about as long as a build, so it waits for this many dropped searchers.
_COLLECTED_AT = 16


class _Collecting(LRUCache[object, T]):
    """A searcher's caches are cycles, and Python counts their objects and not their megabytes."""

    _dropped = 0

    def popitem(self) -> tuple[object, T]:
        self._dropped += 1
        if not self._dropped % _COLLECTED_AT:
            gc.collect()
        return super().popitem()


def for_each_tenant(build: Callable[[Restriction], T], kept: int) -> Callable[[Restriction], T]:
    """Concurrent requests of a new tenant wait for one build, and hold up no other tenant."""
    return cached(_Collecting[T](kept), condition=threading.Condition())(build)
