"""Keeps a copy of a site's index from the public until the operator has said whose courses anyone may see."""

from es_plugin.site.profile import profile_of
from search_core.errors import BundleError
from search_core.manifest import SiteCopy
from search_core.restriction import Restriction
from search_core.settings import Site
from search_service.live import LiveSearcher
from search_service.searcher import Searcher

NOT_PUBLIC = (
    "This home may hold courses that only some of the site's users may see, and `serve` would show them to all. "
    "Run `moocsearch index --site PROFILE` with a public profile whose `courses` rule leaves those out, "
    "or use `moocsearch proxy` with `serve --no-search`."
)
WHOSE_COURSES = (
    "This home holds a site's courses, which may belong to several tenants. Say whose are public under [site] in "
    'moocsearch.toml: public = ["org:NAME"], or public = "all". Or give each tenant a key, and set required = true '
    "under [keys]. Or use `moocsearch proxy` with `serve --no-search`."
)


class PublicSearcher(LiveSearcher):
    """A view of another, for the public routes. It checks the very bundle that a request gets, so no promotion or
    rollback can come between the check and the answer.
    """

    def __init__(self, live: LiveSearcher) -> None:
        self.home, self.settings, self._live = live.home, live.settings, live
        self._profile = profile_of(live.settings.site)
        public = live.settings.site.public
        self._restriction = Restriction.of(public, any_field=True) if public and public != "all" else None
        self.current()

    def current(self) -> Searcher:
        """It keeps no searcher, which would keep a replaced bundle mapped until the next public request."""
        whole, site = self._live.current(), self.settings.site
        if copy := whole.bundle.manifest.site:
            self._check(copy, site)
            if self._restriction:
                return whole.restricted(self._restriction)
        return whole

    def _check(self, copy: SiteCopy, site: Site) -> None:
        """The profile in the settings stands in for what a bundle does not record.

        Where keys are required, each says whose courses its holder may see.
        """
        profile = self._profile
        if not (bool(profile and profile.shows_only_public) if copy.public is None else copy.public):
            raise BundleError(NOT_PUBLIC)
        has_own_rule = bool(profile and profile.has_own_rule) if copy.own_rule is None else copy.own_rule
        if not (has_own_rule or site.public or self.settings.keys.required):
            raise BundleError(WHOSE_COURSES)
