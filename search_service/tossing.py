"""A reply as it is cached, and as one learner gets it."""

import uuid
from dataclasses import dataclass

from msgspec.structs import replace

from course_ranking.interleaving import Draft, Pair, is_swapped, tosses
from course_ranking.request import Request
from search_core.events import Contest
from search_service.reply import Hit, Reply


@dataclass(frozen=True, slots=True)
class LearnersReply:
    """With what the log needs to know of it."""

    reply: Reply
    #: As in `QueryAttributes`.
    nearness: float | None
    contest: Contest | None


@dataclass(frozen=True, slots=True)
class CachedReply:
    #: Where an edge of the page splits a pair, its hits reach one past that edge.
    reply: Reply
    nearness: float | None
    #: Empty outside an experiment.
    experiment: str
    draft: Draft

    def for_learner(self, request: Request, learner: str) -> LearnersReply:
        reply = replace(self.reply, query_id=str(uuid.uuid4()))
        if not self.draft.pairs:
            contest = Contest(self.experiment, unopposed=self.draft.unopposed) if self.experiment else None
            return LearnersReply(reply, self.nearness, contest)
        first, end = reach(request, self.draft.pairs).start, request.start + request.size
        hits, credits = list(reply.hits), [0.0] * len(reply.hits)
        coins = tosses(self.experiment, request.text, learner)
        for pair in self.draft.pairs:
            at, is_whole = pair.place - first, request.start <= pair.place < end - 1
            # An unknown learner gets other coins for the next page, so a pair that two pages share is not tossed.
            if 0 <= at < len(hits) - 1 and (is_whole or learner):
                credits[at : at + 2] = -pair.stake, pair.stake
                if is_swapped(pair, coins):
                    hits[at : at + 2] = _in_place_of(hits[at], hits[at + 1]), _in_place_of(hits[at + 1], hits[at])
                    credits[at : at + 2] = pair.stake, -pair.stake
        page = slice(request.start - first, end - first)
        contest = Contest.of(self.experiment, credits[page])
        return LearnersReply(replace(reply, hits=tuple(hits[page])), self.nearness, contest)


def reach(request: Request, pairs: tuple[Pair, ...]) -> slice:
    """The places whose hits could be on the page."""
    start, end, seconds = request.start, request.start + request.size, {pair.place + 1 for pair in pairs}
    return slice(start - (start in seconds), end + (end in seconds))


def _in_place_of(leaving: Hit, hit: Hit) -> Hit:
    """The place keeps its score, so that a caller who sorts by scores keeps the order."""
    parts = hit.explanation and hit.explanation | {
        "experiment": round(hit.explanation.get("experiment", 0) + leaving.score - hit.score, 4)
    }
    return replace(hit, score=leaving.score, explanation=parts)
