"""The pages' URLs. All go through url_for, so they hold under a path prefix."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qs, quote

from flask import request, url_for

from course_ranking.request import Request
from moocsearch.web.parameters import asked_language
from search_core.course import Course
from search_service.concepts import Teacher
from search_service.deep_links import web_address
from search_service.path_request import PathRequest
from search_service.reply import Lesson


def static_url(filename: str) -> str:
    return _cached_url(request.script_root, "static", filename=filename)


def page_url(endpoint: str, **values: str | None) -> str:
    """Only for values from the catalogue, since the URL is kept."""
    return _cached_url(request.script_root, endpoint, lang=asked_language() or None, **values)


@lru_cache(4096)
def _cached_url(_prefix: str, endpoint: str, **values: Any) -> str:
    return url_for(endpoint, **values)


def search_url(asked: Request, *, filters: Sequence[str] | None = None, start: int = 0) -> str:
    """The same search with other filters or from another hit. Defaults are left out."""
    parameters: dict[str, Any] = {
        "q": asked.text or None,
        "filter": list(asked.filters if filters is None else filters),
        "sort": None if asked.sort == "relevance" else asked.sort,
        "spell": None if asked.spell else "false",
        "from": start or None,
        "lang": asked_language() or None,
    }
    return url_for("pages.search", **parameters)


def spelling_url(asked: Request, *, spell: bool) -> str:
    return search_url(replace(asked, spell=spell))


def browse_url(field: str, value: str) -> str:
    return search_url(Request(filters=(f"{field}:{value}",)))


def text_url(text: str) -> str:
    return search_url(Request(text))


def course_url(course: Course | Teacher | Lesson) -> str:
    # Browsers resolve dot segments even when they are escaped, and proxies merge slashes.
    if {"", ".", ".."}.isdisjoint(course.id.split("/")):
        return page_url("pages.course", course_id=course.id)
    return page_url("pages.course", id=course.id)


def card_anchor(course: Course) -> str:
    return f"course-{quote(course.id, safe='')}"


def results_url(course: Course) -> str | None:
    """The course's card on the search page that linked to it, if one did. Only the query is taken from the browser."""
    query = _referring_search()
    return None if query is None else f"{url_for('pages.search')}{query}#{card_anchor(course)}"


def refines(asked: Request) -> bool:
    """Whether the learner comes from other results of the same text, as after a filter or a sort."""
    earlier = parse_qs((_referring_search() or "?")[1:])
    now = {name: values for name, values in request.args.lists() if any(values)}
    return earlier.pop("q", [""])[0].split() == asked.text.split() and earlier | {"q": now.get("q")} != now


def _referring_search() -> str | None:
    """The query string of the search page that the request comes from, if it does."""
    found = re.fullmatch(rf"https?://([^/]+){re.escape(url_for('pages.search'))}(\?[^#]*)?", request.referrer or "")
    # A reverse proxy may rewrite the host.
    if found and (found[1] == request.host or request.headers.get("Sec-Fetch-Site") == "same-origin"):
        return found[2] or ""
    return None


def path_url(target: Course | None = None) -> str:
    return page_url("paths.path", target=target.id if target else None)


def game_url(course: Course) -> str:
    return page_url("game.game", course=course.id)


def goal_url(asked: PathRequest) -> str:
    """The search whose best result is the path's target."""
    return search_url(Request(asked.goal, filters=asked.filters))


def source_url(course: Course) -> str | None:
    return web_address(course.url)
