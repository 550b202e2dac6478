"""What a caller asks of a learning path, and the limits on it."""

from dataclasses import dataclass

from course_ranking.request import MAX_FILTERS, MAX_TEXT, as_text
from search_core.errors import BadRequestError

#: Far more than a learner would list. It bounds what one request can cost.
MAX_KNOWN = 500


@dataclass(frozen=True)
class PathRequest:
    #: A course's id. With none, the target is chosen for `goal`.
    target: str = ""
    goal: str = ""
    #: Terms, and the ids of courses.
    known: tuple[str, ...] = ()
    completed: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.target and not self.goal.strip():
            raise BadRequestError("A path needs somewhere to lead. Give a target course's id, or a goal.")
        if max(len(self.known), len(self.completed)) > MAX_KNOWN or len(self.filters) > MAX_FILTERS:
            raise BadRequestError(f"Keep to {MAX_KNOWN} known terms, as many courses, and {MAX_FILTERS} filters.")
        if any(len(text) > MAX_TEXT for text in (self.goal, *self.known)):
            raise BadRequestError(f"A goal or a term is too long. Keep each to {MAX_TEXT} characters.")
        object.__setattr__(self, "goal", as_text(self.goal))
        object.__setattr__(self, "known", tuple(map(as_text, self.known)))
