"""Ranked rows to a page of hits, each with its passage and its best lessons."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np
from msgspec.structs import astuple, replace

from course_ranking.pipeline import Ranked
from search_core.course import Course
from search_core.rewrite import Rewrite
from search_core.vectors import Vectors, cosines
from search_core.view import CatalogueView
from search_service.highlights import Highlighter, shortened
from search_service.passages import PassageFinder
from search_service.reply import Highlights, Hit, Lesson, Passage

#: The characters of a description in a hit, which is more than a result list shows.
_DESCRIPTION = 400
#: Beneath one course. Each costs as much to present as a hit.
_LESSONS = 3


def page_of_hits(ranked: Ranked, page: slice, view: CatalogueView, *, explain: bool = False) -> tuple[Hit, ...]:
    results, matched = ranked.results, ranked.lessons
    rows = (matched.courses(results.rows[page]) if matched else results.rows[page]).tolist()
    scores, runs = results.scores[page].tolist(), ranked.runs[page].tolist()
    parts = results.take(np.arange(len(results.rows))[page]).parts() if explain else None
    beneath = list(map(matched.beneath, rows)) if matched else [[]] * len(rows)
    shown = _shown([*rows, *(row for own in beneath for row, _ in own[:_LESSONS])], ranked.rewrite, view)

    def lesson(row: int, score: float) -> Lesson:
        course, highlights, passage = shown[row]
        return Lesson(course.id, course.title, round(score, 4), highlights, passage)

    hits = []
    for at, (row, lessons) in enumerate(zip(rows, beneath, strict=True)):
        course, highlights, passage = shown[row]
        explanation = None if parts is None else {name: round(float(part[at]), 4) for name, part in parts.items()}
        hits.append(
            Hit(
                *astuple(replace(course, description=shortened(course.description, _DESCRIPTION), outline=None)),
                score=round(scores[at], 4),
                highlights=highlights,
                passage=passage,
                lessons=tuple([lesson(*one) for one in lessons[:_LESSONS]]),
                lesson_count=len(lessons),
                runs=max(1, runs[at] - len(lessons)),
                explanation=explanation,
            )
        )
    return tuple(hits)


def _shown(
    rows: Sequence[int], rewrite: Rewrite, view: CatalogueView
) -> dict[int, tuple[Course, Highlights, Passage | None]]:
    bundle, rows = view.bundle, list(dict.fromkeys(rows))
    highlighter = Highlighter(rewrite, bundle.analyzer, bundle.word_forms)
    finder, has_text = PassageFinder(rewrite, bundle.analyzer, highlighter), bool(rewrite.text)
    courses, shown = list(map(view.course, rows)), {}
    for row, course, similarities in zip(rows, courses, _similarities(rows, rewrite, bundle.vectors), strict=True):
        passage, html = finder.find(course, similarities)
        highlights = Highlights(highlighter.whole(course.title), html)
        shown[row] = course, highlights, passage if has_text and passage.text else None
    return shown


def _similarities(rows: Sequence[int], rewrite: Rewrite, vectors: Vectors) -> list[list[float]]:
    """For each row, each passage's cosine to the nearest side of the query."""
    if not (rewrite.vectors and rows):
        return [[]] * len(rows)
    own = list(map(vectors.of_course, rows))
    together = np.concatenate(own)
    nearest = reduce(np.maximum, [cosines(np.frombuffer(side, np.int8), together) for side in rewrite.vectors]).tolist()
    return [nearest[title + 1 : end] for title, end in pairwise(accumulate(map(len, own), initial=0))]
