"""What the game's votes teach concept expansion, and whether that wins."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import rankdata

from concept_rl.expander import Expander, policy_of
from concept_rl.policy import train
from concept_rl.votes import Ballot, Tally
from feedback_loop.events.ballots import Card
from feedback_loop.learning.gate import Gain
from feedback_loop.learning.observations import is_held_out
from feedback_loop.reports import Trial
from indexer.progress import Progress
from search_core.bundle import Bundle
from search_core.learned import Learned

Votes = dict[str, dict[str, float]]
#: By a course's id and a concept's key, where it stands among the course's candidates, from 0 at the bottom to 1.
Standing = Callable[[Card], float]


def learn_concepts(
    bundle: Bundle, ballots: Sequence[Ballot[Card]], device: str, progress: Progress
) -> tuple[Learned, list[Trial]]:
    """The last trial is of the whole candidate, on players that it never saw.

    The policy reaches courses that nobody has played, so it must first win on courses that it never saw.
    """
    expander, incumbent, row_of = Expander.stored(bundle), bundle.learned, bundle.columns.row_of
    training, held_out = (Tally(one for one in ballots if is_held_out(one.player) == side) for side in (False, True))
    votes: Votes = {}
    for (course, key), reward in training.rewards().items():
        if course in row_of and len(training.votes[course, key]) > 1:  # one player alone moves nothing
            votes.setdefault(course, {})[key] = round(reward, 3)

    def standing(learned: Learned) -> Standing:
        policy, places = policy_of(learned), dict[str, dict[int, float]]()

        def place(card: Card) -> float:
            course, key = card
            if course not in places:
                task = expander.task(row_of[course], learned.votes.get(course, {})) if course in row_of else None
                ranks = rankdata(expander.odds(task, policy)) / len(task.candidates) if task else ()
                places[course] = dict(zip(task.candidates.tolist() if task else (), ranks, strict=True))
            return places[course].get(expander.concept_graph.numbers.get(key, -1), 0)

        return place

    candidate, trials = replace(incumbent, votes=votes), []
    found = (expander.task(row_of[course], own) for course, own in votes.items() if not is_held_out(course))
    if tasks := [task for task in found if task and task.rewards.any()]:
        trained = train(tasks, device=device, track=partial(progress.over, "Training the concept policy")).weights()
        new, old = (standing(Learned(policy=weights)) for weights in (trained, incumbent.policy))
        unseen = (
            (course, (course, key), vote)
            for course in progress.over("Testing the concept policy", list(filter(is_held_out, votes)))
            for key, vote in votes[course].items()
        )
        gain = _gain(new, old, unseen, "courses")
        trials.append(Trial("concept policy", gain.is_win, str(gain)))
        candidate = replace(candidate, policy=trained) if gain.is_win else candidate
    cast = (
        (player, card, held_out.weight(player) * (1 - 2 * flagged))
        for card, own in progress.over("Comparing concepts with the served ones", list(held_out.votes.items()))
        for player, flagged in own.items()
    )
    gain = _gain(standing(candidate), standing(incumbent), cast, "players")
    return candidate, [*trials, Trial("held-out votes", gain.is_win, str(gain))]


def _gain(new: Standing, old: Standing, votes: Iterable[tuple[str, Card, float]], unit: str) -> Gain:
    """A ranking earns each vote times the standing of its card, with the votes of each unit centred."""
    by_unit = defaultdict(list)
    for name, card, vote in votes:
        by_unit[name].append((vote, new(card) - old(card)))
    leads = [np.mean((own[:, 0] - own[:, 0].mean()) * own[:, 1]) for own in map(np.array, by_unit.values())]
    return Gain(np.array(leads), f"held-out {unit}")
