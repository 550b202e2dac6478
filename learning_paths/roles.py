"""What each document does with each term that it names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from learning_paths.classifier import shipped_classifier
from learning_paths.grouping import Need
from learning_paths.mentions import find_mentions
from learning_paths.stated import is_description
from learning_paths.terms import Terms
from search_core.corpus import Corpus, Zone
from search_core.course import Course
from search_core.dictionary import Dictionary
from search_core.ragged import Rows
from search_core.vectors import Array, Floats

_TEACHING = frozenset(
    """learn learning cover covers covered include includes including teach teaches introduce introduces
    introduction master explore explores topics""".split()  # noqa: SIM905
)
#: In words. A cue such as "you will learn" speaks for the list that follows it, and no further.
_TEACHING_REACH = 12
#: Log odds.
_DESCRIBED, _TITLED, _TAGGED, _TAUGHT, _STATED = -0.5, 1.5, 3.0, 2.5, -20.0


@dataclass(frozen=True)
class Roles:
    """An entry for each pair of a document and a term, in order of documents."""

    rows: Rows
    terms: Rows
    counts: Rows
    #: The probability that the document explains the term, and does not assume it.
    explained: Array
    titled: NDArray[np.bool_]
    #: The cosine of the term to the document, both centred.
    fit: Array
    #: For each document, whether it describes a course and is not itself the lesson.
    describes: NDArray[np.bool_]
    #: For each term, from 0 to 2: how far the catalogue's use of it exceeds that of general text.
    technical: Array


def find_roles(
    courses: Sequence[Course],
    corpus: Corpus,
    terms: Terms,
    stated: dict[int, list[Need]],
    dictionary: Dictionary,
    vectors: Floats,
    term_vectors: Floats,
) -> Roles:
    mentions = find_mentions(corpus, terms.names)
    rows, free, zones = mentions.rows, ~mentions.nested, corpus.zones[mentions.starts]
    alone, among = shipped_classifier().log_odds(corpus, mentions)

    describes = np.array(list(map(is_description, courses)))
    teaching = np.flatnonzero(np.array([word.lower() in _TEACHING for word in corpus.spellings])[corpus.stream])
    cues = np.concatenate([[0], teaching])[teaching.searchsorted(mentions.starts)]
    taught = (
        (mentions.starts - cues <= _TEACHING_REACH)
        & (cues >= np.array(corpus.starts)[rows][mentions.pairs])
        & (cues > 0)
    )
    titled, tagged = (mentions.count(free & (zones == zone)) > 0 for zone in (Zone.TITLE, Zone.TAGS))
    # A description names what its course teaches, and seldom defines it, so only the classifier's order holds there.
    relative = alone - (np.bincount(rows, alone) / np.maximum(np.bincount(rows), 1))[rows]
    described = _DESCRIBED + relative / 2 + _TAUGHT * (mentions.count(free & taught) > 0)
    odds = np.where(describes[rows], described, among)
    odds += _TITLED * titled + _TAGGED * tagged
    needed = [row << 32 | term for row, needs in stated.items() for need in needs for term in need]
    odds += _STATED * np.isin(rows << 32 | mentions.terms, needed)

    counts = mentions.count(free)
    shares = (np.bincount(mentions.terms, counts, len(terms.labels)) + 1) / len(corpus.stream)
    technical = np.clip(np.log10(shares / _general_shares(terms, dictionary)) - 0.7, 0, 2)
    # "Analysis of Algorithms" may be the only course on algorithms.
    kept = (counts > 0) | (mentions.count(zones == Zone.TITLE) > 0)
    rows, numbers = rows[kept], mentions.terms[kept]
    chunks = np.array_split(np.array([rows, numbers]), 1 + len(rows) // 4096, axis=1)
    fit = np.concatenate([np.einsum("ij,ij->i", vectors[own], term_vectors[named]) for own, named in chunks])
    return Roles(rows, numbers, counts[kept], expit(odds)[kept], titled[kept], fit, describes, technical)


def _general_shares(terms: Terms, dictionary: Dictionary) -> Array:
    """A phrase is rarer than its rarest word."""
    split = [label.lower().split() or [""] for label in terms.labels]
    rarities = 1 / np.maximum(dictionary.frequencies([word for own in split for word in own])[0], 1e-8)
    lengths = np.array([len(own) for own in split], np.int64)
    return 1 / np.bincount(np.arange(len(split)).repeat(lengths), rarities) / np.where(lengths > 1, 10, 1)
