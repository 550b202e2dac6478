"""Whether a document explains a term or assumes it.

One logistic regression reads the document alone. A second weighs that against the other documents that name the term.
"""

from collections.abc import Sequence
from importlib.resources import files

import msgspec
import numpy as np
from scipy import sparse

from learning_paths.mentions import Mentions
from search_core.corpus import Corpus, Zone
from search_core.ragged import Rows
from search_core.vectors import Array

MODEL_FILE = files(__package__) / "classifier.json"
#: The words read around a mention: before its start, and after its end.
_BEFORE, _AFTER = 3, 3
#: The features of a pair take most of a kilobyte while they are made.
_PAIRS_AT_ONCE = 300_000


class Classifier(msgspec.Struct, frozen=True):
    credit: str
    #: The first stands for punctuation.
    words: list[str]
    #: One for each column of `own_features`, and of `rival_features`.
    own_weights: list[float]
    rival_weights: list[float]

    def log_odds(self, corpus: Corpus, mentions: Mentions) -> tuple[Array, Array]:
        """That each pair is explained: by its document alone, and beside the others."""
        alone = np.concatenate([self._alone(corpus, block) for block in mentions.blocks(_PAIRS_AT_ONCE)])
        return alone, rival_features(mentions, alone) @ np.array(self.rival_weights)

    def _alone(self, corpus: Corpus, mentions: Mentions) -> Array:
        parts = own_features(corpus, mentions, self.words)
        weights = np.split(np.array(self.own_weights), np.cumsum([part.shape[1] for part in parts[:-1]]))
        return np.sum([part @ own for part, own in zip(parts, weights, strict=True)], axis=0)


def shipped_classifier() -> Classifier:
    return msgspec.json.decode(MODEL_FILE.read_bytes(), type=Classifier)


def own_features(
    corpus: Corpus, mentions: Mentions, words: Sequence[str]
) -> tuple[Array, sparse.csr_array, sparse.csr_array]:
    """Measures of each pair, the words around its first mention, and those around any."""
    zones, pairs, size = corpus.zones[mentions.starts], mentions.pairs, len(mentions.rows)
    free = ~mentions.nested
    in_text = free & (zones == Zone.DESCRIPTION)
    counts, lengths = mentions.count(in_text), np.diff(corpus.starts)[mentions.rows]
    # The first mention that stands by itself in the text, or else the first of any kind.
    order = np.lexsort((~in_text, pairs))
    first = order[np.diff(pairs[order], prepend=-1) > 0]
    offsets = mentions.starts[first] - np.array(corpus.starts)[mentions.rows]
    early = mentions.count(in_text & (mentions.starts < mentions.starts[first][pairs] + 100))
    measures = [
        np.ones(size),
        np.log1p(counts),
        np.log1p(early),
        counts == 0,
        counts == 1,
        np.log1p(mentions.count(mentions.nested)),
        np.log1p(ranks(mentions.rows, counts)),
        np.log(lengths) - 7,
        offsets / lengths,
        np.log1p(offsets) - 5,
        mentions.count(free & (zones == Zone.TITLE)) > 0,
        mentions.count(zones == Zone.TITLE) > 0,
        np.minimum(mentions.ends - mentions.starts, 3)[first] - 1,
    ]

    numbers = {word: number for number, word in enumerate(words)}
    of_spelling = np.array([numbers.get(word.lower(), -1) for word in corpus.spellings])
    places = [mentions.starts - n for n in range(1, _BEFORE + 1)] + [mentions.ends + n for n in range(_AFTER)]
    around = of_spelling[corpus.stream.take(np.array(places), mode="clip")]

    def seen(chosen: Rows) -> sparse.csr_array:
        slots, at = np.nonzero(around[:, chosen] >= 0)
        cells = pairs[chosen[at]], slots * len(words) + around[slots, chosen[at]]
        return sparse.csr_array((np.ones(len(at)), cells), shape=(size, len(places) * len(words))).sign()

    return np.array(measures).T, seen(first), seen(np.flatnonzero(in_text))


def rival_features(mentions: Mentions, alone: Array) -> Array:
    terms, odds = mentions.terms, np.exp(alone)
    total, documents = np.bincount(terms, odds)[terms], np.bincount(terms)[terms]
    rivals = np.log(np.maximum(total - odds, 0) + 0.01)
    measures = [alone, rivals, odds / total, np.log(documents), documents == 1, np.log1p(ranks(terms, alone))]
    return np.array([np.ones(len(alone)), *measures]).T


def ranks(groups: Rows, values: Rows | Array) -> Rows:
    """How many in its group have a higher value than each."""
    order = np.lexsort((-values, groups))
    places, starts_group = np.arange(len(order)), np.diff(groups[order], prepend=-1) != 0
    starts_tie = starts_group | (np.diff(values[order], prepend=0) != 0)
    found = np.empty(len(order), np.int64)
    found[order] = np.maximum.accumulate(places * starts_tie) - np.maximum.accumulate(places * starts_group)
    return found
