"""Follows prerequisites to their end."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reachable(starts: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """The starts and all that they lead to. A cycle does no harm."""
    found, fresh = set[Node](), set(starts)
    while fresh := fresh - found:
        found |= fresh
        fresh = {other for node in fresh for other in following(node)}
    return found
