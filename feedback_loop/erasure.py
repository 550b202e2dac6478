"""Erases what is kept of one learner or of all: their records, and their queries in every bundle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from feedback_loop.events.log import EventLog
from feedback_loop.events.visits import join
from feedback_loop.learning.observations import Session, sessions_of
from promotion.redaction import redact
from search_core.analysis import name_key
from search_core.events import EventRecord, SearchRecord, query_key
from search_core.home import Home
from search_core.learned import Learned
from search_core.settings import Settings


@dataclass(frozen=True)
class Erased:
    searches: int
    events: int
    #: The kept bundles that lost learned queries.
    bundles: int


def erase(home: Home, settings: Settings, client: str | None) -> Erased:
    """None is everybody. The bundles are judged by the records that remain, so a second run finishes a broken one."""
    log = EventLog(home, settings)
    with home.changing() as state:  # a refresh that had read the records would bring their texts back
        searches, events = log.erase(client)
        remaining = sessions_of(join(log.read(SearchRecord), log.read(EventRecord))[0])
        without_texts = partial(_still_typed, sessions=remaining, min_clients=settings.events.min_clients)
        changed = [version for version in state.versions if redact(home.bundle_folder(version), without_texts)]
        if state.current in changed:
            home.state_file.touch()  # running servers then open the bundle again
        log.scrub()
    return Erased(searches, events, len(changed))


def _still_typed(learned: Learned, sessions: Sequence[Session], min_clients: int) -> Learned:
    """Only what a refresh could learn again. A link holds only the catalogue's words, so one client will do."""
    clients = Counter(one.key for one in sessions)
    typed = "\n".join(f" {name_key(text)} " for text in {one.text for one in sessions})
    return replace(
        learned,
        boosts={key: boosts for key, boosts in learned.boosts.items() if clients[key] >= min_clients},
        popular=[one for one in learned.popular if clients[query_key(one.text)] >= min_clients],
        links={keyword: links for keyword, links in learned.links.items() if f" {keyword} " in typed},
    )
