"""A path as its page shows it: numbered steps, the coverage grid, and the learner's ticks and filters."""

from dataclasses import dataclass, replace
from typing import Literal

from course_ranking.request import Request
from learning_paths.planner import Path
from moocsearch.web.controls import page_request
from search_core.course import Course
from search_core.errors import NotFoundError
from search_service.path_request import PathRequest
from search_service.searcher import Searcher

_FILTERS = ("language", "price")

Role = Literal["explains", "assumes", "unexplained", ""]


@dataclass(frozen=True)
class StepView:
    course: Course
    #: Each term that it explains for later steps, with their numbers.
    reasons: dict[str, list[int]]
    other_terms: list[str]

    @property
    def readers(self) -> list[int]:
        return sorted({number for numbers in self.reasons.values() for number in numbers})


def tidied(asked: PathRequest, searcher: Searcher) -> PathRequest:
    """Drops repeats and spells filters as the tick boxes do, so that each choice has one box to untick."""
    return replace(
        asked,
        goal=asked.goal.strip(),
        known=tuple(dict.fromkeys(filter(None, map(str.strip, asked.known)))),
        completed=tuple(dict.fromkeys(asked.completed)),
        filters=page_request(Request(filters=asked.filters), searcher).filters,
    )


def stops(path: Path, searcher: Searcher) -> dict[int, StepView]:
    """By number, from 1."""
    numbers = {step.id: number for number, step in enumerate(path.steps, 1)}
    found = {}
    for step in path.steps:
        reasons: dict[str, list[int]] = {}
        for reason in dict.fromkeys(step.reasons):
            reasons.setdefault(reason.term, []).append(numbers[reason.step])
        others = [term for term in step.explains if term not in reasons]
        found[numbers[step.id]] = StepView(searcher.course(step.id), reasons, others)
    return found


def coverage(path: Path) -> dict[str, list[Role]]:
    """Each assumed term's role in each step, with the terms in the order in which the learner meets them."""
    grid: dict[str, list[Role]] = {}
    met = {(reason.term, reason.step) for step in path.steps for reason in step.reasons}
    for at, step in enumerate(path.steps):
        roles: dict[str, Role] = {reason.term: "explains" for reason in step.reasons}
        roles |= {term: "assumes" if (term, step.id) in met else "unexplained" for term in step.assumes}
        for term, role in roles.items():
            grid.setdefault(term, [""] * len(path.steps))[at] = role
    return grid


def gaps(grid: dict[str, list[Role]]) -> dict[str, list[int]]:
    """Each unexplained term, with the numbers of the steps that go without it."""
    return {
        term: numbers
        for term, roles in grid.items()
        if (numbers := [number for number, role in enumerate(roles, 1) if role == "unexplained"])
    }


def completed_titles(asked: PathRequest, searcher: Searcher) -> dict[str, str]:
    """By id. A course that has left the catalogue goes by its id."""
    titles = {}
    for course_id in asked.completed:
        try:
            titles[course_id] = searcher.course(course_id).title
        except NotFoundError:
            titles[course_id] = course_id
    return titles


def filter_choices(asked: PathRequest, searcher: Searcher) -> dict[str, list[str]]:
    """The values of each field that offers a choice, and any others that the URL holds."""
    facets = searcher.search(Request(size=0, facets=_FILTERS)).facets
    choices = {field: [one.value for one in values] for field, values in facets.items() if len(values) > 1}
    for text in asked.filters:
        field, _, value = text.partition(":")
        if value not in choices.setdefault(field, []):
            choices[field].append(value)
    return choices
