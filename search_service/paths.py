"""What to learn before and after a course, among the courses that a learner may see."""

from course_ranking.request import Request
from learning_paths.planner import Path
from search_core.course import Course
from search_core.errors import BundleError, NotFoundError
from search_core.ragged import Rows
from search_service.path_request import PathRequest
from search_service.searcher import Searcher

_AROUND = 3


def plan(searcher: Searcher, request: PathRequest) -> Path:
    """Filters hold for every step but a target that was named."""
    searcher.bundle.manifest.require("paths")
    if searcher.planner is None:
        raise BundleError("This bundle was built without learning paths. Run `moocsearch index` again.")
    # A course that has since left the catalogue is no reason to refuse a learner's saved link.
    completed = [row for row in map(searcher.view.find, request.completed) if row is not None]
    allowed = searcher.view_for(request.filters).visible
    return searcher.planner.path(_target(searcher, request), request.known, completed, allowed)


def first_and_next(searcher: Searcher, row: int, nearest: Rows) -> tuple[list[Course], list[Course]]:
    if searcher.planner is None:
        return [], []
    visible = searcher.view.visible
    first = searcher.planner.firsts(row, nearest, visible)[:_AROUND]
    then = [other for other in searcher.planner.nexts(row, nearest, visible) if other not in first][:_AROUND]
    return list(map(searcher.view.course, first)), list(map(searcher.view.course, then))


def _target(searcher: Searcher, request: PathRequest) -> int:
    if request.target:
        return searcher.view.row(request.target)
    if not (hits := searcher.search(Request(request.goal, 1, filters=request.filters, facets=())).hits):
        raise NotFoundError("No course matches that goal. Try other words or fewer filters.")
    return searcher.view.row(hits[0].id)
