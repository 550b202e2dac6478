"""Cells in words, and the scale of a chart."""

import math
from datetime import UTC, datetime

from feedback_loop.analytics.tables import Cell, Kind

_STEPS = 4


def shown(cell: Cell, kind: Kind) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, datetime):
        return f"{cell.astimezone(UTC):%Y-%m-%d %H:%M}"
    return format(cell, {"share": ".1%", "number": ",.1f"}.get(kind, ",.0f"))


def ticks(highest: float) -> list[int]:
    """Round whole numbers from 0, of which the last is no less than `highest`."""
    power = 10 ** math.floor(math.log10(max(highest / _STEPS, 1)))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * _STEPS >= highest)
    return [step * number for number in range(max(1, math.ceil(highest / step)) + 1)]
