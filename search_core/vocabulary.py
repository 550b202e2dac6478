"""The catalogue's words and title word pairs, with how many courses use each, among its language's common words."""

import heapq
from bisect import bisect_left
from collections import Counter
from pathlib import Path

import msgspec

_FILE = "vocabulary.json"


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._words, self._counts = msgspec.json.decode((folder / _FILE).read_bytes(), type=tuple[list[str], list[int]])

    def is_word(self, word: str) -> bool:
        return self._position(word) is not None

    def count(self, word: str) -> int:
        at = self._position(word)
        return 0 if at is None else self._counts[at]

    def _position(self, word: str) -> int | None:
        at = bisect_left(self._words, word)
        return at if self._words[at : at + 1] == [word] else None

    def completions(self, prefix: str, limit: int) -> list[tuple[str, int]]:
        """The commonest entries that finish the last word of `prefix`, with their counts."""
        span = range(bisect_left(self._words, prefix + "!"), bisect_left(self._words, prefix + "\U0010ffff"))
        alike = (at for at in span if self._counts[at] and " " not in self._words[at][len(prefix) :])
        return [(self._words[at], self._counts[at]) for at in heapq.nlargest(limit, alike, self._counts.__getitem__)]


def write_vocabulary(counts: Counter[str], folder: Path) -> None:
    words = sorted(counts)
    (folder / _FILE).write_bytes(msgspec.json.encode((words, [counts[word] for word in words])))
