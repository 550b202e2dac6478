"""Predicts the type of a mention that the knowledge base does not have."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from search_core.vectors import Floats

UNTYPED = "concept"
#: A type with fewer known entities cannot be learned, and is never predicted.
_MIN_EXAMPLES = 5
#: These bound the time of the fit, since a supplied knowledge base may have thousands of types.
_MAX_TYPES = 50
_MAX_EXAMPLES = 20_000


def mention_features(mentions: Floats, contexts: Floats) -> Floats:
    return np.hstack([mentions, contexts / 2])


def predict_types(known: Floats, types: Sequence[str], unknown: Floats, confidence: float = 0.7) -> list[str]:
    """Learns from the typed entities. A mention that fits no type with this confidence is a mere concept."""
    if not len(unknown):
        return []
    from sklearn.linear_model import LogisticRegression

    usable = {kind for kind, count in Counter(filter(None, types)).most_common(_MAX_TYPES) if count >= _MIN_EXAMPLES}
    rows = [row for row, kind in enumerate(types) if kind in usable]
    rows = rows[:: 1 + len(rows) // _MAX_EXAMPLES]
    model = LogisticRegression(C=10, max_iter=300).fit(known[rows], [types[row] for row in rows])
    return [
        str(model.classes_[row.argmax()]) if row.max() >= confidence else UNTYPED
        for row in model.predict_proba(unknown)
    ]
