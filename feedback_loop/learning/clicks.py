"""The click model: a course has a hidden grade for a text, and a learner acts on it only after looking at its place.

A ranking seldom changes, so a course is not seen at several places. What tells a low place from a poor course is
that courses of one grade draw clicks alike wherever they stand.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import softplus

from feedback_loop.learning.observations import Session
from indexer.progress import Progress
from search_core.vectors import Array

#: A text's key and a course's id.
Pair = tuple[str, str]

#: Lower places count as this one.
PLACES = 30
_GRADES = torch.arange(4, dtype=torch.float64)
#: A click, a thumb up, a thumb down, and an enrolment after a click: whether a better grade makes it likelier.
_SIGNS = torch.tensor([1.0, 1, -1, 1], dtype=torch.float64)
#: Before any evidence, attention falls with this power of the place.
_FALL = 0.7
#: The fit ends here at the latest. Each iteration evaluates the loss once or twice.
_MAX_ITERATIONS, _MAX_EVALUATIONS = 150, 187


@dataclass(frozen=True)
class Judgement:
    """What learners' actions say of a course for a text, beyond what its score led us to expect."""

    #: From 0 to 3.
    grade: float
    #: The evidence as one measurement of the grade less its expectation, and that measurement's precision.
    surprise: float
    precision: float


@dataclass(frozen=True)
class ClickModel:
    #: The chance that each place is looked at, against the first.
    attention: Array
    #: The grades that one unit of score is worth.
    slope: float
    #: By key and course id.
    judgements: dict[str, dict[str, Judgement]]


def fit_clicks(sessions: Sequence[Session], scores: Mapping[Pair, float], progress: Progress) -> ClickModel:
    """`scores` are those of the ranking before any boost. A pair that has none is left out."""
    cells: dict[tuple[Pair, int], list[tuple[float, ...]]] = defaultdict(list)
    for session in sessions:
        for course, one in session.seen.items():
            if (pair := (session.key, course)) in scores:
                cells[pair, min(one.position, PLACES - 1)].append((1, one.clicked, one.up, one.down, one.enrolled))
    if len(cells) < 2:
        return ClickModel(np.ones(PLACES), 1, {})
    numbers = {pair: number for number, pair in enumerate(dict.fromkeys(pair for pair, _ in cells))}
    counts = torch.tensor(np.array([np.sum(rows, axis=0) for rows in cells.values()], np.float64))
    score = np.array([scores[pair] for pair in numbers], np.float64)
    model = _PositionBasedModel(
        counts, torch.tensor([(numbers[pair], place) for pair, place in cells]).T, score - score.mean()
    )
    with progress.counting("Fitting the click model", _MAX_EVALUATIONS) as advance:
        model.fit(advance)

    with torch.no_grad():
        expected, spread = _moments(model.prior())
        grade, left = _moments((model.prior() + model.evidence()).log_softmax(dim=1))
        attention = model.attention().numpy()
    # The measurement that would move a normal prior as far, and narrow it as much.
    left = left.clip(0.05 * spread, 0.95 * spread)
    surprise, precision = (grade - expected) * spread / (spread - left), 1 / left - 1 / spread
    judgements: dict[str, dict[str, Judgement]] = defaultdict(dict)
    for (key, course), *own in zip(numbers, grade.tolist(), surprise.tolist(), precision.tolist(), strict=True):
        judgements[key][course] = Judgement(*own)
    slope = np.cov(score, expected)[0, 1] / (score.var() + 1e-9)
    return ClickModel(attention, float(np.clip(slope, 0.3, 1.5)), dict(judgements))


class _PositionBasedModel:
    """Each cell is one pair at one place. Every parameter is a departure, with a normal prior, from a first guess."""

    def __init__(self, counts: torch.Tensor, cells: torch.Tensor, scores: Array) -> None:
        self._acted, self._chances = counts[:, 1:], counts[:, [0, 0, 0, 1]]
        self._pairs, self._places = cells
        self._scores = torch.tensor(scores)
        self._usual = ((self._acted.sum(0) + 0.5) / (self._chances.sum(0) + 1)).logit()
        shapes = {
            "fall": (1,),
            "drops": (PLACES - 1,),
            "levels": (4, 1),
            "steps": (4, 3),
            "shares": (4,),
            "slope": (1,),
        }
        self._free = {
            name: torch.zeros(shape, dtype=torch.float64, requires_grad=True) for name, shape in shapes.items()
        }

    def attention(self) -> torch.Tensor:
        guess = _FALL * torch.arange(1, PLACES + 1).log().diff()
        drops = guess * (self._free["fall"] + self._free["drops"] / 2).exp()
        return torch.cat([drops.new_zeros(1), -drops.cumsum(0)]).exp()

    def prior(self) -> torch.Tensor:
        """A higher score never makes a lower grade likelier, so no fit can turn the ranking over."""
        tilt = softplus(self._free["slope"]) * self._scores[:, None] * (_GRADES - 1.5)
        return (tilt + self._free["shares"]).log_softmax(dim=1)

    def evidence(self) -> torch.Tensor:
        steps = torch.cat([self._usual.new_zeros(4, 1), self._free["steps"].exp().cumsum(1)], dim=1)
        steps = _SIGNS[:, None] * (steps - steps.mean(1, keepdim=True))
        rates = (self._usual[:, None] + 2 * self._free["levels"] + steps).sigmoid()
        looked = torch.stack([*[self.attention()] * 3, rates.new_ones(PLACES)], dim=1)
        chances = (looked[:, :, None] * rates).clamp(1e-9, 1 - 1e-9)[self._places]
        acted, passed = self._acted[:, :, None], (self._chances - self._acted)[:, :, None]
        each = (acted * chances.log() + passed * (-chances).log1p()).sum(1)
        return each.new_zeros(len(self._scores), len(_GRADES)).index_add(0, self._pairs, each)

    def fit(self, advance: Callable[[int], None]) -> None:
        optimizer = torch.optim.LBFGS(
            self._free.values(), max_iter=_MAX_ITERATIONS, max_eval=_MAX_EVALUATIONS, line_search_fn="strong_wolfe"
        )

        def loss() -> torch.Tensor:
            optimizer.zero_grad()
            departure = sum(free.square().sum() for free in self._free.values()) / 2
            value = (departure - (self.prior() + self.evidence()).logsumexp(dim=1).sum()) / len(self._scores)
            value.backward()
            advance(1)
            return value

        optimizer.step(loss)


def _moments(log_chances: torch.Tensor) -> tuple[Array, Array]:
    mean = log_chances.exp() @ _GRADES
    return mean.numpy(), (log_chances.exp() @ _GRADES**2 - mean**2).clamp(min=0.05).numpy()
