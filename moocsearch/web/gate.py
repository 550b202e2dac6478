"""The gate before the learners' routes: it finds a request's search key, and gives the searcher that the key allows."""

import hmac
import os
from urllib.parse import urlencode

from flask import Flask, Request, redirect, request, url_for
from werkzeug.wrappers import Response

from moocsearch.web import editing
from moocsearch.web.console import access
from search_core.errors import UnauthorizedError
from search_service.keys import Grant, Keys
from search_service.live import LiveSearcher
from search_service.searcher import Searcher

#: Endpoints and blueprints that show no course, or that ask for a token of their own. Any other is behind the gate.
UNGATED = frozenset(("static", "metrics", "health", "api.openapi", "console", "edits"))
_OPERATORS_TOKENS = (access.TOKEN_VARIABLE, editing.TOKEN_VARIABLE)
_COOKIE = "moocsearch_key"
_GRANT = "moocsearch.grant"
#: A reply without a key has it too, or a shared cache would give that reply to a key's holder.
_VARY = {"Vary": "Authorization, Cookie"}
_PRIVATE = _VARY | {"Cache-Control": "private, no-cache"}


class Gate(LiveSearcher):
    """A view of another through the key of the request at hand, so that no route can forget the key."""

    def __init__(self, live: LiveSearcher) -> None:
        self.home, self.settings, self._live = live.home, live.settings, live
        self._keys = Keys(live.home)
        self._tokens = [token.encode() for name in _OPERATORS_TOKENS if (token := os.environ.get(name, "").strip())]

    def guard(self, app: Flask) -> None:
        app.before_request(self._admit)

    def current(self) -> Searcher:
        return self.searcher_for(request)

    def searcher_for(self, asking: Request) -> Searcher:
        grant = self._required_grant(asking)
        return grant.narrow(self._live.current()) if grant else self._live.current()

    def count(self, courses: int) -> int | None:
        """What a health check, which needs no key, may say in place of the number of all courses."""
        if self.grant(request):
            return self.current().view.size
        return None if self.settings.keys.required else courses

    def grant(self, asking: Request) -> Grant | None:
        """None without a key. A request is judged once, so a key cannot expire in the middle of it."""
        environ = asking.environ
        if _GRANT not in environ and (key := self._key_of(asking)) is not None:
            environ[_GRANT] = self._keys.verify(key)
        return environ.get(_GRANT)

    def _required_grant(self, asking: Request) -> Grant | None:
        if (grant := self.grant(asking)) is None and self.settings.keys.required:
            raise UnauthorizedError(
                "This server needs a search key. Follow a link from the site, or send the key as a bearer token."
            )
        return grant

    def _key_of(self, asking: Request) -> str | None:
        """Another kind of login is a reverse proxy's, and an operator's token counts as no key."""
        environ = asking.environ
        if header := environ.get("HTTP_AUTHORIZATION", "").split(maxsplit=1):
            shown: str = header[-1].strip()
            is_bearer = len(header) == 1 or header[0].lower() == "bearer"
            if is_bearer and not any(hmac.compare_digest(shown.encode(), token) for token in self._tokens):
                return shown
        return asking.cookies.get(_COOKIE, "") if f"{_COOKIE}=" in environ.get("HTTP_COOKIE", "") else None

    def _admit(self) -> Response | None:
        """A browser sends no key with a preflight, which Flask answers without calling the route."""
        rule = request.url_rule
        is_preflight = request.method == "OPTIONS" and getattr(rule, "provide_automatic_options", False)
        if rule is None or is_preflight or not _is_gated(request):
            return None
        if "key" in request.args and not request.path.startswith("/api/"):
            return self._into_cookie(request.args["key"], url_for(rule.endpoint, **request.view_args or {}))
        self._required_grant(request)
        return None

    def _into_cookie(self, key: str, path: str) -> Response:
        """The redirect keeps the key out of the address bar, shared links and Referer headers. An empty key leaves."""
        query = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != "key"])
        response, root = redirect(f"{path}?{query}" if query else path, 303), request.script_root or "/"
        response.cache_control.no_store = True
        if not key:
            response.delete_cookie(_COOKIE, path=root)
            return response
        self._keys.verify(key)
        secure = request.is_secure or request.headers.get("X-Forwarded-Proto", "").startswith("https")
        # It outlives the key, so that an expired key is refused and not taken for none.
        response.set_cookie(_COOKIE, key, path=root, secure=secure, httponly=True, samesite="Lax")
        return response


def cache_headers(asking: Request) -> dict[str, str]:
    """They keep a shared cache from mixing up the replies to different keys."""
    return _PRIVATE if _GRANT in asking.environ else _VARY if _is_gated(asking) else {}


def _is_gated(asking: Request) -> bool:
    endpoint = asking.endpoint or ""
    return endpoint not in UNGATED and endpoint.partition(".")[0] not in UNGATED
