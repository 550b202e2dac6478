"""The cross-encoder's say in the order of the first results."""

import numpy as np

from course_ranking.features import Feature
from course_ranking.scorer import ScoredCourses, Scorer
from rerank_server.relevance import Relevance
from search_core.course import Course, course_text
from search_core.ragged import Rows, Scores
from search_core.records import Records

CROSS_ENCODER = Feature("cross_encoder", "rerank", "rerank")


def rerank(
    text: str,
    results: ScoredCourses,
    relevance: Relevance,
    scorer: Scorer,
    courses: Records[Course],
    known: dict[str, float],
) -> tuple[ScoredCourses, Rows]:
    """`results` are in order. Gives them with the model's score added, and their new order.

    `known` has the model's score for each course's text that it has read already, and gains the others.
    """
    ranking = scorer.ranking
    window = results.scores[: ranking.rerank_window]
    read = _least_certain(window, ranking.rerank_pairs)
    texts = [course_text(courses[row]) for row in results.rows[read].tolist()]
    if unread := [one for one in texts if one not in known]:
        known |= zip(unread, relevance.scores(text, unread, ranking.rerank_tokens).tolist(), strict=True)
    scores = np.array([known[one] for one in texts], np.float32)
    if np.ptp(fits := results.matrix.column("preference_fit")[read]):
        # The model reads a query without its preferences, such as "in Spanish", and would undo them. So the courses
        # that meet them gain as much on average as those that do not.
        meets = fits > (fits.min() + fits.max()) / 2
        scores = scores - np.where(meets, scores[meets].mean(), scores[~meets].mean())
    # The feature is never negative, so the window stays above the rest and scores fall down the list.
    leads = scores - scores.min()
    values = np.zeros(len(results.rows), np.float32)
    values[: len(window)] = leads.mean()
    values[read] = leads
    rescored = scorer.score(results.matrix.having({CROSS_ENCODER: values}))
    order = np.arange(len(values))
    order[: len(window)] = np.argsort(-rescored.scores[: len(window)], kind="stable")
    return rescored, order


def _least_certain(scores: Scores, count: int) -> Rows:
    """The places whose scores lie closest to a neighbour's. The model could hardly move the others."""
    gaps = np.concatenate([[np.inf], scores[:-1] - scores[1:], [np.inf]])
    return np.argsort(np.minimum(gaps[:-1], gaps[1:]), kind="stable")[:count]
