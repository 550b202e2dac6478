"""The tables of an early bundle, which answers by words and spelling while the models do their work."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from indexer.knowledge.builtin import builtin_entities
from indexer.suggestions import title_suggestions
from indexer.topics.model import TopicModel
from indexer.wording import Wording
from search_core.course import Course
from search_core.keywords import KeywordTables
from search_core.knowledge.base import KnowledgeBase, KnowledgeTables
from search_core.learned import Learned
from search_core.suggestions import SuggestionIndex
from search_core.vectors import write_vectors

#: Characters of titles and descriptions. Less is embedded in a few seconds, and an early bundle would save nothing.
_MIN_TEXT = 200_000


def is_worth_an_early_bundle(courses: Sequence[Course]) -> bool:
    return sum(len(course.title) + len(course.description) for course in courses) >= _MIN_TEXT


def write_early_tables(wording: Wording, folder: Path) -> None:
    """Those that need a model are empty, and each course has a vector of one zero, so that every reader works."""
    count, entities = len(wording.courses), builtin_entities()
    wording.vocabulary(entities).write(folder)
    SuggestionIndex.of(title_suggestions(wording.courses)).write(folder)
    Learned().write(folder)

    def zeros(rows: int) -> np.ndarray:
        return np.zeros((rows, 1), np.int8)

    write_vectors(zeros(count), zeros(count), np.arange(count + 1), folder)
    TopicModel.empty(1, 0).assign(zeros(count)).write(folder)
    no_rows, origin = np.empty(0, np.int64), np.zeros(1, np.float32)
    KeywordTables(
        texts=[],
        keys=[],
        vectors=zeros(0),
        matcher=np.eye(1, dtype=np.float32),
        neighbours=np.empty((0, 0), np.int32),
        starts=np.zeros(1, np.int64),
        rows=no_rows,
        credits=np.empty(0, np.float32),
    ).write(folder)
    unlinked = np.zeros(len(entities) + 1, np.int64)
    tables = KnowledgeTables({}, zeros(len(entities)), zeros(len(entities)), origin, unlinked, no_rows)
    KnowledgeBase(entities, tables).write(folder)
