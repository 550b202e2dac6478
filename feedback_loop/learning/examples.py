"""Each text's judged courses beside what the ranking made of them: what every learner here trains on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from course_ranking.pipeline import Pipeline, Ranked
from course_ranking.request import MAX_TEXT, Request
from course_ranking.scorer import ScoredCourses, Scorer
from feedback_loop.judgements import Judgements
from feedback_loop.learning.clicks import Judgement
from indexer.progress import Progress
from search_core.errors import MoocsearchError
from search_core.events import query_key
from search_core.ragged import Rows, Scores
from search_core.rewrite import Rewrite
from search_core.vectors import Array

#: Feedback reaches this far down a ranking, besides the courses that were shown.
DEPTH = 40
TOP_GRADE = 3
#: Of a grade that was given outright, and not inferred from clicks.
_GIVEN_PRECISION = 20.0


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

    def scores_by(self, scorer: Scorer) -> Scores:
        """Of the judged courses, under weights that may have changed since they were ranked."""
        return scorer.score(self.results.matches.matrix).scores[self.judged]

    @property
    def sureness(self) -> Array:
        """Of each grade, from 0 to 1."""
        return np.sqrt(self.precisions / (1 + self.precisions))

    @property
    def preferences(self) -> Array:
        """By how many grades each judged course beats each other, as far as we are sure of both."""
        return np.maximum(self.grades[:, None] - self.grades, 0) * np.outer(self.sureness, self.sureness)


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


def graded_examples(pipeline: Pipeline, judgements: Judgements, progress: Progress) -> list[Example]:
    """From judged queries, on any scale of grades. If they list only relevant courses, other leaders get 0."""
    given = [grade for grades in judgements.grades.values() for grade in grades.values()]
    scale, lists_only_relevant = TOP_GRADE / max(*given, 1), min(given) > 0
    examples = []
    for key, text in progress.over("Ranking the judged queries", list(judgements.queries.items())):
        grades = judgements.grades[key]
        results = results_of(pipeline, query_key(text), text[:MAX_TEXT], grades)
        if lists_only_relevant:
            grades = dict.fromkeys(results.ids[: DEPTH // 2], 0) | grades
        if len({grades[course] for course in results.ids if course in grades}) > 1:
            own = {course: Judgement(scale * grade, 0, _GIVEN_PRECISION) for course, grade in grades.items()}
            examples.append(example_of(results, own))
    return examples


def has_one_vector(example: Example) -> bool:
    """Whether the query encoder read the query whole, and its vector shaped the scores."""
    results = example.results
    return len(results.rewrite.clauses) == 1 and bool(results.matches.matrix.column("passage_similarity").any())
