"""What to learn before and after a course, among the courses that a learner may see."""

from msgspec.structs import replace

from course_ranking.request import Request
from learning_paths.goals import CANDIDATES, best_plan, is_missed, read_goal
from learning_paths.planner import Path, Plan, Planner
from search_core.course import Course
from search_core.errors import BundleError, NotFoundError
from search_service.path_request import PathRequest
from search_service.searcher import Searcher

_AROUND = 3


def plan(searcher: Searcher, request: PathRequest) -> Path:
    """Filters hold for every step but a target that was named."""
    searcher.bundle.manifest.require("paths")
    if (planner := searcher.planner) is None:
        raise BundleError("This bundle was built without learning paths. Run `moocsearch index` again.")
    # A course that has since left the catalogue is no reason to refuse a learner's saved link.
    completed = [row for row in map(searcher.view.find, request.completed) if row is not None]
    allowed, embedder = searcher.view_for(request.filters).visible, searcher.pipeline.embedder
    if request.target:
        wanted, approximate = planner.plan(searcher.view.row(request.target), allowed), False
    else:
        wanted, approximate = _for_goal(searcher, planner, request.goal, ())
    if request.target or not request.filters:
        chosen = wanted
    elif allowed[wanted.target]:
        chosen = planner.plan(wanted.target, allowed)
    else:
        chosen, _ = _for_goal(searcher, planner, request.goal, request.filters)
    path = planner.path(chosen, request.known, completed, embedder.query if embedder else None)
    return replace(path, target_changed=chosen.target != wanted.target, approximate=approximate)


def first_and_next(searcher: Searcher, row: int) -> tuple[list[Course], list[Course]]:
    if searcher.planner is None:
        return [], []
    visible = searcher.view.visible
    first = searcher.planner.firsts(row, visible)
    then = [other for other in searcher.planner.nexts(row, visible) if other not in first][:_AROUND]
    return list(map(searcher.view.course, first[:_AROUND])), list(map(searcher.view.course, then))


def _for_goal(searcher: Searcher, planner: Planner, goal: str, filters: tuple[str, ...]) -> tuple[Plan, bool]:
    """Also gives whether no course really fits the goal."""
    ranked, syllabus = searcher.pipeline.rank(Request(goal, 0, filters=filters)), planner.syllabus
    rows, scores = ranked.results.rows[:CANDIDATES], ranked.results.scores[:CANDIDATES]
    if not len(rows):
        raise NotFoundError("No course matches that goal. Try other words or fewer filters.")
    embed = embedder.query if (embedder := searcher.pipeline.embedder) else None
    asked = read_goal(ranked.rewrite.corrected or goal, ranked.rewrite.language, syllabus, searcher.bundle, embed)
    rows = ranked.lessons.courses(rows) if ranked.lessons else rows
    best = best_plan(planner, searcher.bundle, asked, rows, scores, searcher.view_for(filters).visible)
    return best, ranked.approximate or is_missed(asked, syllabus, searcher.bundle, rows)
