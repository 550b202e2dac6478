"""Keeps the later pages of a search in the order of its first, so that no course is repeated or skipped."""

from cachetools import TTLCache

from site_proxy.protocol import LearnerSearch
from site_proxy.ranker import CACHED_IDS, SiteRanking, cache_cost

#: A learner who turns the page later than this has long forgotten the one before.
_SECONDS = 1800


class Walks:
    """A site sends all its learners' searches alike, so a later page follows the latest first page of its text."""

    def __init__(self) -> None:
        #: None where the site's own order was served.
        self._served: TTLCache[str, SiteRanking | None] = TTLCache(CACHED_IDS, _SECONDS, getsizeof=cache_cost)

    def is_under_way(self, search: LearnerSearch) -> bool:
        return search.start > 0 and search.text in self._served

    def answer_for(self, search: LearnerSearch) -> SiteRanking | None:
        return self._served.get(search.text)

    def note(self, search: LearnerSearch, answer: SiteRanking | None) -> None:
        if search.wants_hits and not self.is_under_way(search):
            self._served[search.text] = answer
