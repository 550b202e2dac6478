"""The values that a typed column's facet offers. Each is also a filter's value."""

import math
from datetime import date

import numpy as np

from search_core.columns import NUMBER_FIELDS, Columns
from search_core.measures import MINUTES
from search_core.ragged import Rows
from search_core.scales import Numbers, Scale

#: A column with no more values than this lists them, in order. One with more has ranges.
_FEW = 12
_LENGTHS = {"minute": (15, 30), "hour": (1, 2, 5, 10, 20, 50, 100), "week": (1, 2, 4, 6, 8), "month": (3, 6, 12)}
_TIMES = ("..11:59", "12:00..16:59", "17:00..")
_QUANTILES = (0.2, 0.4, 0.6, 0.8)


def bands(field: str, columns: Columns, visible: Rows) -> list[str] | None:
    """None for a field whose stored labels are its facet.

    They follow the courses that may be seen and not the results, so they hold still while a learner narrows a search.
    """
    if (scale := columns.scale(field)) is None:
        return None
    if field in NUMBER_FIELDS:
        return _currency_bands(scale) if len(scale.currencies) > 1 else None
    carried = columns.values_of(field, visible)[0]
    values = np.unique(carried)
    labels = columns.labels[scale.name]
    if scale.obstacle:
        return [labels[value] for value in values.tolist()]
    words = [labels[value] for value in values[np.isnan(scale.low[values])].tolist()]
    if scale.kind == "term" or (len(values) <= _FEW and scale.kind != "date"):
        keys = scale.sort_keys(descending=False)[values]
        # "30 h" and "20 h + 10 h" are one choice, which goes by the shorter name.
        spellings = sorted(zip(values.tolist(), keys.tolist(), strict=True), key=lambda pair: -len(labels[pair[0]]))
        measures = {key: labels[value] for value, key in spellings if not math.isnan(key)}
        return [measures[key] for key in sorted(measures)] + words
    numbers = scale.low[carried]
    return _ranges(scale, numbers[~np.isnan(numbers)]) + words if len(words) < len(values) else words


def _currency_bands(scale: Scale) -> list[str]:
    return ["Free", "Paid", *(f"Paid in {code}" for code in scale.currencies)]


def _ranges(scale: Scale, numbers: Numbers) -> list[str]:
    match scale.kind:
        case "date":
            months = sorted({date.fromordinal(day).isoformat()[:7] for day in set(numbers.astype(int).tolist())})
            # A long history goes by year, and the latest months stay apart.
            return months if len(months) <= _FEW else _years_then_months(months)
        case "time":
            return list(_TIMES)
        case "duration" | "effort":
            return _lengths(scale, numbers)
        case "money" if len(scale.currencies) > 1:
            return _currency_bands(scale)
        case _:
            return _up_to([f"{cut:.12g}" for cut in _round_cuts(numbers)])


def _years_then_months(months: list[str]) -> list[str]:
    latest = months[-1][:4]
    years = sorted({month[:4] for month in months} - {latest})
    earlier = [f"..{years[-5]}", *years[-4:]] if len(years) > 5 else years
    return earlier + [month for month in months if month.startswith(latest)]


def _lengths(scale: Scale, minutes: Numbers) -> list[str]:
    if scale.unit in ("hour", "day") and minutes.max() > MINUTES["week"]:
        steps = [(cut, scale.unit) for cut in _round_cuts(minutes / MINUTES[scale.unit])]
    else:
        steps = [(count, unit) for unit, counts in _LENGTHS.items() for count in counts]
        ends = np.array([count * MINUTES[unit] for count, unit in steps])
        nearest = np.searchsorted(ends, np.quantile(minutes, _QUANTILES, method="lower")).clip(max=len(steps) - 1)
        steps = [steps[place] for place in np.unique(nearest).tolist()]
    return _up_to([f"{count:g} {unit}{'s' * (count != 1)}" for count, unit in steps])


def _round_cuts(numbers: Numbers) -> list[float]:
    """With as few significant digits as keep most of them apart, so that years are not all 2000."""
    cuts = np.quantile(numbers, _QUANTILES, method="lower").tolist()
    roundings = (sorted({float(f"{cut:.{digits}g}") for cut in cuts}) for digits in range(1, 12))
    return next((rounded for rounded in roundings if len(rounded) >= len(_QUANTILES) - 1), sorted(set(cuts)))


def _up_to(cuts: list[str]) -> list[str]:
    return [*(f"..{cut}" for cut in cuts), f"{cuts[-1]}.."]
