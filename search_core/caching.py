"""An object's cache of its own method."""

import weakref
from collections.abc import Callable
from functools import lru_cache, partial
from types import MethodType
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


def cached_method(method: Callable[P, T], size: int | None) -> Callable[P, T]:
    """An object that keeps its own bound method is a cycle, whose megabytes wait for a full garbage collection."""
    bound = cast(MethodType, method)
    return cast(Callable[P, T], lru_cache(size)(partial(bound.__func__, weakref.proxy(bound.__self__))))
