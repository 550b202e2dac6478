"""Which courses have a text as their title, or in it."""

import re
from collections.abc import Iterable

import numpy as np

from es_plugin.site.matches import title_key


class Titles:
    """All in one string, which is searched in under a millisecond for each 20,000."""

    def __init__(self, titles: Iterable[Iterable[str]]) -> None:
        """Each course has one title for each of its languages."""
        keyed = [(row, title_key(title)) for row, own in enumerate(titles) for title in own]
        self._rows, self._keys = [row for row, _ in keyed], [key for _, key in keyed]
        self._joined = "".join(f" {key} \n" for key in self._keys)
        self._ends = np.cumsum([len(key) + 3 for key in self._keys])

    def find(self, text: str) -> tuple[list[int], list[int]]:
        """The rows whose title is the text, and all those whose title holds it."""
        if not (key := title_key(text)):
            return [], []
        starts = [match.start() for match in re.finditer(re.escape(f" {key} "), self._joined)]
        found = np.unique(self._ends.searchsorted(starts, side="right")).tolist()
        exact = {self._rows[at] for at in found if self._keys[at] == key}
        return sorted(exact), sorted({self._rows[at] for at in found})
