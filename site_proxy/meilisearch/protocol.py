"""Recognises a learner's search in a request to Meilisearch, and answers it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import InvalidOperation
from urllib.parse import unquote

import msgspec

from es_plugin.site.matches import Matches
from search_core.events import narrowing_of
from search_core.manifest import MeilisearchKeys, SiteCopy
from site_proxy.meilisearch.asking import Asker, NotAnsweredError, PlainSearch, among, filters_of
from site_proxy.meilisearch.merging import merged_reply
from site_proxy.messages import Message, Reply, decode, encode
from site_proxy.protocol import Improved, LearnerSearch, Page, Unrecognised, Verdict
from site_proxy.upstream import Upstream
from site_proxy.withheld import Withheld

_TARGET = re.compile(r"/indexes/([^/?]+)/search/?\??")


@dataclass(frozen=True)
class MeilisearchRequest:
    #: With a filter against the hidden courses, if the index can filter by id.
    message: Message
    search: PlainSearch
    copy: SiteCopy
    keys: MeilisearchKeys
    #: Those that the request's filters do not leave out.
    hidden: Sequence[str]

    @property
    def searches(self) -> list[LearnerSearch]:
        search = self.search
        return [
            LearnerSearch(search.q, search.offset, search.limit, narrowing_of(encode([search.filter, search.sort])))
        ]

    async def original(self, upstream: Upstream) -> Reply:
        if self.hidden:
            return (await self._merged(Matches(self.search.q), upstream)).reply
        return await upstream.fetch(self.message)

    async def improved(self, matches: Mapping[str, Matches], upstream: Upstream) -> Improved | None:
        return await self._merged(matches[self.search.q], upstream) if matches[self.search.q] else None

    def pages(self, reply: Reply) -> dict[int, Page]:
        try:
            shown = decode(reply.plain)
            return {0: Page(shown["estimatedTotalHits"], [str(hit[self.keys.id_field]) for hit in shown["hits"]])}
        except (msgspec.DecodeError, LookupError, TypeError):
            return {}

    async def _merged(self, matches: Matches, upstream: Upstream) -> Improved:
        asker = Asker(self.message, self.copy.names[0], self.search, self.keys, upstream)
        try:
            merged = await merged_reply(asker, matches, self.hidden, self.copy.title_fields)
        except NotAnsweredError as error:
            return Improved(error.reply, Verdict.of_status(error.reply.status), frozenset([0]))
        return Improved(
            Reply(200, asker.reply_headers, b"").with_content(encode(merged)), Verdict.ANSWERED, frozenset([0])
        )


class MeilisearchProtocol:
    @staticmethod
    def may_be_search(method: str, target: str) -> bool:
        return method == "POST" and _TARGET.fullmatch(target) is not None

    @staticmethod
    def failure(status: int, kind: str, reason: str) -> dict[str, str]:
        return {"message": reason, "code": kind, "type": "internal" if status >= 500 else "invalid_request", "link": ""}

    def read(self, message: Message, copy: SiteCopy, withheld: Withheld | None) -> MeilisearchRequest | Unrecognised:
        target, keys = _TARGET.fullmatch(message.target), copy.meilisearch
        if not target or not keys or unquote(target[1]) not in copy.names:
            return Unrecognised(message, f"It does not name the index that was read, {copy.names[0]}.")
        try:
            body = decode(message.json_text() or b"")
        except (msgspec.DecodeError, UnicodeDecodeError, InvalidOperation, RecursionError):
            return Unrecognised(message, "Its body is not JSON, or is too large.")
        # Studio deletes every hit of some searches that have no text.
        if not isinstance(body, dict) or not isinstance(body.get("q"), str) or not body["q"].strip():
            return Unrecognised(message, "It has no text.")
        hidden = withheld.for_text(body["q"]) if withheld else ()
        if hidden and keys.filter_field:
            body["filter"] = [*filters_of(body.get("filter")), among(hidden, keys, "NOT IN")]
            message, hidden = message.with_body(encode(body)), ()
        if keys.obstacle:
            return Unrecognised(message, keys.obstacle)
        try:
            search = msgspec.convert(body, PlainSearch)
        except msgspec.ValidationError as error:
            return Unrecognised(message, f"It has a parameter that the proxy cannot keep: {error}.")
        if search.sort and keys.sorts_first:
            return Unrecognised(message, "It is sorted, and the index's ranking rules put `sort` before relevance.")
        return MeilisearchRequest(message, search, copy, keys, hidden)
