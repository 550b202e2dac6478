"""The light preference for courses that are popular, well rated and open."""

import numpy as np
from numpy.typing import NDArray

from search_core.columns import Columns
from search_core.ragged import Scores
from search_core.settings import Ranking

_OPENNESS = {"Available": 1.0, "Upcoming": 0.7, "Archived": 0.0}


def course_prior(columns: Columns, ranking: Ranking) -> Scores:
    """Each part spans its weight at most. A course with no value counts as average, which is 0."""
    count = len(columns.ids)
    popularity = np.log1p(np.maximum(columns.numbers["popularity"], 0))
    popularity /= np.nanmax(popularity, initial=1)
    rating = np.clip((columns.numbers["rating"] - 3) / 2, 0, 1)
    openness = np.full(count, np.nan)
    labels, owners = columns.labels_of(np.arange(count))
    for label, value in _OPENNESS.items():
        openness[owners[labels == columns.label_number("availability", label)]] = value
    return (
        ranking.popularity * _centred(popularity)
        + ranking.rating * _centred(rating)
        + ranking.availability * _centred(openness)
    ).astype(np.float32)


def _centred(values: NDArray[np.float64]) -> NDArray[np.float64]:
    known = ~np.isnan(values)
    return np.where(known, values - values[known].mean(), 0) if known.any() else np.zeros(len(values))
