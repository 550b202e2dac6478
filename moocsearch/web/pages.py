"""The learners' pages. The server renders all of them; the script only swaps in parts of the same HTML."""

from dataclasses import replace

from flask import Blueprint, Response, redirect, request
from werkzeug.wrappers import Response as AnyResponse

from course_ranking.request import MAX_TEXT
from feedback_loop.events.recorder import Recorder
from http_serving.flask_apps import Fault
from moocsearch.web import controls, links
from moocsearch.web.details import course_details
from moocsearch.web.language import N_
from moocsearch.web.parameters import browser_language, search_request
from moocsearch.web.rendering import edition
from moocsearch.web.searching import LearnerSearches
from search_core.events import Source
from search_core.offering import providers
from search_service.concepts import explore
from search_service.live import LiveSearcher
from search_service.paths import first_and_next

_SIMILAR = 6
_HEADINGS = {
    400: N_("That search did not work"),
    401: N_("You need a new link"),
    404: N_("That page is not here"),
}
#: A fault's own message is the API's, in English. A page in another language puts one of these before it.
_REASONS = {
    400: N_("Part of the request cannot be used. Change the search or its filters."),
    401: N_("Go back to the site, and open the search from there."),
    404: N_("It may have been removed, or the address may be wrong."),
    503: N_("The site cannot answer just now. Try again in a moment."),
}


def page_routes(live: LiveSearcher, searches: LearnerSearches, recorder: Recorder) -> Blueprint:
    routes = Blueprint("pages", __name__)
    # Globals reach imported macros and the error page, which a context processor would not both do.
    shared = {
        "max_text": MAX_TEXT,
        "links": links,
        "providers": providers,
        "takes_events": recorder.enabled,
    }
    routes.record_once(lambda state: state.app.jinja_env.globals.update(shared))

    @routes.get("/")
    def search() -> AnyResponse:
        searcher = live.current()
        columns = searcher.bundle.columns
        asked = controls.page_request(search_request(request.args), searcher)
        asked = replace(asked, lang=asked.lang or browser_language(request.accept_languages))
        # Without a script, the form sends spell=false with a new text too, and so names the text that it was for.
        if not asked.spell and request.args.get("spell_for", asked.text).split() != asked.text.split():
            return redirect(links.spelling_url(asked, spell=True))
        source: Source = "typing" if "X-Typing" in request.headers else "page"
        reply = searches.answer(searcher, asked, request, source, is_page=True)
        if asked.start and not reply.hits:  # a shared link can outlive the courses that filled its page
            return redirect(links.search_url(asked, start=controls.last_start(asked, reply.total)))
        page = edition()
        return page.render(
            "search.html",
            asked=asked,
            reply=reply,
            declined=controls.declined_correction(asked, searcher),
            senses=controls.senses(reply.rewrite),
            preferences=controls.preference_chips(asked, reply.rewrite, page.labels),
            related=controls.related_searches(asked, reply.rewrite, searcher.view.vocabulary) if reply.total else {},
            chips=controls.chips(asked, page.labels),
            collapsed=controls.collapsed_facets(columns),
            unlisted=controls.unlisted_filters(asked, reply),
            sorts=controls.sorts(asked, searcher.view, page.labels),
            pages=controls.pages(asked, reply.total),
            wider=[] if reply.total else controls.wider_searches(asked, searcher, page.labels),
            topics={} if reply.total else controls.top_topics(searcher),
            has_paths=searcher.planner is not None,
        )

    @routes.get("/suggested")
    def suggested() -> AnyResponse:
        searcher = live.current()
        found = searcher.course(request.args.get("id", ""))
        searches.note_suggestion(searcher, found.id, request)
        return redirect(links.course_url(found), 303)

    @routes.get("/courses/")
    @routes.get("/courses/<id:course_id>")
    def course(course_id: str = "") -> Response:
        searcher, course_id = live.current(), course_id or request.args.get("id", "")
        row = searcher.view.row(course_id)
        found, nearest = searcher.course(course_id), searcher.nearest(row)
        first, then = first_and_next(searcher, row)
        return edition().render(
            "course.html",
            course=found,
            results=links.results_url(found),
            details=course_details(found),
            derived=controls.course_labels(found, searcher.view),
            runs=searcher.runs(course_id),
            similar=list(map(searcher.view.course, nearest[:_SIMILAR].tolist())),
            has_paths=searcher.planner is not None,
            is_early=bool(searcher.bundle.manifest.pending),
            first=first,
            then=then,
            further=() if searcher.concepts is None else explore(searcher, course_id).expanded,
        )

    return routes


def error_page(status: int, fault: Fault) -> Response:
    heading = _HEADINGS.get(status, N_("Something went wrong"))
    reason = _REASONS.get(status, N_("The site could not do that. Try again later."))
    return edition().render("error.html", status, heading=heading, reason=reason, message=fault.message)
