"""Links mentions to entities. Courses and queries go through the same linker."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from search_core.analysis import name_key, singular
from search_core.names import NameFinder
from search_core.ragged import Scores
from search_core.vectors import Floats, Vector, cosines, quantize

#: An entity's number, and the cosine of context and entity below which the name does not mean it.
Sense = tuple[int, float]


class Link(NamedTuple):
    start: int
    end: int
    entity: int
    fit: float


class Linker:
    """`senses` has a name in capitals if only that spelling counts: "IT" is a name, and "it" is not.

    `priors` settle the sense where the context says little, as in a query of one word.
    """

    def __init__(self, senses: Mapping[str, Sequence[Sense]], vectors: Vector, priors: Scores) -> None:
        self._senses = senses
        self._vectors = vectors
        self._priors = priors
        self._finder = NameFinder(senses)

    def knows(self, name: str) -> bool:
        return name_key(name) in self._senses

    def is_unambiguous(self, name: str) -> bool:
        """Whether the name has one sense, in any letter case."""
        return len(self._senses.get(name_key(name), ())) == 1

    def link(self, words: Sequence[str], context: Floats) -> list[Link]:
        """The longest names that fit the centred context, with no overlaps. An empty word is a break."""
        keys = [word if word in self._senses and word.isupper() else singular(word) for word in words]
        found = [(start, end, *sense) for start, end, name in self._finder.find(keys) for sense in self._senses[name]]
        if not found:
            return []
        entities = np.array([entity for _, _, entity, _ in found])
        fits = cosines(quantize(context), self._vectors.take(entities, axis=0))
        scored = zip(found, fits.tolist(), (fits + self._priors[entities]).tolist(), strict=True)
        fitting = [(start, -end, -score, entity, fit) for (start, end, entity, bar), fit, score in scored if fit >= bar]
        links: list[Link] = []
        for start, negative_end, _, entity, fit in sorted(fitting):
            if not links or start >= links[-1].end:
                links.append(Link(start, -negative_end, entity, fit))
        return links
