"""The shortest self-contained sequence, as an integer program on HiGHS.

It has one variable for each document, where a variable for each document and position would make it far larger. Order
is restored afterwards, and a choice whose documents wait for each other is cut off and solved again.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import highspy
import numpy as np

#: Few learners would follow a longer path, and the limit keeps the search for one short.
MAX_STEPS = 10
#: For each document, the documents that could meet each of its needs.
Needs = Mapping[int, Sequence[Collection[int]]]
#: A document, and the place of one of its needs.
Gap = tuple[int, int]

#: The cost of an unmet need: one that nothing could meet, any other, and one of the target's. Each outweighs the steps.
_UNTAUGHT_GAP, _GAP, _TARGET_GAP = MAX_STEPS + 1, 10 * MAX_STEPS, 100 * MAX_STEPS


@dataclass(frozen=True)
class Solution:
    #: The target is the last.
    steps: list[int]
    optimal: bool


def shortest(needs: Needs, target: int, flaws: Mapping[int, float], seconds: float, limit: int = MAX_STEPS) -> Solution:
    """It has the least cost of unmet needs, then the fewest steps, then the least `flaws`, which run from 0 to 1."""
    deadline = time.monotonic() + seconds
    if not any(needs[target]):
        return Solution([target], True)
    program, best = _Program(needs, target, flaws, limit), _greedy(needs, target, limit)
    while (left := deadline - time.monotonic()) > 0 and (found := program.solve(left)):
        chosen, gaps, proven = found
        order = _order(needs, chosen - {target}, gaps)
        if stuck := chosen - {target, *order}:
            program.forbid_loop(stuck, order, gaps)
        elif proven:
            return Solution([*order, target], True)
        else:
            best = min(best, [*order, target], key=lambda steps: cost(needs, steps))
    return Solution(best, False)


def unmet(needs: Needs, steps: Sequence[int]) -> list[Gap]:
    return [
        (step, at)
        for place, step in enumerate(steps)
        for at, teachers in enumerate(needs[step])
        if not any(earlier in teachers for earlier in steps[:place])
    ]


def cost(needs: Needs, steps: Sequence[int]) -> int:
    return len(steps) + sum(_gap_cost(needs, gap, steps[-1]) for gap in unmet(needs, steps))


def _gap_cost(needs: Needs, gap: Gap, target: int) -> int:
    document, at = gap
    return _TARGET_GAP if document == target else _GAP if needs[document][at] else _UNTAUGHT_GAP


def _greedy(needs: Needs, target: int, limit: int) -> list[int]:
    """A path to fall back on: it puts in front whichever document lowers the cost most."""
    steps = [target]
    while len(steps) < limit:
        wanted = {teacher for step, at in unmet(needs, steps) for teacher in needs[step][at]} - set(steps)
        longer = min(([one, *steps] for one in sorted(wanted)), key=lambda path: cost(needs, path), default=steps)
        if cost(needs, longer) >= cost(needs, steps):
            break
        steps = longer
    return steps


def _order(needs: Needs, chosen: set[int], gaps: set[Gap]) -> list[int]:
    """Those that can be taken, each after its teachers, and otherwise in the order of `needs`."""
    order: list[int] = []
    left = [one for one in needs if one in chosen]
    while (ready := next((one for one in left if _waits_for(needs, one, order, gaps) is None), None)) is not None:
        order.append(ready)
        left.remove(ready)
    return order


def _waits_for(needs: Needs, document: int, taken: Sequence[int], gaps: set[Gap]) -> int | None:
    waiting = (at for at, teachers in enumerate(needs[document]) if not any(one in teachers for one in taken))
    return next((at for at in waiting if (document, at) not in gaps), None)


class _Program:
    def __init__(self, needs: Needs, target: int, flaws: Mapping[int, float], limit: int) -> None:
        self._needs, self._target = needs, target
        gaps = [(document, at) for document, own in needs.items() for at in range(len(own))]
        keys: list[int | Gap] = [*needs, *gaps]
        self._columns = {key: column for column, key in enumerate(keys)}
        costs = [1 + flaws.get(document, 0) / (limit + 1) for document in needs]
        costs += [_gap_cost(needs, gap, target) for gap in gaps]
        self._highs = highs = highspy.Highs()
        for option, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0, "mip_abs_gap": 1e-3}.items():
            highs.setOptionValue(option, value)
        columns = np.arange(len(costs), dtype=np.int32)
        highs.addVars(len(costs), (columns == self._columns[target]).astype(np.float64), np.ones(len(costs)))
        highs.changeColsCost(len(costs), columns, np.array(costs))
        highs.changeColsIntegrality(len(costs), columns, np.ones(len(costs), np.uint8))
        highs.addRow(0, limit, len(needs), columns[: len(needs)], np.ones(len(needs)))
        for document, at in gaps:
            self._require(document, [(document, at), *(set(needs[document][at]) - {document, target})])

    def solve(self, seconds: float) -> tuple[set[int], set[Gap], bool] | None:
        self._highs.setOptionValue("time_limit", seconds)
        self._highs.run()
        if not (solution := self._highs.getSolution()).value_valid:
            return None
        on = [key for key, value in zip(self._columns, solution.col_value, strict=True) if value > 0.5]
        proven = self._highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return {key for key in on if isinstance(key, int)}, {key for key in on if isinstance(key, tuple)}, proven

    def forbid_loop(self, stuck: set[int], taken: Sequence[int], gaps: set[Gap]) -> None:
        """Whichever of them comes first must have its need met from outside them, or go without."""
        waiting = [(one, at) for one in stuck if (at := _waits_for(self._needs, one, taken, gaps)) is not None]
        outside = {teacher for one, at in waiting for teacher in self._needs[one][at]} - stuck - {self._target}
        for document in stuck:
            self._require(document, [*waiting, *outside])

    def _require(self, document: int, one_of: Sequence[int | Gap]) -> None:
        columns = np.array([self._columns[key] for key in (document, *one_of)], np.int32)
        self._highs.addRow(0, highspy.kHighsInf, len(columns), columns, np.array([-1.0] + [1.0] * len(one_of)))
