"""What learners do in Chromium, on our pages and on another site's, as it ends up joined in the store."""

import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from flask import request
from playwright.sync_api import expect
from werkzeug.serving import make_server

from feedback_loop.analytics.attempts import attempts_of
from feedback_loop.events.recorder import Recorder
from feedback_loop.events.visits import join
from search_core.events import EventRecord, SearchRecord

ROWS = [
    {"id": f"course-v1:Kiln+P{n}+é", "title": f"Pottery {word}", "url": f"https://example.org/{n}"}
    for n, word in enumerate(
        ["bowls", "cups", "jugs", "vases", "plates", "tiles", "glazes", "kilns", "wheels", "slips", "lids", "beads"]
    )
]
OPT_OUTS = {"globalPrivacyControl": "true", "doNotTrack": "'1'"}
REST = 2500


@dataclass
class Server:
    url: str
    recorder: Recorder
    #: The method, type and body of each request to /api/events, and the statuses that the next ones are to get.
    received: list
    refusals: list

    def stored(self):
        self.recorder.flush()
        return list(self.recorder.log.read(SearchRecord)), list(self.recorder.log.read(EventRecord))

    def visits(self, page, *actions):
        """Waits for exactly these actions, each with the place of its course."""
        deadline = time.monotonic() + 10
        while True:
            visits, strays = join(*self.stored())
            found = sorted((action for visit in visits for action in visit.actions), key=str)
            if found == sorted(actions, key=str) or time.monotonic() > deadline:
                assert (found, strays) == (sorted(actions, key=str), 0)
                return visits
            page.wait_for_timeout(50)


@contextmanager
def running(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()


@pytest.fixture(scope="module")
def _server(app_of, index_rows):
    app, recorder = app_of(index_rows(ROWS))
    received, refusals = [], []

    @app.before_request
    def watch():
        if request.path != "/api/events":
            return None
        received.append((request.method, request.mimetype, request.get_data()))
        return ("", refusals.pop(0)) if refusals else None

    with running(app) as url:
        yield Server(url, recorder, received, refusals)


@pytest.fixture
def server(_server):
    _server.recorder.flush()
    _server.recorder.log.erase(None)
    _server.received.clear()
    _server.refusals.clear()
    return _server


@pytest.fixture
def learner(browser):
    """Opens a page whose time moves only when the test says so, and fails the test on an uncaught error."""
    faults = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.route("https://example.org/*", lambda route: route.fulfill(body="The course"))
        context.clock.install(time=0)
        context.clock.pause_at(60)

        def open_page(url, first=""):
            page = context.new_page()
            page.add_init_script(first)
            page.goto(url)
            return page

        yield open_page
    assert not faults


def result(page, at):
    return page.locator(".hits h3 a").nth(at)


def thumb(page, at, name):
    group = page.get_by_role("group", name="Rate these" if at is None else "Rate the result").nth(at or 0)
    return group.get_by_role("button", name=name, exact=True)


def type_text(page, text):
    page.get_by_label("Search courses").fill(text)
    page.clock.run_for(200)
    expect(page.get_by_role("status")).to_contain_text(f"“{text}”")


def test_a_click_on_a_later_page_and_its_enrolment_join_their_search(learner, server):
    page = learner(f"{server.url}/?q=pottery&from=10")
    result(page, 1).click()
    page.wait_for_url("**/courses/**")
    page.get_by_role("link", name="Go to the course").click()
    (visit,) = server.visits(page, ("click", 1), ("enroll", 1))
    events = server.stored()[1]
    assert len(events) == 2
    assert {(one.query_id, one.user_query, one.ordinal, one.client_id) for one in events} == {
        (visit.search.id, "pottery", 12, visit.client)
    }
    assert visit.client and not page.context.cookies()


def test_the_middle_button_and_the_keyboard_click_and_the_right_button_does_not(learner, server):
    page = learner(f"{server.url}/?q=pottery")
    result(page, 0).click(button="right")
    result(page, 1).click(button="middle")
    result(page, 2).press("Enter")
    server.visits(page, ("click", 1), ("click", 2))


def test_a_course_that_was_not_reached_from_a_search_is_no_enrolment(learner, server):
    page = learner(f"{server.url}/?q=pottery")
    other = result(page, 1).get_attribute("href")
    result(page, 0).click()
    page.wait_for_url("**/courses/**")
    page.goto(server.url + other)
    page.get_by_role("link", name="Go to the course").click()
    page.wait_for_url("https://example.org/*")
    server.visits(page, ("click", 0))


def test_typing_counts_only_where_the_learner_rests_and_enter_does_not_count_it_again(learner, server):
    page = learner(f"{server.url}/")
    for text in ("pot", "pottery"):
        type_text(page, text)
    page.clock.run_for(REST)
    with page.expect_event("framenavigated"):
        page.keyboard.press("Enter")
    result(page, 0).click()
    visits = server.visits(page, ("impression", None), ("click", 0))
    assert [(one.search.user_query, bool(one.client)) for one in visits] == [("", False), ("pottery", True)]


def test_thumbs_take_one_choice_each_and_show_it(learner, server):
    page = learner(f"{server.url}/")
    expect(page.get_by_role("button", name="Relevant")).to_have_count(0)
    type_text(page, "pottery")
    page.keyboard.press("Escape")
    thumb(page, 2, "Not relevant").click()
    thumb(page, 2, "Relevant").click(force=True)
    thumb(page, 3, "Relevant").press("Space")
    expect(thumb(page, 3, "Relevant")).to_be_focused()
    thumb(page, None, "Relevant").click()
    expect(thumb(page, 2, "Not relevant")).to_have_attribute("aria-pressed", "true")
    expect(thumb(page, 2, "Relevant")).to_have_attribute("aria-pressed", "false")
    expect(page.get_by_text("Thanks")).to_have_count(3)
    server.visits(page, ("not_relevant", 2), ("relevant", 3), ("relevant", None))


def test_thumbs_survive_a_reload_and_belong_to_their_text(learner, server):
    page = learner(f"{server.url}/?q=pottery")
    thumb(page, 1, "Not relevant").click()
    thumb(page, None, "Relevant").click()
    page.reload()
    expect(thumb(page, 1, "Not relevant")).to_have_attribute("aria-pressed", "true")
    expect(thumb(page, None, "Relevant")).to_have_attribute("aria-pressed", "true")
    thumb(page, 1, "Relevant").click(force=True)
    server.visits(page, ("not_relevant", 1), ("relevant", None))
    type_text(page, "pottery kilns")
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)


def test_without_a_script_there_are_no_thumbs(visit, server):
    page = visit(server.url, "/?q=pottery", java_script_enabled=False)
    expect(page.get_by_role("button", name="Relevant")).to_have_count(0)
    expect(page.get_by_text("Are these results relevant?")).to_be_hidden()


@pytest.mark.parametrize("signal", OPT_OUTS)
def test_a_learner_who_opts_out_sends_only_thumbs_and_gets_no_id(learner, server, signal):
    page = learner(
        f"{server.url}/?q=pottery", f"Object.defineProperty(navigator, '{signal}', {{value: {OPT_OUTS[signal]}}})"
    )
    page.clock.run_for(REST)
    result(page, 0).click(button="middle")
    thumb(page, 1, "Relevant").click()
    (visit,) = server.visits(page, ("relevant", 1))
    assert (visit.client, page.evaluate("localStorage.length"), len(server.received)) == (None, 0, 1)


def test_with_events_off_the_pages_have_no_controls_and_no_sender(app_of, copy_of_sample):
    client = app_of(copy_of_sample("[events]\nenabled = false"))[0].test_client()
    for path in ("/?q=python", "/courses/cs-101"):
        html = client.get(path).text
        assert "Python" in html and "events.js" not in html and "thumbs" not in html


def test_the_same_body_is_sent_until_the_server_takes_it(learner, server):
    page = learner(f"{server.url}/?q=pottery")
    server.refusals += [503, 429]
    page.route("**/api/events", lambda route: route.abort(), times=1)
    thumb(page, 0, "Relevant").click()
    for _ in range(100):
        if page.evaluate("localStorage['moocsearch.queue']") == "[]":
            break
        page.clock.run_for(2000)
        page.wait_for_timeout(20)
    server.visits(page, ("relevant", 0))
    assert len(server.received) == 3 and len(set(server.received)) == 1


def test_the_queue_is_bounded_and_outlives_the_page(learner, server):
    page = learner(f"{server.url}/?q=pottery")
    page.context.set_offline(True)
    for _ in range(45):
        result(page, 0).dispatch_event("auxclick", {"button": 1})
        page.clock.run_for(1)
    assert page.evaluate("JSON.parse(localStorage['moocsearch.queue']).length") == 40
    page.close()
    page.context.set_offline(False)
    server.visits(learner(f"{server.url}/"), ("click", 0))


@pytest.fixture
def other_site(stand_in, server):
    """A site on another origin, whose own script shows the ids that its back end found. It never sees a query id."""
    site = {}

    def answer(sent):
        html = f"""<!doctype html><meta charset="utf-8">
            <script src="{server.url}/static/events.js" {site["options"]}></script>
            <input id="discovery-input"><ul class="courses-listing"></ul><a class="register" href="#">Enrol</a>
            <script>
              document.addEventListener("click", (event) => event.stopPropagation(), true);
              show = (ids) => document.querySelector("ul").innerHTML = ids.map((id) => `<li class="course"
                data-key="${{id}}"><a href="/courses/${{id}}/about">Picture</a>
                <a href="/courses/${{id}}/about"><b>Title</b></a>`).join("");
            </script>"""
        return 200, html.encode(), ("Content-Type", "text/html")

    with stand_in(answer) as url:

        def with_options(options):
            site["options"] = options
            return url

        yield with_options


def site_search(page, server, text, start=0):
    found = page.request.get(f"{server.url}/api/search", params={"q": text, "size": 5, "from": start}).json()
    page.evaluate("ids => show(ids)", ids := [hit["id"] for hit in found["hits"]])
    return ids


def test_the_open_edx_snippet_joins_by_text_from_another_origin(learner, server, other_site):
    options = """data-results=".courses-listing .course > a" data-query="#discovery-input"
        data-id-pattern="/courses/([^/]+)/about" data-enroll="a.register" """
    page = learner(other_site(options))
    page.locator("input").fill("Pottery")
    ids = site_search(page, server, "Pottery")
    page.clock.run_for(REST)
    page.locator("input").fill("something not yet searched for")
    page.get_by_text("Title").nth(2).click()
    page.wait_for_url("**/about")
    page.get_by_text("Enrol").click()
    (visit,) = server.visits(page, ("impression", None), ("click", 2), ("enroll", 2))
    events = server.stored()[1]
    assert {(one.query_id, one.course, one.ordinal) for one in events} == {(None, None, None), (None, ids[2], 3)}
    assert visit.client
    assert {(method, kind) for method, kind, _ in server.received} == {("POST", "text/plain")}


@pytest.mark.parametrize(
    ("paging", "parameters"), [('data-page="p" data-page-size="5"', "p=2"), ('data-offset="skip"', "skip=5")]
)
def test_a_site_with_no_ids_joins_by_position(learner, server, other_site, paging, parameters):
    url = other_site(f'data-results=".course a" data-query="text" data-enroll=".register" {paging}')
    page = learner(f"{url}/?text=pottery&{parameters}")
    site_search(page, server, "pottery", start=5)
    page.get_by_text("Picture").nth(1).click()
    page.wait_for_url("**/about")
    page.get_by_text("Enrol").click()
    server.visits(page, ("click", 1), ("enroll", 1))


def test_a_sites_own_thumbs_work_even_where_storage_is_blocked(learner, server, other_site):
    url = other_site('data-results=".course a" data-query="text" data-id-attribute="data-key"')
    page = learner(f"{url}/?text=pottery", "Object.defineProperty(window, 'localStorage', {get() { throw 1 }})")
    ids = site_search(page, server, "pottery")
    calls = [["not_relevant", ids[4]], ["relevant", ids[4]], ["relevant"], ["relevant", "absent"], ["liked", ids[0]]]
    taken = page.evaluate("calls => calls.map((values) => moocsearch.rate(...values))", calls)
    assert taken == [True, False, True, False, False]
    server.visits(page, ("not_relevant", 4), ("relevant", None))


def test_wrong_options_do_not_disturb_the_site(learner, server, other_site):
    page = learner(other_site('data-results="a[" data-query="##" data-id-pattern="(" data-enroll=")"'))
    page.locator("input").fill("pottery")
    site_search(page, server, "pottery")
    page.clock.run_for(REST)
    page.evaluate("moocsearch.rate('relevant', {})")
    page.get_by_text("Title").first.click()
    page.wait_for_url("**/about")
    assert server.received == []


def test_a_search_with_a_pause_a_sort_and_a_click_counts_once_and_so_does_a_chosen_suggestion(learner, server):
    page = learner(server.url)
    page.clock.run_for(REST)
    for text in ("pott", "pottery"):
        type_text(page, text)
        page.clock.run_for(REST)
    page.get_by_label("Search courses").press("Escape")
    with page.expect_response("**sort=title**"):
        page.get_by_label("Sort").select_option("title")
    expect(result(page, 0)).to_contain_text("beads")
    result(page, 0).click()
    page.wait_for_url("**/courses/**")
    page.get_by_label("Search courses").fill("pottery ki")
    page.clock.run_for(200)
    page.get_by_role("option", name="Pottery kilns").last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Pottery kilns")
    visits = server.visits(page, ("impression", None), ("impression", None), ("impression", None), ("click", 0))
    assert [(one.search.user_query, one.is_clicked) for one in attempts_of(visits)] == [
        ("pottery", True),
        ("pottery ki", True),
    ]
