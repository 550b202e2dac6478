from types import SimpleNamespace

import numpy as np
import pytest

from feedback_loop.judgements import Judgements
from feedback_loop.learning.clicks import PLACES
from feedback_loop.learning.gate import Gain, gain, judged_gain
from feedback_loop.learning.observations import Impression, Session
from indexer.progress import Progress

EVEN_ATTENTION = np.ones(PLACES)


def ranking(courses):
    return lambda _: {course: place for place, course in enumerate(courses)}


def session(client, text="violin", **actions):
    """It was shown a and then b. `a="clicked"` is an action on a."""
    seen = {course: Impression(place) for place, course in enumerate("ab")}
    for course, action in actions.items():
        setattr(seen[course], action, True)
    return Session(str(client), text, text, seen)


def swapping(sessions, attention=EVEN_ATTENTION, unit="clients"):
    return gain(ranking("ba"), ranking("ab"), sessions, attention, unit)


@pytest.mark.parametrize(
    ("actions", "wins"),
    [({"b": "clicked"}, True), ({"b": "up"}, True), ({"a": "down"}, True), ({"a": "clicked"}, False), ({}, False)],
)
def test_a_candidate_wins_by_raising_what_learners_chose(actions, wins):
    assert swapping([session(client, **actions) for client in range(10)]).is_win is wins


def test_the_same_order_does_not_win():
    sessions = [session(client, b="clicked") for client in range(100)]
    assert gain(ranking("ab"), ranking("ab"), sessions, EVEN_ATTENTION, "clients").p == 1


def test_a_candidate_that_loses_the_chosen_course_does_not_win():
    sessions = [session(client, a="clicked") for client in range(10)]
    assert (gain(ranking("b"), ranking("ab"), sessions, EVEN_ATTENTION, "clients").leads < 0).all()


def test_one_busy_client_is_one_piece_of_evidence():
    sessions = [session("busy", f"text {number}", b="clicked") for number in range(50)]
    assert not swapping(sessions).is_win
    assert swapping(sessions, unit="texts").is_win


def test_clicks_are_corrected_for_the_attention_that_their_place_gets():
    sessions = [session(client, **{"b" if client % 5 < 2 else "a": "clicked"}) for client in range(200)]
    assert not swapping(sessions).is_win
    assert swapping(sessions, attention=1 / np.arange(1, PLACES + 1) ** 2).is_win


def test_a_click_at_a_place_that_nobody_looks_at_cannot_outweigh_all_others():
    sessions = [session("lone", b="clicked"), *(session(client, a="clicked") for client in range(20))]
    assert swapping(sessions, attention=np.array([1] + [1e-6] * (PLACES - 1))).leads.sum() < 0


@pytest.mark.parametrize(("count", "wins"), [(0, False), (4, False), (6, False), (7, True)])
def test_a_unanimous_few_are_judged_by_the_sign_test(count, wins):
    assert Gain(np.ones(count), "clients").is_win is wins


def test_noise_wins_about_once_in_a_hundred():
    draws = np.random.default_rng(0).normal(size=(500, 30))
    assert sum(Gain(leads, "clients").is_win for leads in draws) <= 12


def test_a_gain_reads_as_a_share_of_the_incumbents_score():
    found = swapping([session(client, b="clicked") for client in range(10)])
    assert str(found) == "+58.5% on 10 held-out clients (p = 0.00098)"  # 1 against 1 / log2(3)


@pytest.mark.parametrize(("rows", "passes"), [([0, 1, 2], True), ([1, 0, 2], True), ([2, 1, 0], False)])
def test_on_judged_queries_it_is_enough_not_to_lose(rows, passes):
    def pipeline(rows):
        ranked = SimpleNamespace(results=SimpleNamespace(rows=np.array(rows)))
        return SimpleNamespace(rank=lambda _: ranked, bundle=SimpleNamespace(columns=SimpleNamespace(ids="abc")))

    judgements = Judgements({"1": "violin"}, {"1": {"a": 2}})
    assert judged_gain(pipeline(rows), pipeline([1, 0, 2]), judgements, Progress()).is_loss is not passes


def test_a_stray_click_is_a_loss_but_no_clear_one():
    stray, many = (swapping([session(client, a="clicked") for client in range(count)]) for count in (1, 10))
    assert (stray.is_loss, stray.is_clear_loss, many.is_clear_loss) == (True, False, True)
