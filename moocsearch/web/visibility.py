"""Keeps a copy of a site's index from the public until it is known that anyone may see all of it."""

from es_plugin.site.profile import profile_of
from query_rewriter.live import LiveSearcher
from query_rewriter.searcher import Searcher
from search_core.errors import BundleError

NOT_PUBLIC = (
    "This home may hold courses that only some of the site's users may see, and `serve` would show them to all. "
    "Run `moocsearch index --site PROFILE` with a public profile whose `courses` rule leaves those out, "
    "or use `moocsearch proxy` with `serve --no-search`."
)


class PublicSearcher(LiveSearcher):
    """A view of another, for the public routes. It checks the very bundle that a request gets, so no promotion or
    rollback can come between the check and the answer.
    """

    def __init__(self, live: LiveSearcher) -> None:
        self.home, self.settings, self._live = live.home, live.settings, live
        profile = profile_of(live.settings.site)
        #: For a bundle that does not record it.
        self._is_public = bool(profile and profile.shows_only_public)
        self.current()

    def current(self) -> Searcher:
        searcher = self._live.current()
        if (site := searcher.bundle.manifest.site) and not (self._is_public if site.public is None else site.public):
            raise BundleError(NOT_PUBLIC)
        return searcher
