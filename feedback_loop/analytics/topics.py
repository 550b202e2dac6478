"""The catalogue's topics, with the courses that each offers and the searches that it draws."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from feedback_loop.analytics.attempts import Attempt
from feedback_loop.analytics.tables import Column, ReportTable
from search_core.bundle import Bundle
from search_core.view import CatalogueView

_LEADING = 3


@dataclass(frozen=True)
class Topic:
    number: int
    label: str
    courses: int
    searches: float


def course_demand(attempts: Iterable[Attempt]) -> dict[str, float]:
    """Each search is shared among its first few results."""
    demand = defaultdict[str, float](float)
    for leading, count in Counter(one.search.query_response_hit_ids[:_LEADING] for one in attempts).items():
        for course in leading:
            demand[course] += count / len(leading)
    return dict(demand)


def topics_of(bundle: Bundle, view: CatalogueView, demand: Mapping[str, float]) -> list[Topic]:
    """The most searched first. Hidden courses count for nothing, and a label that gives one away is replaced."""
    labels, numbers = bundle.topics.labels, np.full(len(view.visible), -1)
    places = {label: number for number, label in enumerate(labels)}
    own, rows = bundle.columns.values_of("topic", np.arange(len(numbers)))
    numbers[rows] = np.array([places.get(label, -1) for label in bundle.columns.labels["topic"]], np.int64)[own]
    counted = view.visible & (numbers >= 0)
    wanted = np.array([demand.get(course, 0.0) for course in bundle.columns.ids])
    courses = np.bincount(numbers[counted], minlength=len(labels)).tolist()
    searches = np.bincount(numbers[counted], wanted[counted], len(labels)).tolist()
    topics = (
        Topic(
            number, label if view.may_list("topic", label) else f"Topic {number + 1}", courses[number], searches[number]
        )
        for number, label in enumerate(labels)
        if courses[number]
    )
    return sorted(topics, key=lambda one: (-one.searches, -one.courses))


def topic_table(topics: Iterable[Topic]) -> ReportTable:
    return ReportTable(
        "topics",
        "Topics",
        f"A search counts for the topics of its first {_LEADING} results.",
        "This catalogue is too small to have topics.",
        (Column("Topic", "text"), Column("Searches"), Column("Courses"), Column("Searches per course", "number")),
        [(one.label, round(one.searches), one.courses, one.searches / one.courses) for one in topics],
    )
