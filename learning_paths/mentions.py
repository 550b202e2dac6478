"""Every place in a catalogue where a term is named, found without a Python loop over its words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from search_core.corpus import Corpus, Zone
from search_core.names import name_keys
from search_core.ragged import Rows

#: A longer name is hardly ever repeated word for word, and each further word makes the search dearer.
MAX_WORDS = 6
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Mentions:
    """In the order of their pairs, and within a pair in the order of the text."""

    #: Positions in the corpus's stream.
    starts: Rows
    ends: Rows
    #: Whether it lies within a longer term, as "energy" does in "kinetic energy".
    nested: NDArray[np.bool_]
    #: A pair is one term in one document.
    pairs: Rows
    rows: Rows
    terms: Rows

    def count(self, kept: NDArray[np.bool_]) -> Rows:
        """For each pair, how many of its mentions are kept."""
        return np.bincount(self.pairs[kept], minlength=len(self.rows))

    def blocks(self, size: int) -> Iterator["Mentions"]:
        """Runs of whole documents, each with about `size` pairs."""
        cuts = np.unique(self.rows.searchsorted(self.rows[::size]))
        for low, high in pairwise([0, *cuts[1:].tolist(), len(self.rows)]):
            own, pairs = slice(*self.pairs.searchsorted([low, high])), slice(low, high)
            places = self.starts[own], self.ends[own], self.nested[own]
            yield Mentions(*places, self.pairs[own] - low, self.rows[pairs], self.terms[pairs])


def find_mentions(corpus: Corpus, names: Mapping[str, int]) -> Mentions:
    """`names` gives the term of each `name_key`. A name in capitals counts only when written so."""
    numbers: dict[str, int] = {}
    keys = name_keys(corpus.spellings, names)
    stream = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.uint64)[corpus.stream]
    known = [([numbers.get(word, -1) for word in name.split()], term) for name, term in names.items()]
    known = [(words, term) for words, term in known if words and -1 not in words and len(words) <= MAX_WORDS]

    found = [np.empty((3, 0), np.int64)]
    opens = np.zeros(len(numbers), np.bool_)
    opens[[words[0] for words, _ in known]] = True
    at = np.flatnonzero(opens[stream] & (corpus.zones != Zone.NAMES))
    hashes = stream[at]
    for length in range(1, MAX_WORDS + 1):
        if own := [(*words, term) for words, term in known if len(words) == length]:
            *columns, terms = np.array(own, np.uint64).T
            wanted = columns[0]
            for column in columns[1:]:
                wanted = wanted * _MIXER + column
            order = wanted.argsort()
            nearest = order.take(wanted[order].searchsorted(hashes), mode="clip")
            hit = wanted[nearest] == hashes
            found.append(np.array([at[hit], at[hit] + length, terms[nearest[hit]]], np.int64))
        going_on = corpus.stream[at + length] > 0
        at = at[going_on]
        hashes = hashes[going_on] * _MIXER + stream[at + length]

    starts, ends, terms = np.concatenate(found, axis=1)
    order = np.lexsort((-ends, starts))
    starts, ends, terms = starts[order], ends[order], terms[order]
    nested = ends <= np.maximum.accumulate(np.concatenate([[0], ends]))[:-1]
    keys_of_pairs = corpus.rows[starts].astype(np.int64) << 32 | terms
    order = keys_of_pairs.argsort(kind="stable")
    is_first = np.diff(keys_of_pairs[order], prepend=-1) > 0
    pairs = keys_of_pairs[order][is_first]
    return Mentions(starts[order], ends[order], nested[order], is_first.cumsum() - 1, pairs >> 32, pairs & 0xFFFFFFFF)
