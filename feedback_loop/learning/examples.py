"""Each text's judged courses beside what the ranking made of them: what every learner here trains on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from course_ranking.pipeline import Pipeline, Ranked
from course_ranking.request import Request
from course_ranking.scorer import ScoredCourses
from feedback_loop.learning.clicks import Judgement
from search_core.errors import MoocsearchError
from search_core.ragged import Rows
from search_core.rewrite import Rewrite
from search_core.vectors import Array

#: Feedback reaches this far down a ranking, besides the courses that were shown.
DEPTH = 40


@dataclass(frozen=True)
class QueryResults:
    key: str
    rewrite: Rewrite
    matches: ScoredCourses
    ids: list[str]


@dataclass(frozen=True)
class Example:
    results: QueryResults
    #: Where the judged courses stand among the results, and the fields of their judgements.
    judged: Rows
    grades: Array
    surprises: Array
    precisions: Array

    @property
    def rows(self) -> Rows:
        return self.results.matches.rows[self.judged]

    @property
    def preferences(self) -> Array:
        """How much surer we are that each judged course beats each other than the reverse, from 0 to 1."""
        sure = np.sqrt(self.precisions / (1 + self.precisions))
        return np.clip(self.grades[:, None] - self.grades, 0, 1) * np.outer(sure, sure)


def whole_ranking(pipeline: Pipeline, request: Request) -> Ranked:
    """A ranking that lacks a stage would teach, or judge, the wrong thing."""
    ranked = pipeline.rank(request)
    if ranked.degraded:
        raise MoocsearchError(f"The {ranked.degraded[0]} stage failed during the refresh. Mend it and refresh again.")
    return ranked


def results_of(pipeline: Pipeline, key: str, text: str, shown: Iterable[str]) -> QueryResults:
    """With no hits asked for, the cross-encoder does not run."""
    ranked, columns = whole_ranking(pipeline, Request(text, size=0, group=False)), pipeline.bundle.columns
    kept = np.isin(ranked.results.rows, [columns.row_of.get(course, -1) for course in shown])
    kept[:DEPTH] = True
    # A pin is the operator's word, and its lead says nothing of how good a course is.
    kept &= ranked.results.matrix.column("pinned") == 0
    matches = ranked.results.take(np.flatnonzero(kept))
    return QueryResults(key, ranked.rewrite, matches, [columns.ids[row] for row in matches.rows.tolist()])


def example_of(results: QueryResults, judgements: Mapping[str, Judgement]) -> Example:
    judged = {at: judgements[course] for at, course in enumerate(results.ids) if course in judgements}
    fields = np.array([(one.grade, one.surprise, one.precision) for one in judged.values()])
    return Example(results, np.array(list(judged)), *fields.T)
