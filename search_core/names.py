"""Finds known names in a run of words."""

from collections.abc import Collection, Iterator, Sequence


class NameFinder:
    """Names and words are spelt as `name_key` spells them."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._longest: dict[str, int] = {}
        for name in names:
            first = name.partition(" ")[0]
            self._longest[first] = max(self._longest.get(first, 0), name.count(" ") + 1)

    def find(self, keys: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """The start, end and name of every occurrence. Of those with one start, the longest comes first."""
        names = self._names
        for start, longest in enumerate(map(self._longest.get, keys)):
            if longest:
                for end in range(min(start + longest, len(keys)), start, -1):
                    if (name := " ".join(keys[start:end])) in names:
                        yield start, end, name
