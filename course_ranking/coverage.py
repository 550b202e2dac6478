"""Which of a clause's words each course has, with rare words counting for most."""

import math
from dataclasses import dataclass

import numpy as np

from search_core.coverage import ELSEWHERE, OPENING, TITLE, TermPlaces
from search_core.ragged import Rows, Scores
from search_core.rewrite import Clause
from search_core.visibility import Mask

_ZONES = np.array([TITLE, OPENING, ELSEWHERE], np.uint8)[:, None, None]
#: A pasted paragraph is judged by its first words.
_MAX_WORDS = 24


@dataclass(frozen=True)
class Coverage:
    """Shares of the words, from 0 to 1. Each is squared, since the last missing word matters most."""

    title: Scores
    #: The title counts as part of it.
    opening: Scores
    anywhere: Scores
    #: 1 for a course that has the rarest word.
    rarest: Scores
    #: How many courses have that word.
    rarest_count: int


def coverage_of(clause: Clause, rows: Rows, table: TermPlaces, courses: int, visible: Mask | None) -> Coverage | None:
    """Hidden courses do not count toward a word's rarity, which would give their words away."""
    slots = [slot for slot in clause.slots if not slot.optional and slot.alternatives[0].terms][:_MAX_WORDS]
    if not slots:
        return None
    places, counts, sought = np.zeros((len(slots), len(rows)), np.uint8), [], rows.astype(np.int32)
    for own, slot in zip(places, slots, strict=True):
        having = 0
        for alternative in filter(lambda one: one.terms, slot.alternatives):
            found, count = table.find(alternative.terms[0], sought, visible)
            for term in alternative.terms[1:]:
                other, other_count = table.find(term, sought, visible)
                found, count = np.minimum(found, other), min(count, other_count)
            np.maximum(own, found, out=own)
            having = max(having, count)
        counts.append(having)
    rarities = [math.log((courses + 2) / (count + 1)) for count in counts]
    shares = np.array(rarities, np.float32)[:, None] / np.float32(sum(rarities))
    has = places >= _ZONES
    title, opening, anywhere = np.square((shares * has).sum(axis=1))
    return Coverage(title, opening, anywhere, has[-1, counts.index(min(counts))].astype(np.float32), min(counts))
