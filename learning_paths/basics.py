"""How basic each document is beside the others: the order in which to take them, where nothing states one."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from learning_paths.roles import Roles
from search_core.corpus import Corpus, Zone
from search_core.vectors import Array, Floats, Vector, standard, unit

_FIRST = (
    "An introduction for beginners, with no prior knowledge needed.",
    "Basic concepts and fundamentals.",
    "A first course in the subject.",
    "Elementary foundations for first-year students.",
)
_LATER = (
    "Advanced topics for experienced students.",
    "Current research and recent papers in a specialised field.",
    "A graduate seminar.",
    "Further applications that build on earlier courses.",
)
_FIRST_WORDS = ("introduc", "fundamental", "foundation", "basic", "elementary", "beginner")
_LATER_WORDS = ("advanced", "research", "papers", "recent", "graduate", "seminar", "current", "project")
_LEVELS = {"Beginner": 1.0, "Intermediate": -0.5, "Advanced": -1.5}
#: A document is compared with so many others at most.
_ANCHORS = 2000
#: A pull towards the first guess, so that a document with few links still has one solution.
_SLACK = 0.1


def basicness(
    corpus: Corpus, roles: Roles, vectors: Floats, levels: Sequence[str], embed: Callable[[Sequence[str]], Vector]
) -> Array:
    """In standard deviations. A lesson shows it by who uses its terms, and a description more by its wording."""
    shape = (corpus.size, len(roles.technical))

    def matrix(values: Array) -> sparse.csr_array:
        return sparse.csr_array((values, (roles.rows, roles.terms)), shape=shape)

    shares = roles.explained / np.maximum(np.bincount(roles.terms, roles.explained), 0.5)[roles.terms]
    teaches = matrix(shares * roles.technical[roles.terms])
    uses = matrix(np.log1p(roles.counts) * (1 - roles.explained))
    first, later = unit(embed(_FIRST + _LATER)).reshape(2, len(_FIRST), -1).mean(axis=1)
    flow, tone = map(standard, _smoothed(np.array([_flow(teaches, uses), vectors @ (first - later)]).T, vectors).T)
    lesson = flow + 0.2 * tone

    documents = np.bincount(roles.terms, minlength=shape[1])
    rarity = matrix(np.where(roles.titled, np.log(corpus.size / documents[roles.terms]), 0))
    named = standard(np.log1p(rarity @ documents / np.maximum(rarity.sum(axis=1), 1e-9)))
    wording = standard(_uses_of(_FIRST_WORDS, corpus)) - standard(_uses_of(_LATER_WORDS, corpus))
    description = standard(tone + named + wording) + np.array([_LEVELS.get(level, 0) for level in levels])
    return np.where(roles.describes, description, standard(lesson))


def _flow(teaches: sparse.csr_array, uses: sparse.csr_array) -> Array:
    """SpringRank: each use of a term pulls the documents that teach it one step before the one that uses it."""
    size = teaches.shape[0]
    given, taken = teaches @ uses.sum(axis=0), uses @ teaches.sum(axis=0)
    stiffness = given + taken + _SLACK * given.mean() + 1e-9

    def pull(ranks: Array) -> Array:
        return stiffness * ranks - teaches @ (uses.T @ ranks) - uses @ (teaches.T @ ranks)

    return cg(LinearOperator((size, size), pull), given - taken, maxiter=100, M=sparse.diags_array(1 / stiffness))[0]


def _smoothed(values: Array, vectors: Floats) -> Array:
    """Documents on one subject lie at about one depth, and together they show it better than each alone."""
    own = unit(vectors - vectors.mean(axis=0))
    anchors = np.linspace(0, len(own) - 1, min(len(own), _ANCHORS), dtype=np.int64)
    parts = []
    for chunk in np.array_split(own, 1 + len(own) // _ANCHORS):
        weights = np.square(np.square(np.clip(chunk @ own[anchors].T, 0.01, 0.6)))
        parts.append(weights @ values[anchors].astype(np.float32) / weights.sum(axis=1, keepdims=True))
    return np.concatenate(parts)


def _uses_of(stems: tuple[str, ...], corpus: Corpus) -> Array:
    found = np.array([word.lower().startswith(stems) for word in corpus.spellings])[corpus.stream]
    return np.bincount(corpus.rows[found & (corpus.zones <= Zone.DESCRIPTION)], minlength=corpus.size).clip(0, 3)
