"""Requests to a Wikibase API, one at a time and no faster than it allows."""

import time
from importlib.metadata import version
from string import punctuation
from urllib.parse import quote

import msgspec
import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader

from indexer.knowledge.supplied.wikidata_items import MULTILINGUAL, RawItem
from search_core.analysis import name_key

#: The most ids that the API takes in one request.
BATCH = 50
#: Results asked of a search. It matches prefixes too, so exact names may come well down the list.
_HITS = 20
#: For a server that says it is busy.
_TRIES = 4
#: Seconds. An index run holds the home's lock, so it does not wait long for what the next run can fetch.
_USUAL_WAIT = 5
_LONGEST_WAIT = 60
_ALL_WAITS = 300
_TIMEOUT = urllib3.Timeout(connect=5, read=30)


class UnavailableError(Exception):
    """The message gives the cause in a few words."""


class _MatchedName(msgspec.Struct):
    text: str = ""


class _SearchResult(msgspec.Struct):
    id: str
    label: str = ""
    aliases: tuple[str, ...] = ()
    match: _MatchedName = msgspec.field(default_factory=_MatchedName)


class _ApiError(msgspec.Struct):
    code: str = ""


class _ApiResponse(msgspec.Struct):
    error: _ApiError | None = None
    search: list[_SearchResult] | None = None
    entities: dict[str, RawItem] | None = None


class WikidataApi:
    def __init__(self, url: str, contact: str, language: str) -> None:
        self.url = url
        self.language = language
        self.requests = 0
        self._waited = 0.0
        # A header is one line of ASCII.
        operator = quote(" ".join(contact.split()), safe=punctuation + " ")
        agent = f"moocsearch/{version('moocsearch')} ({operator}) urllib3/{version('urllib3')}"
        headers = {"User-Agent": agent, "Accept-Encoding": "gzip"}
        self._pool = urllib3.PoolManager(headers=headers, timeout=_TIMEOUT, retries=False)

    def close(self) -> None:
        self._pool.clear()

    def search(self, phrase: str) -> list[str]:
        """The ids of the items that have this very name, best first. The service matches prefixes too."""
        reply = self._get(
            action="wbsearchentities", search=phrase, language=self.language, uselang=self.language, limit=str(_HITS)
        )
        if reply.search is None:
            raise UnavailableError("a reply without search results")
        key = name_key(phrase)
        return [hit.id for hit in reply.search if key in map(name_key, (hit.match.text, hit.label, *hit.aliases))]

    def fetch(self, ids: list[str], props: str) -> dict[str, RawItem]:
        """At most `BATCH` items, under the ids asked for."""
        languages = f"{self.language}|{MULTILINGUAL}"
        reply = self._get(action="wbgetentities", ids="|".join(ids), props=props, languages=languages)
        if reply.entities is None:
            raise UnavailableError("a reply without entities")
        return reply.entities

    def _get(self, **fields: str) -> _ApiResponse:
        for tries_left in reversed(range(_TRIES)):
            self.requests += 1
            try:
                response = self._pool.request("GET", self.url, fields=fields | {"format": "json", "maxlag": "5"})
            except HTTPError as error:
                raise UnavailableError(f"no answer: {type(error).__name__}") from error
            if response.status == 200:
                reply = _decode(response.data)
                if reply.error is None:
                    return reply
                cause, is_busy = f"error {reply.error.code[:40]!r}", reply.error.code in ("maxlag", "ratelimited")
            else:
                cause = f"HTTP {response.status}"
                is_busy = response.status == 429 or (response.status == 503 and "Retry-After" in response.headers)
            wait = _retry_after(response)
            # Coming back sooner than asked would be worse than not coming back.
            if not is_busy or not tries_left or wait > min(_LONGEST_WAIT, _ALL_WAITS - self._waited):
                break
            self._waited += wait
            time.sleep(wait)
        raise UnavailableError(cause)


def _decode(body: bytes) -> _ApiResponse:
    try:
        return msgspec.json.decode(body, type=_ApiResponse)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UnavailableError("a reply that is not the API's JSON") from error


def _retry_after(response: urllib3.BaseHTTPResponse) -> float:
    try:
        return max(1, urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "")))
    except InvalidHeader:
        return _USUAL_WAIT
