"""Finds known names in a run of words."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence

from search_core.analysis import singular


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


def name_keys(words: Iterable[str], names: Container[str]) -> list[str]:
    """Each word as a name spells it. A name in capitals counts only when written so: "IT" is one, and "it" is not."""
    return [word if word in names and word.isupper() else singular(word) for word in words]
