"""What a rule would change, worked out before it is saved."""

from collections.abc import Iterable
from dataclasses import dataclass

from course_ranking.pipeline import Pipeline
from course_ranking.request import Request
from course_ranking.sharing import SharedWork
from search_core.course import Course
from search_core.rules import Rule
from search_core.visibility import idle_parts, named_by

_SHOWN = 10


@dataclass(frozen=True)
class Side:
    total: int
    courses: list[Course]


@dataclass(frozen=True)
class Effect:
    text: str
    before: Side
    after: Side

    @property
    def is_change(self) -> bool:
        return self.before != self.after


@dataclass(frozen=True)
class Preview:
    #: How many courses it acts on, if it acts on courses, and a line for each id or filter that no course has.
    courses: int | None
    warnings: list[str]
    effects: list[Effect]


def preview(served: Pipeline, rule: Rule, texts: Iterable[str]) -> Preview:
    """As if the rule's period had begun."""
    changed, effects = served.under([*served.audience.rules, rule]), []
    for text in dict.fromkeys(texts):
        work = SharedWork()
        effects.append(Effect(text, _side(served, text, work), _side(changed, text, work)))
    courses = None if rule.words else int((named_by(served.bundle, [rule]) & served.view.visible).sum())
    return Preview(courses, list(idle_parts(served.bundle, rule)), effects)


def _side(pipeline: Pipeline, text: str, work: SharedWork) -> Side:
    ranked = pipeline.rank(Request(text), work=work)
    rows = ranked.results.rows[:_SHOWN]
    shown = ranked.lessons.courses(rows) if ranked.lessons else rows
    return Side(len(ranked.results.rows), list(map(pipeline.view.course, shown.tolist())))
