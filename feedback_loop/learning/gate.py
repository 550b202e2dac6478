"""Whether a candidate ranks better than the incumbent, by evidence that neither was trained on."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.stats import ttest_1samp

from course_ranking.pipeline import Pipeline
from course_ranking.request import Request
from feedback_loop.evaluation import ndcg_of_each
from feedback_loop.judgements import Judgements
from feedback_loop.learning.clicks import PLACES
from feedback_loop.learning.examples import whole_ranking
from feedback_loop.learning.observations import Impression, Session
from indexer.progress import Progress
from search_core.vectors import Array

#: By a text's key, the place of each of its courses.
Order = Callable[[str], dict[str, int]]

#: Stricter than the usual 0.05, since a refresh tries several changes every night.
_SIGNIFICANCE = 0.01
#: Evidence of a loss need not be as strong.
_DOUBT = 0.1
#: With fewer clients or texts, their spread says too little for a test.
_MIN_UNITS = 5
#: Learners hardly look further down, so all later places count alike.
_DEPTH = 200
#: No action counts for more than so many at the first place.
_MAX_CORRECTION = 10
#: Less than this is rounding.
_TOLERANCE = 0.001


@dataclass(frozen=True)
class Gain:
    """The candidate's lead for each client or text, as a share of the incumbent's mean."""

    leads: Array
    unit: str

    @property
    def p(self) -> float:
        if len(self.leads) < _MIN_UNITS:
            return 1.0
        if np.ptp(self.leads) < 1e-9:  # where all agree, the t-test is undefined and the sign test is not
            return 0.5 ** len(self.leads) if self.leads[0] > 1e-9 else 1.0
        return float(ttest_1samp(self.leads, 0, alternative="greater").pvalue)

    @property
    def is_win(self) -> bool:
        return self.p < _SIGNIFICANCE

    @property
    def is_loss(self) -> bool:
        return bool(self.leads.sum() < -_TOLERANCE * len(self.leads))

    @property
    def is_clear_loss(self) -> bool:
        return Gain(-self.leads, self.unit).p < _DOUBT

    def __str__(self) -> str:
        return (
            f"{self.leads.sum() / max(len(self.leads), 1):+.1%} on {len(self.leads):,} {self.unit} (p = {self.p:.2g})"
        )


def order_of(pipeline: Pipeline, texts: dict[str, str]) -> Order:
    @cache
    def order(key: str) -> dict[str, int]:
        rows = whole_ranking(pipeline, Request(texts[key], group=False)).results.rows[:_DEPTH].tolist()
        return {pipeline.bundle.columns.ids[row]: place for place, row in enumerate(rows)}

    return order


def gain(candidate: Order, incumbent: Order, sessions: Iterable[Session], attention: Array, unit: str) -> Gain:
    """Each orders the courses that a session showed, and earns the DCG of its actions, corrected for their places.

    `unit` is "clients" or "texts": what the test treats as independent.
    """
    totals: dict[str, Array] = defaultdict(lambda: np.zeros(2))
    for session in filter(lambda one: one.has_feedback, sessions):
        values = np.array([_value(one, attention) for one in session.seen.values()])
        discounts = 1 / np.log2(np.arange(len(values)) + 2)
        places = (
            [order(session.key).get(course, _DEPTH) for course in session.seen] for order in (candidate, incumbent)
        )
        own, other = (values[np.argsort(each, kind="stable")] @ discounts for each in places)
        totals[session.client if unit == "clients" else session.key] += (own - other, abs(other))
    leads, sizes = np.array(list(totals.values())).reshape(-1, 2).T
    return Gain(leads * len(leads) / max(sizes.sum(), 1e-9), f"held-out {unit}")


def judged_gain(candidate: Pipeline, incumbent: Pipeline, judgements: Judgements, progress: Progress) -> Gain:
    """In nDCG@10."""
    own, other = (ndcg_of_each(one, judgements, progress) for one in (candidate, incumbent))
    return Gain((own - other) / max(other.mean(), 1e-9), "judged queries")


def _value(seen: Impression, attention: Array) -> float:
    worth = seen.clicked + 2 * (seen.enrolled + seen.up - seen.down)
    return worth and worth * min(1 / attention[min(seen.position, PLACES - 1)], _MAX_CORRECTION)
