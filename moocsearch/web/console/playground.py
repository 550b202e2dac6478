"""The playground: how a query is read and scored, where any course stands for it, and the operator's grades."""

from flask import redirect, request, url_for
from werkzeug.wrappers import Response

from course_ranking.part_meanings import MEANINGS
from course_ranking.request import MAX_TEXT, Request
from feedback_loop.grades import GRADE_NAMES, grade_table, grades_for, read_grades, set_grade
from feedback_loop.playground.comparison import Playground
from feedback_loop.playground.diagnosis import courses_named, diagnose
from moocsearch.web.console.context import Console, form_field
from moocsearch.web.parameters import whole_number
from search_core.errors import BadRequestError, NotFoundError

_PAGE = 20


def add_routes(console: Console) -> None:
    searches, home = Playground(), console.home

    @console.routes.get("/playground")
    def playground() -> str:
        text, name = (request.args.get(field, "").strip() for field in ("q", "course"))
        asked = Request(text, _PAGE, whole_number(request.args, "from", 0), facets=(), explain=True)
        searcher, grades = console.live.current(), read_grades(home)
        named = courses_named(name[:MAX_TEXT], searcher.bundle) if text and name else []
        return console.page(
            "playground",
            asked=asked,
            max_text=MAX_TEXT,
            comparison=searches.compare(searcher, asked) if text else None,
            name=name,
            named=named,
            diagnosis=diagnose(searcher.pipeline, asked.text, named[0]) if named else None,
            meanings=MEANINGS,
            grade_names=GRADE_NAMES,
            grades=grades_for(grades, text),
            graded=grade_table(grades),
        )

    @console.routes.post("/grades")
    def grade() -> Response:
        text, course = Request(form_field("q", "the query")).text, form_field("id", "the course's id")
        choices = {"": None} | {str(grade): grade for grade in range(len(GRADE_NAMES))}
        if (given := request.form.get("grade", "")) not in choices:
            raise BadRequestError(f"grade must be from 0 to {len(GRADE_NAMES) - 1}, or empty to take one back.")
        if given and console.live.current().bundle.course_with(course) is None:
            raise NotFoundError(f"There is no course {course[:200]!r}. Take its id from the playground.")
        set_grade(home, text, course, choices[given])
        shown = {field: request.form.get(field) or None for field in ("from", "course", "_anchor")}
        return redirect(url_for(".playground", q=text, **shown), 303)  # type: ignore[arg-type]
