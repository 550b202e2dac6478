"""One text, searched by us with an explanation and by stock search."""

import threading
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from course_ranking.request import Request
from es_plugin.plain import PlainIndex
from feedback_loop.stock_search import stock_index
from search_core.bundle import Bundle
from search_core.course import Course
from search_service.reply import Reply
from search_service.searcher import Searcher


@dataclass(frozen=True)
class SideBySide:
    reply: Reply
    stock: tuple[Course, ...]


class Playground:
    """A bundle's stock index is built when first needed, and goes when the bundle does."""

    def __init__(self) -> None:
        self._indices = WeakKeyDictionary[Bundle, PlainIndex]()
        self._building = threading.Lock()

    def compare(self, searcher: Searcher, request: Request) -> SideBySide:
        bundle, end = searcher.bundle, request.start + request.size
        with self._building:
            if bundle not in self._indices:
                self._indices[bundle] = stock_index(bundle.courses)
        visible = searcher.view.visible
        rows = self._indices[bundle].search(request.text, end + len(visible) - searcher.view.size)
        shown = [row for row in rows if visible[row]][request.start : end]
        return SideBySide(searcher.search(request), tuple(bundle.courses[row] for row in shown))
