"""Which subject each course is about, by the names in its title and by its meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import Stemmer
from scipy import sparse

from learning_paths.subjects.graph import SubjectGraph
from learning_paths.titles import is_telling
from search_core.analysis import name_key, singular, words
from search_core.names import NameFinder, name_keys
from search_core.ragged import Rows, Scores
from search_core.vectors import Floats, unit

#: Added to a subject's cosine if the title names it, and then for each share of the title that the name makes up.
_NAMED, _WHOLE_TITLE = 0.12, 0.3
#: A title uses a name in another sense if the course has less than this cosine to that subject, or so much less
#: than to its closest one.
_OTHER_SENSE, _FAR_BEHIND = 0.15, 0.2
#: A course with this share of its title in a subject's name is an example of the subject.
PLAIN = 0.5
#: Courses compared with every subject at once, which bounds the memory of that matrix.
_CHUNK = 2048
#: The subjects that vote on a course's topic, and how quickly their say falls with their score.
_VOTERS, _TEMPERATURE = 8, 0.05


@dataclass(frozen=True)
class Placement:
    #: For each course, the subject that suits it best, however badly, and their cosine.
    subjects: Rows
    fits: Scores
    #: The share of its title that names that subject.
    shares: Scores
    #: Its best few subjects, and the probability of each.
    likely: Rows
    chances: Scores
    #: The rows and subjects of all the names in titles that bear that sense, with their shares and cosines.
    named: tuple[Rows, Rows, Scores, Scores]

    @property
    def scores(self) -> Scores:
        return self.fits + _bonus(self.shares)


def place(
    graph: SubjectGraph, titles: Sequence[str], languages: Sequence[str], vectors: Floats, subject_vectors: Floats
) -> Placement:
    """`languages` are those that the courses are written in. Both sets of vectors are centred."""
    rows, subjects, shares = _named(graph, titles, languages)
    fits = np.einsum("ij,ij->i", vectors[rows], subject_vectors[subjects])
    closest = np.concatenate(
        [(vectors[at : at + _CHUNK] @ subject_vectors.T).max(axis=1) for at in range(0, len(titles), _CHUNK)]
    )
    bears_sense = fits >= np.maximum(_OTHER_SENSE, closest[rows] - _FAR_BEHIND)
    rows, subjects, shares, fits = (one[bears_sense] for one in (rows, subjects, shares, fits))
    shape = len(titles), len(graph.subjects)
    named = sparse.csr_array((shares, (rows, subjects)), shape=shape)

    # The catalogue's own plainly titled courses show how it speaks of a subject. One alone shows little.
    examples = (named >= PLAIN).astype(np.float32).T
    counts = examples.sum(axis=1)[:, None]
    centres = unit(subject_vectors + (examples @ vectors) / (counts + 2))

    voters = min(_VOTERS, shape[1])
    likely, scores = np.empty((shape[0], voters), np.int64), np.empty((shape[0], voters), np.float32)
    for start in range(0, shape[0], _CHUNK):
        chunk = slice(start, start + _CHUNK)
        every = vectors[chunk] @ centres.T
        inside = (rows >= start) & (rows < start + _CHUNK)
        every[rows[inside] - start, subjects[inside]] += _bonus(shares[inside])
        best = np.argpartition(-every, voters - 1, axis=1)[:, :voters]
        likely[chunk] = np.take_along_axis(best, np.argsort(-np.take_along_axis(every, best, 1), kind="stable"), 1)
        scores[chunk] = np.take_along_axis(every, likely[chunk], 1)
    chances = np.exp((scores - scores[:, :1]) / _TEMPERATURE)
    own = named[np.arange(shape[0]), likely[:, 0]].astype(np.float32)
    chances /= chances.sum(axis=1, keepdims=True)
    return Placement(likely[:, 0], scores[:, 0] - _bonus(own), own, likely, chances, (rows, subjects, shares, fits))


@lru_cache(maxsize=16)
def _names(graph: SubjectGraph, language: str) -> tuple[dict[str, int], NameFinder]:
    """By `name_key`, or in capitals for an abbreviation. A label wins over an alias, and that language over English."""
    names: dict[str, int] = {}
    for number, subject in enumerate(graph.subjects):
        names |= {
            alias if alias.isupper() and alias.isalpha() else name_key(alias): number for alias in subject.aliases
        }
    names |= graph.numbers
    for number, subject in reversed(list(enumerate(graph.subjects))):
        for name in subject.translations.get(language, ()):
            names[" ".join(_stemmed(name_key(name).split(), language))] = number
    names.pop("", None)
    return names, NameFinder(names)


def _named(graph: SubjectGraph, titles: Sequence[str], languages: Sequence[str]) -> tuple[Rows, Rows, Scores]:
    """The row, the subject and the share of the title, for each name that is not within a longer one."""
    found: dict[tuple[int, int], float] = {}
    for row, (title, language) in enumerate(zip(titles, languages, strict=True)):
        (names, finder), typed, covered = _names(graph, language), words(title), 0
        telling = [is_telling(singular(word)) for word in typed]
        for start, end, name in finder.find(_stemmed(name_keys(typed, names), language)):
            if end > covered:
                # A name's own words all count, or "Group Theory" would be no more plain than "Group".
                size, others = end - start, sum(telling) - sum(telling[start:end])
                covered, key = end, (row, names[name])
                found[key] = min(1, found.get(key, 0) + size / (size + others))
    rows, subjects = np.array(list(found), np.int64).reshape(-1, 2).T
    return rows, subjects, np.array(list(found.values()), np.float32)


def _stemmed(keys: list[str], language: str) -> list[str]:
    """A Russian title declines a subject's name."""
    return Stemmer.Stemmer("russian").stemWords(keys) if language == "Russian" else keys


def _bonus(shares: Scores) -> Scores:
    return np.float32(_NAMED) * (shares > 0) + np.float32(_WHOLE_TITLE) * shares
