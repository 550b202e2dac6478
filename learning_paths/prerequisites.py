"""The prerequisite score: how well one document prepares for another."""

import numpy as np

from learning_paths.syllabus import Syllabus
from search_core.ragged import Rows, Scores, spans

#: Against 1 for nearness in meaning: a prerequisite is also more basic, and explains what its reader assumes.
_BASIC, _SHARED = 0.9, 0.5
#: Its subject is also less deep than its reader's, and may be one of that subject's foundations.
_SHALLOWER, _FOUNDATION = 0.2, 0.5


def explained_share(syllabus: Syllabus, firsts: Rows, then: int, weights: Scores | None = None) -> Scores:
    """Labutov and Lipson's score: of all that each of `firsts` explains, the share that occurs in `then`."""
    positions, lengths = spans(syllabus.starts, firsts)
    own = (syllabus.counts[positions] * syllabus.explained[positions]) if weights is None else weights[positions]
    shared = np.isin(syllabus.terms[positions], syllabus.terms[slice(*syllabus.starts[then : then + 2])])
    owners = np.arange(len(firsts)).repeat(lengths)
    share = np.bincount(owners, own * shared, len(firsts)) / np.maximum(np.bincount(owners, own, len(firsts)), 1e-9)
    return share.astype(np.float32)


def prerequisite_scores(syllabus: Syllabus, nearest: Rows, then: int) -> Scores:
    """`nearest` are the other documents in order of their likeness to `then`.

    Short texts share few terms, so being near and being basic count for more than that share.
    """
    nearness = -np.log(np.arange(len(nearest), dtype=np.float32) + 3)
    scores = nearness + _BASIC * syllabus.basic[nearest] + _SHARED * explained_share(syllabus, nearest, then)
    if (subject := int(syllabus.subjects[then])) >= 0:
        subjects = syllabus.subjects[nearest]
        scores += _SHALLOWER * np.sign(syllabus.depths[then] - syllabus.depths[nearest]) * (subjects >= 0)
        scores += _FOUNDATION * np.isin(subjects, syllabus.foundations[subject])
    return scores
