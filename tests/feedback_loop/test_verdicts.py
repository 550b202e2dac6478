"""The statistics of an experiment, on simulated records."""

from datetime import UTC, datetime

import numpy as np
import pytest

from feedback_loop.experiments.judging import judge
from feedback_loop.experiments.sequential import SequentialTest
from search_core.events import Contest, EventAttributes, EventObject, EventRecord, SearchRecord
from search_core.experiment import Result


def verdict_on(credits):
    test = SequentialTest()
    for credit in credits.tolist():
        test.add(credit)
        if test.verdict != "running":
            break
    return test.verdict


def test_a_look_after_every_search_seldom_finds_what_is_not_there():
    verdicts = [verdict_on(np.random.default_rng(seed).standard_t(3, 1000)) for seed in range(100)]
    assert verdicts.count("better") + verdicts.count("worse") <= 5


@pytest.mark.parametrize(("mean", "verdict"), [(0.1, "better"), (-0.1, "worse"), (0, "no difference")])
def test_it_comes_to_the_right_verdict_at_any_scale(mean, verdict):
    assert verdict_on(1000 * np.random.default_rng(0).normal(mean, 1, 50_000)) == verdict


def result_of(count, clicked, *, experiment="e", stake=0.5, **event):
    """`clicked` gives the course that a learner opens, from the order shown. Fields of the event are made by number."""
    chance, searches, events, now = np.random.default_rng(0), [], [], datetime.now(UTC)
    for number in range(count):
        shown = chance.permutation(["served", "challenger"]).tolist()
        contest = Contest.of(experiment, [stake if one == "challenger" else -stake for one in shown])
        fields = {name: make(number) for name, make in event.items()}
        searches.append(SearchRecord.of_now(str(number), fields.pop("text", "x"), shown, total=2, experiment=contest))
        course = EventAttributes(EventObject(clicked(shown)))
        named = {"event_id": str(number), "query_id": str(number), "action_name": "click"}
        events.append(EventRecord(timestamp=now, received=now, event_attributes=course, **named, **fields))
    return judge("e", searches, events)


def test_clicks_on_the_first_place_favour_neither():
    result = result_of(3000, lambda shown: shown[0])
    assert result.verdict == "running" or result.verdict == "no difference"
    assert abs(result.wins - result.losses) < 0.1 * result.counted


def test_clicks_on_one_side_decide():
    result = result_of(300, lambda _: "served", client_id=str)
    assert (result.verdict, result.wins, result.searches, result.p <= 0.05) == ("worse", 0, 300, True)


def test_neither_one_sender_nor_one_learners_reloads_make_a_verdict():
    assert result_of(2000, lambda _: "challenger", client_id=str, text=str, sender=lambda _: "abc").verdict == "running"
    assert result_of(2000, lambda _: "challenger", client_id=lambda _: "me").counted == 1
    assert result_of(300, lambda _: "challenger", client_id=str, sender=str).verdict == "better"


def test_searches_that_do_not_differ_and_another_experiments_count_for_nothing():
    assert result_of(300, lambda _: "served", stake=0) == Result(searches=300)
    assert result_of(300, lambda _: "served", experiment="earlier").searches == 0
