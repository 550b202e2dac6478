"""What the proxy changes for a site's searches, summed up from shadow mode's record or from a replay."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from statistics import mean

import msgspec
import numpy as np

from site_proxy.comparison import Comparison

_EXAMPLES = 10


class Summary(msgspec.Struct, frozen=True):
    searches: int
    rejected: int
    empty_before: int
    rescued: int
    corrected: int
    #: Of the site's own first ten, the mean share that is still among ours.
    overlap: float | None
    median_added_ms: float | None
    p95_added_ms: float | None
    #: Searches that found fewer results than the site does alone, and the time of the oldest search.
    narrowed: int
    since: datetime | None
    #: The searches that were rescued, and those that changed most.
    rescues: list[Comparison]
    changes: list[Comparison]
    #: How many requests would pass through unchanged, for each reason.
    unchanged: dict[str, int]


def summarise(comparisons: Sequence[Comparison], reasons: Sequence[str] = ()) -> Summary:
    answered = [(one, one.after) for one in comparisons if one.after]
    overlaps = [
        (len(set(one.before.ids) & set(after.ids)) / len(one.before.ids), one)
        for one, after in answered
        if one.before.ids
    ]
    rescues = [one for one, after in answered if after.total and not one.before.total]
    changes = [
        one
        for overlap, one in sorted(overlaps, key=lambda pair: pair[0])
        if one.after and one.after.ids != one.before.ids
    ]
    added = [one.added_ms for one in comparisons]
    median, p95 = np.percentile(added, [50, 95]).round(1).tolist() if added else (None, None)
    return Summary(
        searches=len(comparisons),
        rejected=len(comparisons) - len(answered),
        empty_before=sum(not one.before.total for one in comparisons),
        rescued=len(rescues),
        corrected=sum(one.corrected is not None for one in comparisons),
        overlap=mean(overlap for overlap, _ in overlaps) if overlaps else None,
        median_added_ms=median,
        p95_added_ms=p95,
        narrowed=sum(after.total < one.before.total for one, after in answered),
        since=min((one.time for one in comparisons), default=None),
        rescues=_examples(rescues),
        changes=_examples(changes),
        unchanged=dict(Counter(reasons).most_common()),
    )


def _examples(comparisons: list[Comparison]) -> list[Comparison]:
    """One for each text, and one with hits where a count came first."""
    chosen: dict[str, Comparison] = {}
    for one in sorted(comparisons, key=lambda one: not (one.after and one.after.ids)):
        chosen.setdefault(one.text, one)
    return list(chosen.values())[:_EXAMPLES]
