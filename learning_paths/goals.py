"""Chooses the course that a goal leads to, by how well it answers the goal and by the path that it would have."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning_paths.known import Embed, term_meant, term_named
from learning_paths.planner import Plan, Planner
from learning_paths.solver import unmet
from learning_paths.syllabus import Basis, Syllabus
from learning_paths.titles import is_for_the_experienced, telling_words
from search_core.bundle import Bundle
from search_core.ragged import Rows, Scores

#: Of the best search results, so many are weighed, and so many of those are planned for.
CANDIDATES, _PLANNED = 40, 4
#: A search's score is worth a point of merit for each so many.
_SCORE_STEP = 4
#: A longer path often follows a degree programme, and not the goal.
_USUAL_STEPS = 5


@dataclass(frozen=True)
class Goal:
    text: str
    #: By its English name.
    language: str
    #: The one that it is about, if any, and whether it asks for that subject as a whole.
    subject: int | None
    is_broad: bool


def read_goal(text: str, language: str, syllabus: Syllabus, bundle: Bundle, embed: Embed | None) -> Goal:
    if (subject := term_named(syllabus, text)) is not None and subject < syllabus.subject_count:
        return Goal(text, language, subject, is_broad=True)
    subject = term_meant(syllabus, bundle, embed(text)) if embed else None
    # "learn to sing" says no more than "singing" does, and "vegetable gardening" says more than "gardening".
    return Goal(text, language, subject, is_broad=len(telling_words(text)) == 1)


def best_plan(
    planner: Planner, bundle: Bundle, goal: Goal, rows: Rows, scores: Scores, allowed: NDArray[np.bool_]
) -> Plan:
    """The rows and scores are the results of a search for the goal."""
    syllabus, subject = planner.syllabus, goal.subject
    # A title such as "Docker" matches in every language.
    if (language := bundle.columns.label_number("language", goal.language)) is not None:
        is_readable = ~bundle.columns.with_only_others("language", language).take(rows)
        if (is_readable & (syllabus.subjects[rows] == subject)).any():
            rows, scores = rows[is_readable], scores[is_readable]
    merits = (scores - scores.max()) / _SCORE_STEP - 0.5 * (syllabus.bases[rows] == Basis.UNKNOWN)
    titles = [bundle.courses[row].title for row in rows.tolist()]
    if goal.is_broad and subject is not None and not is_for_the_experienced(goal.text):
        teachers, own = syllabus.teachers(subject)
        grounding = dict(zip(teachers.tolist(), (own / own.max(initial=1)).tolist(), strict=True))
        shares = np.array([grounding.get(row, 0) for row in rows.tolist()])
        # Among the subject's teachers, the wording of a title says less than how well it teaches.
        merits = np.where(shares > 0, np.maximum(merits, -1), merits) + 3 * shares
        merits -= list(map(is_for_the_experienced, titles))
    elif asked := telling_words(goal.text):
        # A narrow goal needs a course that says all of it, however advanced.
        merits += [1.5 * (len(asked & telling_words(title)) / len(asked)) ** 2 for title in titles]
    if bundle.substance:
        merits -= 2 * bundle.substance.placeholder[rows]
    if subject is not None:
        merits += (0.5 if goal.is_broad else 0.2) * (syllabus.subjects[rows] == subject)

    has_foundations = subject is not None and bool(set(syllabus.foundations[subject]) - set(syllabus.school))

    def worth(place: int, plan: Plan) -> float:
        steps = plan.solution.steps
        strangers = np.count_nonzero(syllabus.providers[steps] != syllabus.providers[plan.target])
        gaps, excess = len(unmet(plan.pool.teachers, steps)), max(0, len(steps) - _USUAL_STEPS)
        gaps += 3 * (has_foundations and len(steps) == 1)
        return float(merits[place] - 0.3 * gaps - 0.2 * excess - 0.2 * strangers / len(steps))

    best: Plan | None = None
    most = -np.inf
    for place in np.argsort(-merits, kind="stable")[:_PLANNED].tolist():
        if merits[place] <= most:
            break
        if (merit := worth(place, plan := planner.plan(int(rows[place]), allowed))) > most:
            best, most = plan, merit
        if not plan.solution.optimal:  # it has used up the time
            break
    assert best
    return best


def is_missed(goal: Goal, syllabus: Syllabus, bundle: Bundle, rows: Rows) -> bool:
    """The goal is about a subject, and none of its results is, or has its words for a title."""
    if goal.subject is None or (syllabus.subjects[rows] == goal.subject).any():
        return False
    asked = telling_words(goal.text)
    return not any(asked <= telling_words(bundle.courses[row].title) for row in rows.tolist())
