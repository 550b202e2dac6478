"""What several learners wanted and did not find, in their own words."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from rapidfuzz.distance import OSA

from feedback_loop.analytics.attempts import Attempt, count_askers, count_clients
from feedback_loop.analytics.queries import SEVERAL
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
#: A text is rarely clicked if the site's usual rate would give it this many clicks, and it has a quarter of those.
_EXPECTED_CLICKS = 4


def gaps(attempts: Sequence[Attempt]) -> ReportTable:
    answered = [one.is_clicked for one in attempts if not one.is_empty and _nearness(one) >= _LOOSE]
    usual = share(sum(answered), len(answered)) or 0.0
    rows: list[tuple[Cell, ...]] = []
    for group in sorted(_by_subject(attempts), key=count_askers, reverse=True):
        if count_askers(group) >= SEVERAL and (sign := _sign(group, usual)):
            clicked, results = sum(one.is_clicked for one in group), _present(group)
            total = int(median(one.search.query_attributes.total for one in results)) if results else None
            row = len(group), count_clients(group), total, clicked / len(group), _thumbs(group, "not_relevant")
            rows.append((_commonest_spelling(group), sign, *row))
    return ReportTable(
        "gaps",
        "Gaps",
        "What several learners wanted and did not find, the most wanted first.",
        f"No gaps so far. A text shows here once {SEVERAL} clients have typed it and found little or nothing.",
        (
            *(Column("Query", "query"), Column("Sign", "text"), Column("Searches"), Column("Clients")),
            *(Column("Results"), Column("Clicked", "share"), Column("Thumbs down")),
        ),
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


def _present(group: Sequence[Attempt]) -> list[Attempt]:
    """Each search without filters, as the latest one in the very same spelling went.

    So a gap closes once a course or a rule fills it, and stays though one odd spelling finds something.
    """
    unfiltered = [one for one in group if not one.search.query_attributes.filtered]
    latest = {one.search.user_query.strip(): one for one in unfiltered}
    return [latest[one.search.user_query.strip()] for one in unfiltered]


def _sign(group: Sequence[Attempt], usual_rate: float) -> str | None:
    """A site that sends no clicks has a usual rate of 0, and so no text is blamed for having none."""
    present, clicked, expected = _present(group), sum(one.is_clicked for one in group), usual_rate * len(group)

    def mostly(signs: Iterable[object]) -> bool:
        return 2 * sum(map(bool, signs)) > len(present)

    if mostly(one.is_empty for one in present):
        return "No results"
    disliked = _thumbs(group, "not_relevant")
    if disliked >= 2 and disliked > _thumbs(group, "relevant") and disliked >= clicked / 2:
        return "Thumbs down"
    content = sum(map(_was_served, group))
    is_passed_over = content <= expected / 2
    if is_passed_over and mostly(_is_misread(one, has_clicks=bool(expected)) for one in present):
        return "Read as another word"
    if is_passed_over and mostly(one.is_empty or _nearness(one) < _FAR for one in present):
        return "Only loose matches"
    if expected and content <= expected / 3 and mostly(one.is_empty or _nearness(one) < _LOOSE for one in present):
        return "Only loose matches"
    if is_passed_over and mostly(one.search.query_attributes.total <= _FEW_RESULTS for one in present):
        return "Few results"
    if present and expected >= _EXPECTED_CLICKS and clicked <= expected / 4:
        return "Rarely clicked"
    return None


def _was_served(attempt: Attempt) -> int:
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


def _commonest_spelling(group: Sequence[Attempt]) -> str:
    """Of two as common, the shorter, and then the one in lower case."""
    spellings = Counter(" ".join(one.search.user_query.split()) for one in group)
    return min(spellings, key=lambda text: (-spellings[text], len(text), text != text.lower()))
