"""A URL's parameters, shared by the API and the pages."""

from collections.abc import Mapping

from flask import request
from werkzeug.datastructures import LanguageAccept, MultiDict

from course_ranking.request import LANGUAGE_TAG, Request
from search_core.errors import BadRequestError
from search_core.events import Source
from search_service.path_request import PathRequest

_SWITCHES = {"true": True, "1": True, "false": False, "0": False}


def search_request(arguments: MultiDict[str, str]) -> Request:
    """An empty parameter, as a form sends it, counts as absent."""
    given = arguments.to_dict()  # a MultiDict builds an HTTP error for each name that it lacks
    return Request(
        text=given.get("q", ""),
        size=whole_number(given, "size", 10),
        start=whole_number(given, "from", 0),
        filters=repeated(arguments, "filter") if "filter" in given else (),
        sort=given.get("sort") or "relevance",
        facets=repeated(arguments, "facet") if "facet" in given else None,
        group=_switch(given, "group", True),
        explain=_switch(given, "explain", False),
        spell=_switch(given, "spell", True),
        lang=given.get("lang", ""),
        require=repeated(arguments, "require") if "require" in given else (),
        facet_size=whole_number(given, "facet_size", 0) if given.get("facet_size") else None,
        facet_query=given.get("facet_query", ""),
        stats=repeated(arguments, "stats") if "stats" in given else (),
    )


def api_source(arguments: MultiDict[str, str]) -> Source:
    """It is a parameter, where our own pages send a header, because a header costs another origin a preflight."""
    return "typing" if "typing" in arguments and _switch(arguments, "typing", False) else "api"


def browser_language(accepted: LanguageAccept) -> str:
    """The first in an Accept-Language header. What is no language tag is passed over, since no learner typed it."""
    return next((tag for tag, quality in accepted if quality and LANGUAGE_TAG.fullmatch(tag)), "")


def path_request(arguments: MultiDict[str, str]) -> PathRequest:
    known, completed, filters = (repeated(arguments, name) for name in ("known", "completed", "filter"))
    return PathRequest(arguments.get("target", ""), arguments.get("goal", ""), known, completed, filters)


def asked_language() -> str:
    """The URL's `lang`, which links and forms pass on. It is a hint to the search too, so it needs no translation."""
    arguments = request.args
    return arguments["lang"] if "lang" in arguments and LANGUAGE_TAG.fullmatch(arguments["lang"]) else ""


def repeated(arguments: MultiDict[str, str], name: str) -> tuple[str, ...]:
    return tuple(filter(None, arguments.getlist(name)))


def whole_number(arguments: Mapping[str, str], name: str, default: int) -> int:
    try:
        return int(arguments.get(name) or default)
    except ValueError:
        raise BadRequestError(f"{name} must be a whole number.") from None


def _switch(arguments: Mapping[str, str], name: str, default: bool) -> bool:
    try:
        return _SWITCHES[arguments[name].lower()] if arguments.get(name) else default
    except KeyError:
        raise BadRequestError(f"{name} must be true or false.") from None
