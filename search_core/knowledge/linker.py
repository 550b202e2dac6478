"""Links mentions to entities. Courses and queries go through the same linker."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from search_core.analysis import name_key
from search_core.names import NameFinder, name_keys
from search_core.vectors import Floats, Vector, cosines, quantize

#: An entity's number, a prior that is added to its cosine with a context, and the least sum at which the name means it.
Sense = tuple[int, float, float]


class Mention(NamedTuple):
    start: int
    end: int
    name: str


class Link(NamedTuple):
    mention: Mention
    entity: int
    fit: float


class Linker:
    """`senses` has a name in capitals if only that spelling counts: "IT" is a name, and "it" is not."""

    def __init__(self, senses: Mapping[str, Sequence[Sense]], vectors: Vector) -> None:
        self.senses = senses
        self._vectors = vectors
        self._finder = NameFinder(senses)

    def count(self, name: str) -> int:
        """How many senses the name has in any letter case."""
        return len(self.senses.get(name_key(name), ()))

    def mentions(self, words: Sequence[str]) -> list[Mention]:
        """An empty word is a break."""
        return self.mentions_by_key(name_keys(words, self.senses))

    def mentions_by_key(self, keys: Sequence[str]) -> list[Mention]:
        return list(map(Mention._make, self._finder.find(keys)))

    def link(self, mentions: Sequence[Mention], context: Floats, length: int) -> list[Link]:
        """The longest mentions that fit the centred context, with no overlaps, in a text of `length` words.

        A name that is the whole text has no context that could rule it out.
        """
        if not mentions:
            return []
        found = [(mention, *sense) for mention in mentions for sense in self.senses[mention.name]]
        fits = cosines(quantize(context), self._vectors.take([entity for _, entity, _, _ in found], axis=0))
        fitting = [
            Link(mention, entity, fit + prior)
            for (mention, entity, prior, threshold), fit in zip(found, fits.tolist(), strict=True)
            if fit + prior >= threshold or mention.end - mention.start == length
        ]
        links: list[Link] = []
        for link in sorted(fitting, key=lambda link: (link.mention.start, -link.mention.end, -link.fit)):
            if not links or link.mention.start >= links[-1].mention.end:
                links.append(link)
        return links
