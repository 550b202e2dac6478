"""The learners' pages. The server renders all of them; the script only swaps in parts of the same HTML."""

from dataclasses import replace

from flask import Blueprint, Response, redirect, render_template, request
from werkzeug.wrappers import Response as AnyResponse

from course_ranking.request import MAX_TEXT
from feedback_loop.events.recorder import Recorder
from http_serving.flask_apps import Fault
from moocsearch.web import controls, labels, links
from moocsearch.web.details import course_details
from moocsearch.web.parameters import browser_language, search_request
from moocsearch.web.searching import answer
from search_core.offering import providers
from search_core.settings import Server
from search_service.concepts import explore
from search_service.live import LiveSearcher
from search_service.paths import first_and_next

_SIMILAR = 6
_HEADINGS = {400: "That search did not work", 404: "That page is not here"}


def page_routes(live: LiveSearcher, settings: Server, recorder: Recorder) -> Blueprint:
    routes = Blueprint("pages", __name__)
    # Globals reach imported macros and the error page, which a context processor would not both do.
    shared = {
        "site_title": settings.title,
        "max_text": MAX_TEXT,
        "labels": labels,
        "links": links,
        "providers": providers,
        "takes_events": recorder.enabled,
    }
    routes.record_once(lambda state: state.app.jinja_env.globals.update(shared))

    @routes.after_request
    def vary(response: Response) -> Response:
        response.vary.add("Accept-Language")
        return response

    @routes.get("/")
    def search() -> str | AnyResponse:
        searcher = live.current()
        columns = searcher.bundle.columns
        asked = controls.page_request(search_request(request.args), searcher)
        asked = replace(asked, lang=asked.lang or browser_language(request.accept_languages))
        # Without a script, the form sends spell=false with a new text too, and so names the text that it was for.
        if not asked.spell and request.args.get("spell_for", asked.text).split() != asked.text.split():
            return redirect(links.spelling_url(asked, spell=True))
        reply = answer(searcher, asked, "typing" if "X-Typing" in request.headers else "page", settings, recorder)
        if asked.start and not reply.hits:  # a shared link can outlive the courses that filled its page
            return redirect(links.search_url(asked, start=controls.last_start(asked, reply.total)))
        return render_template(
            "search.html",
            asked=asked,
            reply=reply,
            declined=controls.declined_correction(asked, searcher),
            senses=controls.senses(reply.rewrite),
            preferences=controls.preference_chips(asked, reply.rewrite),
            related=controls.related_searches(asked, reply.rewrite) if reply.total else {},
            chips=controls.chips(asked),
            collapsed=controls.collapsed_facets(columns),
            unlisted=controls.unlisted_filters(asked, reply),
            sorts=controls.sorts(asked, searcher.view),
            pages=controls.pages(asked, reply.total),
            wider=[] if reply.total else controls.wider_searches(asked, searcher),
            topics={} if reply.total else controls.top_topics(searcher),
            has_paths=searcher.planner is not None,
        )

    @routes.get("/courses/")
    @routes.get("/courses/<id:course_id>")
    def course(course_id: str = "") -> str:
        searcher, course_id = live.current(), course_id or request.args.get("id", "")
        row = searcher.view.row(course_id)
        found, nearest = searcher.course(course_id), searcher.nearest(row)
        first, then = first_and_next(searcher, row, nearest)
        return render_template(
            "course.html",
            course=found,
            results=links.results_url(found),
            details=course_details(found),
            derived=controls.course_labels(found, searcher.view),
            runs=searcher.runs(course_id),
            similar=list(map(searcher.view.course, nearest[:_SIMILAR].tolist())),
            has_paths=searcher.planner is not None,
            first=first,
            then=then,
            further=() if searcher.concepts is None else explore(searcher, course_id).expanded,
        )

    return routes


def error_page(status: int, fault: Fault) -> Response:
    heading = _HEADINGS.get(status, "Something went wrong")
    return Response(render_template("error.html", heading=heading, message=fault.message), status)
