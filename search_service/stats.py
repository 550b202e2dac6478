"""The lowest and highest value of a typed field among a search's results, which are the ends of a range control."""

import math
from datetime import date

import numpy as np

from search_core.errors import BadRequestError
from search_core.filters import Passing, field_named
from search_core.measures import MINUTES, SEASONS, Measure, currency_code, unit_named
from search_core.ragged import Rows
from search_core.scales import Scale
from search_core.view import CatalogueView
from search_service.facets import kept_rows, own_filters
from search_service.reply import FieldStats


def field_stats(asked: tuple[str, ...], rows: Rows, passing: Passing, view: CatalogueView) -> dict[str, FieldStats]:
    """Each is FIELD or FIELD:UNIT. As with a facet, a field's own filter does not narrow its statistics."""
    columns, filters, found = view.bundle.columns, own_filters(passing), {}
    for name, _, unit in (text.partition(":") for text in asked):
        field = field_named(name, view.fields)
        if (scale := columns.scale(field)) and not scale.obstacle:
            values = columns.values_of(field, kept_rows(rows, passing, filters.get(field)))[0]
            values, unit = _in_one_unit(scale, values[~np.isnan(scale.low[values])], unit.strip())
            if len(values):
                found[field] = _stats(scale, values, unit)
    return found


def _in_one_unit(scale: Scale, values: Rows, unit: str) -> tuple[Rows, str]:
    """Lengths can be converted, and amounts in another currency are left out."""
    if scale.kind == "money":
        currency = currency_code(unit) or _commonest_currency(scale, values)
        return values[scale.overlapping(Measure(-math.inf, math.inf, currency), values)], currency
    if scale.kind in ("duration", "effort"):
        if unit and not unit_named(unit.lower()):
            raise BadRequestError(f"{unit[:100]!r} is not a unit of {scale.name}. Use one of: {', '.join(MINUTES)}.")
        return values, unit_named(unit.lower()) or scale.unit or "hour"
    if unit:
        raise BadRequestError(f"{scale.name} is neither a length nor money, so it takes no unit in stats.")
    return values, ""


def _commonest_currency(scale: Scale, values: Rows) -> str:
    """Among the results, since the catalogue's commonest may be that of courses which the request may not see."""
    paid = values[scale.high[values] > 0]
    if len(scale.currencies) < 2:
        return "".join(scale.currencies) if len(paid) else ""
    counts = np.bincount(scale.currency_of[paid], minlength=len(scale.currencies))[: len(scale.currencies)]
    return scale.currencies[counts.argmax()] if counts.any() else ""


def _stats(scale: Scale, values: Rows, unit: str) -> FieldStats:
    lows, highs = scale.low[values], scale.high[values]
    # "10+ hours" counts as 10.
    low, high = float(lows.min()), float(np.where(np.isinf(highs), lows, highs).max())
    if scale.kind in ("duration", "effort"):
        # Rounded outwards, so that the range from one to the other keeps every course.
        low, high = (round(100 * end / MINUTES[unit], 9) for end in (low, high))
        return FieldStats(math.floor(low) / 100, math.ceil(high) / 100, unit)
    return FieldStats(_written(scale, low), _written(scale, high), unit)


def _written(scale: Scale, number: float) -> float | str:
    """As a filter takes it."""
    match scale.kind:
        case "date":
            return date.fromordinal(int(number)).isoformat()
        case "time":
            return "{:02}:{:02}".format(*divmod(int(number), 60))
        case "term":
            year, season = divmod(int(number), len(SEASONS))
            return f"{SEASONS[season].title()} {year}"
        case _:
            return number
