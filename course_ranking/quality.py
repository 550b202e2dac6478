"""How popular, well rated and open each course is. No query changes that, so it is worked out once."""

from dataclasses import dataclass

import numpy as np

from search_core.columns import Columns, label_key
from search_core.ragged import Scores
from search_core.vectors import Array

#: A learner can soon join an upcoming course, so it is nearer to an open one than to an archived one.
_OPENNESS = {"Available": 1.0, "Upcoming": 0.7, "Archived": 0.0}
#: Hardly any course is rated lower, so only the range above tells courses apart.
_POOR_RATING, _BEST_RATING = 3, 5


@dataclass(frozen=True)
class Quality:
    """Each spans 1 at most, about the catalogue's mean. A course with no value counts as the mean, which is 0."""

    popularity: Scores
    rating: Scores
    availability: Scores

    @classmethod
    def of(cls, columns: Columns) -> "Quality":
        popularity = np.log1p(np.maximum(columns.numbers["popularity"], 0))
        popularity /= np.nanmax(popularity, initial=1)
        rating = np.clip((columns.numbers["rating"] - _POOR_RATING) / (_BEST_RATING - _POOR_RATING), 0, 1)
        openness = np.full(len(columns.ids), np.nan)
        labels, owners = columns.values_of("availability", np.arange(len(columns.ids)))
        by_key = {label_key(label): value for label, value in _OPENNESS.items()}
        values = [by_key.get(label_key(label), np.nan) for label in columns.labels["availability"]]
        openness[owners] = np.take(values, labels)
        return cls(_about_mean(popularity), _about_mean(rating), _about_mean(openness))


def _about_mean(values: Array) -> Scores:
    known = ~np.isnan(values)
    mean = values[known].mean() if known.any() else 0
    return np.where(known, values - mean, 0).astype(np.float32)
