"""Four courses with vectors of three numbers, small enough to work out each signal by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from course_ranking.candidates import Candidates
from course_ranking.signals import ClauseContext, SecondPassContext
from query_rewriter.enrichment import EnrichedClause
from search_core.columns import Columns, write_columns
from search_core.course import Course
from search_core.learned import Learned
from search_core.manifest import Calibration
from search_core.rewrite import Alternative, Clause, Slot
from search_core.vectors import Vectors, write_vectors

COURSES = [
    Course("a", "Violin", group="violin", level="Beginner", price=0, rating=5, popularity=99, availability="Available"),
    Course("b", "Cello", code="MUS 101", level="Advanced", price=30, rating=4, popularity=9, availability="Upcoming"),
    Course("c", "Violin", group="violin", price=10, rating=1, popularity=0, availability="Archived"),
    Course("d", "Algebra"),
]
#: Against a query along the first axis, these have cosines of 1, 0.8, 0.6 and 0.
SAME, CLOSE, NEAR, FAR = [100, 0, 0], [80, 60, 0], [60, 80, 0], [0, 0, 100]


@pytest.fixture
def bundle(tmp_path):
    """A test adds any other part that its signal reads."""
    write_columns(COURSES, tmp_path)
    titles, passages = np.int8([CLOSE, SAME, FAR, FAR]), np.int8([SAME, NEAR, FAR, CLOSE, FAR])
    write_vectors(titles, passages, np.array([0, 1, 2, 4, 5]), tmp_path)  # the third course has two passages
    calibration = Calibration(
        cosine_mean=0.2, cosine_spread=0.1, threshold=0.85, nonsense_threshold=0.95, rerank_spread=1
    )
    return SimpleNamespace(
        courses=COURSES,
        columns=Columns(tmp_path),
        vectors=Vectors(tmp_path),
        learned=Learned(),
        manifest=SimpleNamespace(calibration=calibration),
    )


@pytest.fixture
def clause():
    """Makes a clause of known words. Its vector, unless another or None is given, lies along the first axis."""

    def make(text="violin", *, required=False, codes=(), **fields):
        slots = tuple(Slot((Alternative(word, (word,)),), required) for word in text.split())
        usual = {"has_known_word": True, "vector": np.int8(SAME)}
        return EnrichedClause(Clause(text, slots, codes), **usual | fields)

    return make


@pytest.fixture
def candidates():
    """Makes candidates of all four courses."""

    def make(*, has_all_words=(), only_expanded=(), bm25=(0, 0, 0, 0), **fields):
        rows = np.arange(len(COURSES))
        masks = (np.isin(rows, chosen) for chosen in (rows, has_all_words, only_expanded))
        return Candidates(rows, *masks, np.float32(bm25), **fields)

    return make


@pytest.fixture
def context(bundle, candidates):
    """Makes what a signal is given. With `scores`, that is the context of the second pass."""

    def make(clause, scores=None, **fields):
        if scores is None:
            return ClauseContext(clause, candidates(**fields), bundle)
        return SecondPassContext(clause, candidates(**fields), bundle, np.float32(scores))

    return make
