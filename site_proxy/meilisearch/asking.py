"""Further searches on the caller's behalf: always under its key, and with its filters."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from search_core.manifest import MeilisearchKeys
from site_proxy.messages import Headers, Message, Reply, decode, encode
from site_proxy.upstream import Upstream

Json = dict[str, Any]
Count = Annotated[int, Meta(ge=0)]


class PlainSearch(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """The parameters whose meaning a merge can keep."""

    q: str
    filter: str | list[Any] | None = None
    facets: list[str] | None = None
    sort: list[str] | None = None
    offset: Count = 0
    limit: Count = 20
    show_ranking_score: bool = False

    @property
    def end(self) -> int:
        """How many of the first hits it takes to make the page."""
        return self.offset + self.limit if self.limit else 0


class NotAnsweredError(Exception):
    def __init__(self, reply: Reply) -> None:
        self.reply = reply


@dataclass
class Asker:
    message: Message
    index: str
    search: PlainSearch
    keys: MeilisearchKeys
    upstream: Upstream
    #: Those of the latest reply, which the caller gets.
    reply_headers: Headers = field(default_factory=list)
    milliseconds: int = 0

    def query(self, *conditions: str, **parameters: object) -> Json:
        return {"indexUid": self.index, "filter": [*filters_of(self.search.filter), *conditions], **parameters}

    def own_query(self, *conditions: str, **parameters: object) -> Json:
        """With the learner's text, in the site's order."""
        return self.query(*conditions, q=self.search.q, sort=self.search.sort, **parameters)

    async def ask(self, queries: list[Json]) -> list[Json]:
        if not queries:
            return []
        message = replace(self.message, target="/multi-search").with_body(encode({"queries": queries}))
        message.headers.pop("accept-encoding", None)
        reply = await self.upstream.fetch(message)
        if reply.status != 200:
            raise NotAnsweredError(reply)
        results: list[Json] = decode(reply.content)["results"]
        self.reply_headers = reply.headers
        self.milliseconds += sum(result["processingTimeMs"] for result in results)
        return results

    def id_of(self, hit: Json) -> str:
        return str(hit[self.keys.id_field])


def filters_of(written: object) -> list[Any]:
    return written if isinstance(written, list) else [written] if written else []


def among(ids: Sequence[str], keys: MeilisearchKeys, operator: str = "IN") -> str:
    values = list(map(keys.key_of, ids)) if keys.filter_field == keys.primary_key else ids
    return f"{keys.filter_field} {operator} {encode(values).decode()}"
