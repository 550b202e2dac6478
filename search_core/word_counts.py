"""The statistics of BM25, by which an edited course is scored as its engine would score it."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from search_core.tables import Tables


@dataclass(frozen=True, eq=False)
class WordCounts(Tables):
    """An earlier bundle has none, and so takes every term for a rare one."""

    FOLDER = "word_counts"

    #: A checksum of each of the engine's fields with each term in it, in order, and how many courses have that.
    keys: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    courses: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    #: The mean number of terms in each field.
    lengths: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, documents: Sequence[Mapping[str, str]]) -> "WordCounts":
        counts, lengths = Counter[int](), {}
        for name in documents[0]:
            having, length = Counter[str](), 0
            for document in documents:
                having.update(set(terms := document[name].split()))
                length += len(terms)
            counts.update({_key(name, term): count for term, count in having.items()})
            lengths[name] = length / len(documents)
        keys = sorted(counts)
        return cls(np.array(keys, np.int64), np.array([counts[key] for key in keys], np.int32), lengths)

    def count(self, name: str, term: str) -> int:
        at = self.keys.searchsorted(key := _key(name, term))
        return self.courses.item(at) if at < len(self.keys) and self.keys.item(at) == key else 0


def _key(name: str, term: str) -> int:
    return zlib.crc32(f"{name} {term}".encode())
