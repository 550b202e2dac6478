"""Writes a new bundle's concepts. Only a course that is new or changed is expanded, unless the models were refitted."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from concept_rl.concepts import FOLDER, Concepts
from concept_rl.expander import Expander
from indexer.progress import Progress
from learning_paths.syllabus import Syllabus
from search_core.analysis import name_key
from search_core.bundle import Bundle
from search_core.corpus import LARGE
from search_core.course import Course
from search_core.learned import Learned
from search_core.vectors import Floats


def write_concepts(
    courses: Sequence[Course],
    vectors: Floats,
    kept: Bundle | None,
    unchanged: Collection[int],
    folder: Path,
    progress: Progress,
) -> None:
    expander = Expander.new(folder, courses, Syllabus(folder).taught(), vectors)
    old = Concepts(kept.folder) if kept and (kept.folder / FOLDER).exists() else None
    numbers = [expander.concept_graph.numbers.get(name_key(label), -1) for label in old.labels] if old else []
    # Another knowledge base brings other neighbours for every course.
    # A small catalogue is quick to expand, and there one new course brings much that is new.
    may_reuse = (
        old is not None
        and len(courses) >= LARGE
        and _outside(old.labels, old.outside) == _outside(expander.concept_graph.labels, expander.concept_graph.outside)
    )

    def earlier(row: int) -> dict[int, float] | None:
        before = kept.columns.row_of.get(courses[row].id) if kept and row in unchanged else None
        if not old or not may_reuse or before is None:
            return None
        if [numbers[concept] for concept in old.own(before)] != expander.own[row].tolist():
            return None
        return {numbers[concept]: score for concept, score in old.expanded(before).items() if numbers[concept] >= 0}

    track = partial(progress.over, "Expanding concepts")
    expander.write(folder, [course.id for course in courses], Learned.read(folder), earlier, track)


def _outside(labels: list[str], outside: np.ndarray) -> set[str]:
    return {name_key(labels[concept]) for concept in np.flatnonzero(outside).tolist()}
