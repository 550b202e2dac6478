"""Recognises the learners' searches in a request to a cluster, and widens them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from es_plugin.site.clauses import NotPlainSearchError
from es_plugin.site.hiding import hide
from es_plugin.site.matches import Matches
from es_plugin.site.profile import Profile
from es_plugin.site.widening import TextSearch, Widening, recognise, widen
from http_serving.flask_apps import engine_failure
from search_core.events import narrowing_of
from search_core.manifest import SiteCopy
from site_proxy.elasticsearch.replies import pages_in, restored, verdict_on
from site_proxy.elasticsearch.requests import Envelope, may_be_search, open_envelope
from site_proxy.messages import MAX_BODY, Message, Reply, encode
from site_proxy.protocol import Improved, LearnerSearch, Page, Unrecognised, Verdict
from site_proxy.upstream import Upstream
from site_proxy.withheld import Withheld

#: A page of a site runs a few searches at once. More texts than this are a batch job.
_MAX_TEXTS = 8
_USUAL_SIZE = 10


@dataclass(frozen=True)
class ClusterRequest:
    envelope: Envelope
    #: By position.
    recognised: Mapping[int, TextSearch]
    profile: Profile
    copy: SiteCopy

    @cached_property
    def searches(self) -> list[LearnerSearch]:
        paging, is_count = self.envelope.paging, self.envelope.action == "_count"
        return [
            LearnerSearch(
                one.text,
                paging(one.body, "from", 0),
                0 if is_count else paging(one.body, "size", _USUAL_SIZE),
                narrowing_of(encode([one.body.get(key) for key in ("query", "post_filter", "sort")])),
                at,
            )
            for at, one in self.recognised.items()
        ]

    async def original(self, upstream: Upstream) -> Reply:
        return await upstream.fetch(self.envelope.message)

    async def improved(self, matches: Mapping[str, Matches], upstream: Upstream) -> Improved | None:
        if not (widened := self.widened(matches)):
            return None
        message, shared = widened
        reply = await upstream.fetch(message)
        verdict = verdict_on(reply, shared.keys(), must_be_json=any(shared.values()))
        return Improved(reply if verdict is Verdict.REFUSED else restored(reply, shared), verdict, frozenset(shared))

    def pages(self, reply: Reply) -> dict[int, Page]:
        return pages_in(reply, len(self.envelope.searches))

    def widened(self, matches: Mapping[str, Matches]) -> tuple[Message, dict[int, tuple[str, ...]]] | None:
        """The request to send, and for each position that was widened, the aggregations that were reshaped."""
        bodies, shared = [search.body for search in self.envelope.searches], {}
        try:
            for position, search in self.recognised.items():
                if matches[search.text] and (result := widen(search, matches[search.text], self._widening(position))):
                    bodies[position], shared[position] = result.body, result.shared
            message = self.envelope.with_bodies(bodies)
        except RecursionError:
            return None
        return (message, shared) if shared and int(message.headers["content-length"]) <= MAX_BODY else None

    def _widening(self, position: int) -> Widening:
        search, index = self.envelope.searches[position], self.copy.names[0]
        guards = [self.profile.documents] if self.profile.documents else []
        if search.indices != [index]:  # an id is unique only within its index
            guards.append({"term": {"_index": index}})
        return Widening(
            guards,
            self.copy.title_fields or [path for path in self.profile.fields.get("title", ()) if "*" not in path],
            self.profile.site_weight,
            needs_scores=self.envelope.needs_scores(search.body),
            may_share=self.envelope.wants_whole_json,
        )


@dataclass(frozen=True)
class ClusterProtocol:
    profile: Profile

    may_be_search = staticmethod(may_be_search)
    failure = staticmethod(engine_failure)

    def read(self, message: Message, copy: SiteCopy, withheld: Withheld | None) -> ClusterRequest | Unrecognised:
        try:
            envelope = self._without(withheld, open_envelope(message), copy.names)
            message = envelope.message
            return ClusterRequest(envelope, self._recognised(envelope, copy.names), self.profile, copy)
        except NotPlainSearchError as error:
            return Unrecognised(message, str(error))
        except RecursionError:
            return Unrecognised(message, "Its body is nested too deeply.")

    def _without(self, withheld: Withheld | None, envelope: Envelope, names: Sequence[str]) -> Envelope:
        if not withheld:
            return envelope
        searches = list(envelope.searches)
        for position, search in enumerate(searches):
            index = None if len(search.indices) == 1 else names[0]
            is_of_courses = not set(search.indices).isdisjoint(names)
            if is_of_courses and (body := hide(search.body, withheld.for_text, index, self.profile)):
                searches[position] = replace(search, body=body)
        if all(new is old for new, old in zip(searches, envelope.searches, strict=True)):
            return envelope
        return replace(envelope, searches=searches, message=envelope.with_bodies([one.body for one in searches]))

    def _recognised(self, envelope: Envelope, names: Sequence[str]) -> dict[int, TextSearch]:
        found, refusal = {}, NotPlainSearchError(f"It does not name the index that was read, {names[0]}.")
        for position, search in enumerate(envelope.searches):
            try:
                if not set(search.indices).isdisjoint(names):
                    found[position] = recognise(search.body, self.profile)
            except NotPlainSearchError as error:
                refusal = error
        if not found:
            raise refusal
        if len({search.text for search in found.values()}) > _MAX_TEXTS:
            raise NotPlainSearchError(f"It searches for more than {_MAX_TEXTS} texts.")
        return found
