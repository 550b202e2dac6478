"""From an experiment's searches and events to its result."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from course_ranking.interleaving import DEPTH
from feedback_loop.events.visits import Visit, join, letters
from feedback_loop.experiments.sequential import SequentialTest
from feedback_loop.learning.observations import Impression, seen_in
from search_core.events import EventRecord, SearchRecord
from search_core.experiment import Result

#: One sender counts for so many usual searches, or fewer emphatic ones. That is too few for a verdict.
_SENDER_BUDGET = 25
#: Where one side found nothing, a click on the other's results counts as one on a much disputed pair does.
_UNOPPOSED_STAKE = 1.0
#: A site's own filters and boosts may move a drafted course down a little.
_PLACES = 2 * DEPTH
#: Learners' attention falls with the place faster than DCG's discount does, so an action further down counts for more.
_PLACE_WEIGHTS = np.sqrt(np.arange(1, _PLACES + 1))


def judge(experiment: str, searches: Iterable[SearchRecord], events: Iterable[EventRecord]) -> Result:
    """`searches` are read once, and only those that an event could name are kept."""
    events, named, tally = list(events), [], Counter[bool]()
    ids, texts = {one.query_id for one in events}, {letters(one.user_query) for one in events if one.user_query}

    def count(visit: Visit) -> None:
        contest = visit.search.query_attributes.experiment
        if contest and contest.id == experiment and visit.is_finished and not visit.search.query_attributes.start:
            tally[contest.is_open] += 1

    for search in searches:
        if search.id in ids or (texts and letters(search.user_query) in texts):
            named.append(search)
        else:
            count(Visit(search, search.client_id))
    for visit in (visits := join(named, events)[0]):
        count(visit)
    return replace(_tested(_credits(experiment, visits)), searches=tally.total(), contested=tally[True])


def _tested(credits: Iterable[tuple[str | None, "_Credit"]]) -> Result:
    test, spent, signs = SequentialTest(), defaultdict[str | None, float](float), Counter[float]()
    for sender, credit in credits:
        if sender:
            spent[sender] += max(test.standardised(credit.corrected) ** 2, 1)
        if spent[sender] <= _SENDER_BUDGET:
            test.add(credit.corrected)
            signs[np.sign(credit.plain)] += 1
        if test.verdict != "running":
            break
    return Result(test.verdict, counted=signs.total(), wins=signs[1], losses=signs[-1], p=round(test.p, 4))


class _Credit(NamedTuple):
    #: What learners did with the challenger's picks, less what they did with the served ranking's.
    plain: float
    #: The same, less what they usually do in those places. That takes out the luck of the coins, and adds no bias.
    corrected: float


def _credits(experiment: str, visits: Iterable[Visit]) -> Iterator[tuple[str | None, _Credit]]:
    """For each search with feedback. One toss of the coins counts once, be it a learner's or a cached page's."""
    counted, totals, shown = set[tuple[str, str]](), np.zeros(_PLACES), np.ones(_PLACES)
    for visit in visits:
        attributes = visit.search.query_attributes
        contest, start = attributes.experiment, attributes.start
        if not contest or contest.id != experiment or all(place is None for _, place in visit.actions):
            continue
        names = {(name, attributes.key) for name in (visit.search.id, visit.client, visit.sender) if name}
        stakes = contest.credits[: max(_PLACES - start, 0)]
        if not (stakes or contest.unopposed) or not counted.isdisjoint(names):
            continue
        counted |= names
        values = np.array(list(map(_value, seen_in(visit))))
        if contest.unopposed:
            credit = contest.unopposed * _UNOPPOSED_STAKE * float(np.clip(values.sum(), -1, 1))
            yield visit.sender, _Credit(credit, credit)
            continue
        values, places = values[: len(stakes)], slice(start, start + len(stakes))
        corrected = (_PLACE_WEIGHTS[places] * stakes) @ (values - totals[places] / shown[places])
        yield visit.sender, _Credit(float(values @ stakes), float(corrected))
        totals[places] += values
        shown[places] += 1


def _value(seen: Impression) -> float:
    return seen.clicked + (seen.enrolled + seen.up) / 2 - seen.down
