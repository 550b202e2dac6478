"""What the proxy needs to know of an engine's protocol. `elasticsearch/` and `meilisearch/` each implement it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from es_plugin.site.matches import Matches
from search_core.manifest import SiteCopy
from site_proxy.messages import Message, Reply
from site_proxy.upstream import Upstream
from site_proxy.withheld import Withheld

#: These say nothing against the request's form: the login is wrong, or the engine is busy.
_NOT_OF_FORM = (401, 408, 429)


@dataclass(frozen=True)
class LearnerSearch:
    text: str
    #: How many hits it skips.
    start: int
    #: 0 if it asks only for a count or for facets.
    size: int
    #: As in `QueryAttributes`.
    narrowing: int
    #: Its place among the searches of one request.
    position: int = 0

    @property
    def wants_hits(self) -> bool:
        return self.size > 0


@dataclass(frozen=True)
class Page:
    """What a reply shows for one search."""

    total: int
    ids: list[str]


class Verdict(Enum):
    ANSWERED = auto()
    #: The engine would not take our request, and so did not run it. It may take the site's own.
    REFUSED = auto()
    #: The engine failed, or gave only a part. That may or may not be our request's fault.
    FAILED = auto()

    @classmethod
    def of_status(cls, status: int) -> "Verdict":
        """A wrong login counts as answered, since a second try would count towards locking the account."""
        if status < 300 or status == 401:
            return cls.ANSWERED
        return cls.REFUSED if status < 500 and status not in _NOT_OF_FORM else cls.FAILED


@dataclass(frozen=True)
class Improved:
    #: In the shape that the caller asked for.
    reply: Reply
    verdict: Verdict
    #: Those of the searches that now carry our ranking.
    positions: frozenset[int]


@dataclass(frozen=True)
class Unrecognised:
    #: What to forward: the request, less the hidden courses if it is a search that could show them.
    message: Message
    #: A sentence for `replay`.
    reason: str


class SiteRequest(Protocol):
    """A request with at least one learner's search. No reply to it shows a hidden course."""

    @property
    def searches(self) -> Sequence[LearnerSearch]: ...

    async def original(self, upstream: Upstream) -> Reply:
        """The site's own results."""

    async def improved(self, matches: Mapping[str, Matches], upstream: Upstream) -> Improved | None:
        """`matches` has each search's text. None, with nothing sent, if there is nothing to add or no way to."""

    def pages(self, reply: Reply) -> Mapping[int, Page]:
        """By position. An error, or a reply that cannot be read, has none."""


class EngineProtocol(Protocol):
    def may_be_search(self, method: str, target: str) -> bool:
        """Any other request is streamed through unread."""

    def read(self, message: Message, copy: SiteCopy, withheld: Withheld | None) -> SiteRequest | Unrecognised: ...

    def failure(self, status: int, kind: str, reason: str) -> object:
        """The body of an error of the proxy's own, in the shape that the engine's clients parse."""
