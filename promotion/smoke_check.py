"""The proof that a bundle can serve, which it must give before it is promoted."""

from course_ranking.pipeline import Pipeline
from course_ranking.request import Request
from es_plugin.opening import open_engine
from search_core.analysis import words
from search_core.bundle import Bundle
from search_core.errors import BundleError, SettingsError
from search_core.home import Home
from search_core.rules import Rules, rules_in_force
from search_core.settings import Settings

#: Of a title. They are searched for in lower case, so that none is an operator.
_WORDS = 5


def check_serves(bundle: Bundle, home: Home, settings: Settings) -> None:
    """Applies the rules and searches by words, as a server would. The models ran when the bundle was built."""
    try:
        rules = rules_in_force(home)
    except SettingsError:  # no bundle is to blame, and a rollback must still be possible
        rules = Rules()
    pipeline = Pipeline.open(bundle, rules, settings, open_engine(bundle, settings.engine))
    ranked = pipeline.rank(Request(" ".join(word[:100] for word in words(bundle.courses[0].title.lower())[:_WORDS])))
    if ranked.degraded:
        raise BundleError(
            f"The {ranked.degraded[0]} stage fails on bundle {bundle.manifest.version}, so nothing was changed. "
            "Run `moocsearch index --refit`."
        )
