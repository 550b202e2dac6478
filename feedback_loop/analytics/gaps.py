"""What several learners wanted and did not find, in their own words."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from rapidfuzz.distance import OSA

from feedback_loop.analytics.attempts import Attempt, count_askers, count_clients
from feedback_loop.analytics.queries import CLICKED, CLIENTS, QUERY, RESULTS, SEARCHES, SEVERAL, commonest_spelling
from feedback_loop.analytics.tables import Cell, Column, ReportTable, share
from query_rewriter.clauses import GENERIC_WORDS
from search_core.analysis import STOP_WORDS, name_key
from search_core.events import query_key

#: Words that say how a subject is wanted, and not which, as `name_key` spells them.
_NOT_OF_SUBJECT = (
    GENERIC_WORDS | STOP_WORDS | {"learn", "beginner", "basic", "intro", "introduction", "free", "training"}
)
#: So few results leave a learner little choice.
_FEW_RESULTS = 3
#: In `nearness`. Below the first, results are on other subjects. Below the second, they may be on a wider one.
_FAR, _LOOSE = 4.0, 5.0
#: Shares of the clicks that the site's usual rate would give.
_SELDOM, _HARDLY, _RARELY = 1 / 2, 1 / 3, 1 / 4
#: To go by clicks alone, the usual rate must give at least so many.
_EXPECTED_CLICKS = 4
#: The sign that the console offers to mend by protecting the word.
MISREAD = "Read as another word"


def gaps(attempts: Sequence[Attempt]) -> ReportTable:
    answered = [one.is_clicked for one in attempts if not one.is_empty and _nearness(one) >= _LOOSE]
    usual = share(sum(answered), len(answered)) or 0.0
    rows: list[tuple[Cell, ...]] = []
    for group in sorted(_by_subject(attempts), key=count_askers, reverse=True):
        if count_askers(group) >= SEVERAL and (sign := _sign(group, usual)):
            clicked, results = sum(one.is_clicked for one in group), _latest_outcomes(group)
            total = int(median(one.search.query_attributes.total for one in results)) if results else None
            row = len(group), count_clients(group), total, clicked / len(group), _thumbs(group, "not_relevant")
            rows.append((commonest_spelling(one.search.user_query for one in group), sign, *row))
    return ReportTable(
        "gaps",
        "Gaps",
        "What several learners wanted and did not find, the most wanted first.",
        f"No gaps so far. A text shows here once {SEVERAL} clients have typed it and found little or nothing.",
        (QUERY, Column("Sign", "text"), SEARCHES, CLIENTS, RESULTS, CLICKED, Column("Thumbs down")),
        rows,
    )


def _by_subject(attempts: Sequence[Attempt]) -> list[list[Attempt]]:
    """A text counts with its correction only if as many learners type that. Otherwise it may be no mistake."""
    typed = defaultdict(list)
    for one in attempts:
        typed[_subject(one.search.user_query)].append(one)
    groups = defaultdict[str, list[Attempt]](list)
    for subject, own in typed.items():
        corrected = _subject(own[-1].search.query_attributes.corrected or "")
        groups[corrected if count_askers(typed.get(corrected, ())) >= count_askers(own) else subject] += own
    return [sorted(group, key=lambda one: one.search.time) for group in groups.values()]


def _subject(text: str) -> str:
    key = name_key(text)
    return " ".join(word for word in key.split() if word not in _NOT_OF_SUBJECT) or key or text.strip()


def _latest_outcomes(group: Sequence[Attempt]) -> list[Attempt]:
    """Each search without filters, as the latest one in the very same spelling went.

    So a gap closes once a course or a rule fills it, and stays though one odd spelling finds something.
    """
    unfiltered = [one for one in group if not one.search.query_attributes.filtered]
    latest = {one.search.user_query.strip(): one for one in unfiltered}
    return [latest[one.search.user_query.strip()] for one in unfiltered]


def _sign(group: Sequence[Attempt], usual_rate: float) -> str | None:
    """A site that sends no clicks has a usual rate of 0, and so no text is blamed for having none."""
    outcomes, expected = _latest_outcomes(group), usual_rate * len(group)
    clicked, satisfaction = sum(one.is_clicked for one in group), sum(map(_satisfaction, group))
    disliked, is_passed_over = _thumbs(group, "not_relevant"), satisfaction <= _SELDOM * expected
    # Results that are fairly close are taken for loose only where learners show it.
    bar = _LOOSE if expected and satisfaction <= _HARDLY * expected else _FAR

    def mostly(signs: Iterable[object]) -> bool:
        return 2 * sum(map(bool, signs)) > len(outcomes)

    if mostly(one.is_empty for one in outcomes):
        return "No results"
    if disliked >= 2 and disliked > _thumbs(group, "relevant") and disliked >= _SELDOM * clicked:
        return "Thumbs down"
    if is_passed_over and mostly(_is_misread(one, has_clicks=bool(expected)) for one in outcomes):
        return MISREAD
    if is_passed_over and mostly(one.is_empty or _nearness(one) < bar for one in outcomes):
        return "Only loose matches"
    if is_passed_over and mostly(one.search.query_attributes.total <= _FEW_RESULTS for one in outcomes):
        return "Few results"
    if outcomes and expected >= _EXPECTED_CLICKS and clicked <= _RARELY * expected:
        return "Rarely clicked"
    return None


def _satisfaction(attempt: Attempt) -> int:
    """A click may be mere curiosity, so an enrolment or a thumb up counts for more, and a thumb down undoes it."""
    if not attempt.actions.isdisjoint(("enroll", "relevant")):
        return 2
    return attempt.is_clicked and "not_relevant" not in attempt.actions


def _is_misread(attempt: Attempt, *, has_clicks: bool) -> bool:
    """With no clicks to go by, a correction of one slip is taken to be right."""
    attributes = attempt.search.query_attributes
    slips = OSA.distance(query_key(attempt.search.user_query), attributes.key)
    return bool(attributes.corrected) and (has_clicks or slips > 1)


def _nearness(attempt: Attempt) -> float:
    nearness = attempt.search.query_attributes.nearness
    return math.inf if nearness is None else nearness


def _thumbs(group: Sequence[Attempt], action: str) -> int:
    return len({one.client for one in group if action in one.actions})
