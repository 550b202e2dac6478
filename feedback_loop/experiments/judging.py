"""From an experiment's searches and events to its result."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from course_ranking.interleaving import DEPTH
from feedback_loop.events.visits import Visit, join, letters
from feedback_loop.experiments.sequential import SequentialTest
from feedback_loop.learning.observations import Impression, seen_in
from search_core.events import EventRecord, SearchRecord
from search_core.experiment import Result

#: One sender counts for so many usual searches, or fewer emphatic ones. That is too few for a verdict.
_SENDER_BUDGET = 25
#: After so many searches with the same first results, the two do not differ, until a search shows that they do.
_MANY_SEARCHES = 1000
#: A site's own filters and boosts may move a drafted course down a little.
_PLACES = 2 * DEPTH
#: Learners' attention falls with the place faster than DCG's discount does, so an action further down counts for more.
_PLACE_WEIGHTS = np.sqrt(np.arange(1, _PLACES + 1))


def judge(experiment: str, searches: Iterable[SearchRecord], events: Iterable[EventRecord]) -> Result:
    """`searches` are read once, and only those that an event could name are kept."""
    events = list(events)
    ids, texts = {one.query_id for one in events}, {letters(one.user_query) for one in events if one.user_query}
    named, count, contested = [], 0, 0
    for search in searches:
        attributes, contest = search.query_attributes, search.query_attributes.experiment
        if search.id in ids or (texts and letters(search.user_query) in texts):
            named.append(search)
        is_finished = attributes.source != "typing" or search.id in ids
        if contest and contest.id == experiment and is_finished and not attributes.start:
            count, contested = count + 1, contested + bool(contest.credits)
    return _result(experiment, join(named, events)[0], count, contested)


def _result(experiment: str, visits: Iterable[Visit], searches: int, contested: int) -> Result:
    test, spent, signs = SequentialTest(), defaultdict[str | None, float](float), Counter[float]()
    for sender, credit in _credits(experiment, visits):
        if sender:
            spent[sender] += max(test.standardised(credit.corrected) ** 2, 1)
        if spent[sender] <= _SENDER_BUDGET:
            test.add(credit.corrected)
            signs[np.sign(credit.plain)] += 1
        if test.verdict != "running":
            break
    verdict = "no difference" if searches >= _MANY_SEARCHES and not contested else test.verdict
    return Result(verdict, searches, contested, signs.total(), signs[1], signs[-1], round(test.p, 4))


class _Credit(NamedTuple):
    #: What learners did with the challenger's picks, less what they did with the served ranking's.
    plain: float
    #: The same, less what they usually do in those places. That takes out the luck of the coins, and adds no bias.
    corrected: float


def _credits(experiment: str, visits: Iterable[Visit]) -> Iterator[tuple[str | None, _Credit]]:
    """For each search with feedback. A learner counts once for each text, having had the same coins each time."""
    counted, totals, shown = set[tuple[str, str]](), np.zeros(_PLACES), np.ones(_PLACES)
    for visit in visits:
        attributes = visit.search.query_attributes
        contest, start = attributes.experiment, attributes.start
        if not contest or contest.id != experiment or all(place is None for _, place in visit.actions):
            continue
        learner = {(name, attributes.key) for name in (visit.client, visit.sender) if name}
        if not (stakes := contest.credits[: max(_PLACES - start, 0)]) or not counted.isdisjoint(learner):
            continue
        counted |= learner
        places = slice(start, start + len(stakes))
        values = np.array([_value(one) for one in seen_in(visit)[: len(stakes)]])
        corrected = (_PLACE_WEIGHTS[places] * stakes) @ (values - totals[places] / shown[places])
        yield visit.sender, _Credit(float(values @ stakes), float(corrected))
        totals[places] += values
        shown[places] += 1


def _value(seen: Impression) -> float:
    return seen.clicked + (seen.enrolled + seen.up) / 2 - seen.down
