"""The learners' pages, on a real server in Chromium."""

import re
import shutil
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from moocsearch.web.app import create_app
from moocsearch.web.labels import price, value_name
from query_rewriter.live import LiveSearcher
from search_core.course import Course
from search_core.home import Home
from search_core.settings import Server, Settings

QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
]
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>'
ODD_IDS = ["a/../b", "..", "/lead//twice/", "course-v1:X+Y 1/2?x=1#top", "100%25 é"]
ODD_ROWS = [
    *({"id": odd, "title": f"Pottery {n}"} for n, odd in enumerate(ODD_IDS)),
    *({"id": f"run-{n}", "title": "Beekeeping", "group": "bees"} for n in range(3)),
    {"id": "linked", "title": "Knots", "url": "https://example.org/knots", "room": "Backstage 9"},
    {"id": "long", "title": "Long" * 40, "org": "Wide" * 24, "skills": ["Broad" * 19]},
    {"id": "rtl", "title": "مقدمة في البرمجة"},
]


@pytest.fixture(scope="module")
def browser(unavailable):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def site(serving, sample_home):
    with serving(sample_home) as url:
        yield url


@pytest.fixture(scope="module")
def odd_home(index_rows):
    # The source readers strip tags, so these arrive as entities, as they do in a course about HTML.
    text = MARKUP.replace("<", "&lt;").replace(">", "&gt;")
    hostile = {"id": "markup", "url": "javascript:alert(3)"}
    hostile |= dict.fromkeys(("title", "description", "org", "skills", "level"), f"Markup {text}")
    return index_rows([*ODD_ROWS, hostile])


@pytest.fixture(scope="module")
def odd_site(serving, odd_home):
    with serving(odd_home) as url:
        yield url


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test on a dialog, a console error or a request to another origin."""
    contexts, faults = [], []

    def open_page(origin, path="/", *, failing=False, **options):
        contexts.append(browser.new_context(base_url=origin, **options))
        page = contexts[-1].new_page()

        def logged(message):
            if message.type == "error" and not (failing and "Failed to load resource" in message.text):
                faults.append(message.text)

        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(f"{origin}/") or faults.append(sent.url))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def parameters(page):
    return parse_qs(urlsplit(page.evaluate("location.href")).query)


def titles(page):
    return page.locator(".hits h3")


def facet(page, value):
    return page.locator(f'input[type=checkbox][value="{value}"]')


def count_beside(control):
    return int(re.search(r"\d+", control.locator("..").locator(".count").inner_text())[0])


def expect_total(page, total):
    expect(page.get_by_role("status")).to_contain_text(re.compile(rf"^\s*{total} course"))


def expect_query(page, text):
    expect(page.get_by_role("status")).to_contain_text(f"“{text}”")


def test_typing_updates_results_and_url_without_adding_history(visit, site):
    page = visit(site)
    expect(titles(page)).to_have_count(10)
    entries = page.evaluate("history.length")
    page.get_by_role("searchbox").press_sequentially("machine learning")
    expect_query(page, "machine learning")
    expect(titles(page).first).to_have_text("Machine Learning")
    expect(titles(page).first.locator("mark").first).to_contain_text("Machine")
    expect(page.get_by_role("searchbox")).to_be_focused()
    assert parameters(page) == {"q": ["machine learning"]}
    assert page.evaluate("history.length") == entries


def test_a_slow_reply_is_dropped_for_a_newer_one(visit, site):
    page = visit(site)
    page.route("**/?q=chemistry", lambda route: None)
    with page.expect_request("**/?q=chemistry"):
        page.get_by_role("searchbox").fill("chemistry")
    with page.expect_event("requestfailed"):
        page.get_by_role("searchbox").fill("python")
    expect_query(page, "python")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_half_composed_text_is_not_searched(visit, site):
    page = visit(site)
    page.clock.install()
    page.evaluate("() => { const real = fetch; window.sent = []; fetch = (u, o) => sent.push(u) && real(u, o) }")
    page.get_by_role("searchbox").focus()
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "shu", "selectionStart": 3, "selectionEnd": 3})
    page.clock.run_for(1000)
    assert page.evaluate("sent") == []
    keyboard.send("Input.insertText", {"text": "数学"})
    expect_query(page, "数学")


def test_facets_give_their_counts_and_combine_within_a_field(visit, site):
    page = visit(site, "/?q=python")
    total = 0
    for level in (facet(page, "level:Beginner"), facet(page, "level:Advanced")):
        total += count_beside(level)
        level.check()
        expect_total(page, total)
        expect(level).to_be_focused()
    page.get_by_role("link", name="Clear all").click()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(0)
    assert parameters(page) == {"q": ["python"]}


def test_a_long_facet_folds_and_stays_open(visit, site):
    page = visit(site)
    subjects = page.get_by_role("group", name="Subject")
    expect(subjects.get_by_role("checkbox")).to_have_count(6)
    subjects.locator("summary").click()
    last = subjects.get_by_role("checkbox").last
    total = count_beside(last)
    last.check()
    expect_total(page, total)
    expect(last).to_be_checked()


def test_a_shared_url_restores_the_search(visit, site):
    page = visit(site, "/?q=data")
    page.get_by_role("checkbox", name="4.5 and up").check()
    expect(page.get_by_role("link", name="Remove filter Rating: 4.5 and up")).to_be_visible()
    with page.expect_event("framenavigated"):
        page.get_by_label("Sort by").select_option(label="Highest price")
    page.get_by_role("link", name="Next page").click()
    expect(page.get_by_role("status")).to_contain_text("page 2")

    shared = visit(site, page.url)
    expect(titles(shared)).to_have_text(titles(page).all_inner_texts())
    expect(shared.get_by_role("searchbox")).to_have_value("data")
    expect(shared.get_by_label("Sort by")).to_have_value("price:desc")
    expect(facet(shared, "rating:4.5..")).to_be_checked()


def test_filters_without_a_checkbox_survive_typing_and_can_be_removed(visit, site):
    page = visit(site, "/?filter=price:10..50&filter=Level:beginner&sort=-price")
    page.get_by_role("searchbox").fill("python")
    expect_query(page, "python")
    assert parameters(page)["filter"] == ["price:10..50", "level:Beginner"]
    page.get_by_role("link", name="Remove filter Price: 10 to 50").click()
    expect(page.get_by_role("link", name="Remove filter")).to_have_count(1)
    assert parameters(page) == {"q": ["python"], "filter": ["level:Beginner"], "sort": ["price:desc"]}


def test_back_retraces_deliberate_steps(visit, site):
    page = visit(site, "/?q=music")
    box, level = page.get_by_role("searchbox"), facet(page, "level:Beginner")
    box.fill("python")
    expect_query(page, "python")
    with page.expect_event("framenavigated"):
        box.press("Enter")
    level.check()
    expect(page.get_by_role("link", name="Clear all")).to_be_visible()
    titles(page).first.click()
    page.wait_for_url("**/courses/*")

    page.go_back()
    expect(level).to_be_checked()
    page.go_back()
    expect(level).not_to_be_checked()
    expect(box).to_have_value("python")
    page.go_back()
    expect_query(page, "music")
    expect(box).to_have_value("music")


def test_a_page_beyond_the_end_leads_to_the_last(visit, site):
    page = visit(site, "/?from=99999")
    expect(titles(page).first).to_be_visible()
    expect(page.get_by_role("link", name="Next page")).to_have_count(0)


def test_the_course_page_leads_to_similar_courses_and_searches(visit, site):
    page = visit(site, "/courses/ds-240")
    expect(page.get_by_role("heading", level=1)).to_have_text("Machine Learning")
    expect(page.get_by_role("article")).to_contain_text("two-page memo")
    expect(page.get_by_role("region", name="At a glance")).to_contain_text("$79")
    page.get_by_role("region", name="Similar courses").get_by_role("link", name="Deep Learning").click()
    page.get_by_role("link", name="PyTorch").click()
    expect(page.get_by_role("link", name="Remove filter Skill: PyTorch")).to_be_visible()
    expect(titles(page)).to_contain_text(["Deep Learning"])


@pytest.mark.parametrize(
    ("path", "offer"),
    [("/?q=python&filter=price:9000..&filter=level:Beginner", "Any price"), ("/?q=%3F", "Mathematics")],
)
def test_the_empty_state_offers_searches_with_true_counts(visit, site, path, offer):
    page = visit(site, path)
    expect(page.get_by_role("status")).to_contain_text("No courses")
    link = page.get_by_role("link", name=offer)
    total = count_beside(link)
    link.click()
    expect_total(page, total)


def test_keyboard(visit, site):
    page = visit(site, "/?q=python")
    box, links = page.get_by_role("searchbox"), titles(page).get_by_role("link")
    for key, focused in [
        ("Tab", page.get_by_role("link", name="Skip to results")),
        ("Enter", page.get_by_role("region", name="Results")),
        ("/", box),
        ("ArrowDown", links.first),
        ("ArrowUp", box),
        ("ArrowDown", links.first),
        ("ArrowDown", links.nth(1)),
    ]:
        page.keyboard.press(key)
        expect(focused).to_be_focused()
    expect(box).to_have_value("python")
    title = links.nth(1).inner_text()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def test_a_phone_has_filters_in_a_disclosure_and_never_scrolls_sideways(visit, site, odd_site):
    page = visit(site, **PHONE)
    level = facet(page, "level:Beginner")
    expect(level).to_be_hidden()
    page.locator("#filters > summary").tap()
    assert level.locator("..").bounding_box()["height"] >= 44
    total = count_beside(level)
    level.tap()
    expect_total(page, total)
    expect(level).to_be_visible()

    for phone, paths in (
        (page, ["/?from=50", "/courses/ds-240", f"/?q={'z' * 200}"]),
        (visit(odd_site, **PHONE), [f"/?filter=org:{'Wide' * 24}", "/courses/long"]),
    ):
        for path in paths:
            phone.goto(path)
            assert phone.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_everything_works_without_javascript(visit, site):
    page = visit(site, java_script_enabled=False)
    page.get_by_role("searchbox").fill("python")
    page.get_by_role("searchbox").press("Enter")
    expect_query(page, "python")
    total = count_beside(facet(page, "price:Free"))
    facet(page, "price:Free").check()
    page.get_by_role("button", name="Apply filters").click()
    expect_total(page, total)
    titles(page).first.click()
    expect(page.get_by_role("heading", name="Similar courses")).to_be_visible()


def test_an_unreachable_server_is_reported_and_can_be_tried_again(visit, site):
    page = visit(site, failing=True)
    page.context.set_offline(True)
    page.get_by_role("searchbox").fill("python")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    page.get_by_role("button", name="Try again").click()
    expect_query(page, "python")
    expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize(
    ("path", "status", "reason"),
    [("/?from=x", 400, "whole number"), ("/?sort=<b>", 400, "'<b>'"), ("/courses/none", 404, "no course")],
)
def test_a_bad_address_gets_a_page_with_a_way_on(visit, site, path, status, reason):
    page = visit(site, failing=True)
    assert page.goto(path).status == status
    expect(page.get_by_role("main")).to_contain_text(reason)
    expect(page.get_by_role("link", name="Browse all courses")).to_be_visible()


def test_markup_in_courses_and_queries_stays_text(visit, odd_site):
    page = visit(odd_site)
    injected = page.locator("body img, body script, a[href^=javascript]")
    page.get_by_role("searchbox").fill(f"Markup {MARKUP}")
    expect_query(page, f"Markup {MARKUP}")
    expect(injected).to_have_count(0)
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value(f"Markup {MARKUP}")
    expect(titles(page).first).to_have_text(f"Markup {MARKUP}")
    expect(injected).to_have_count(0)
    titles(page).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Markup {MARKUP}")
    expect(injected).to_have_count(0)


def test_every_id_links_to_its_course(visit, odd_site):
    page = visit(odd_site)
    for n in range(len(ODD_IDS)):
        page.goto("/?q=pottery")
        page.get_by_role("link", name=f"Pottery {n}").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Pottery {n}")


def test_a_sparse_catalogue_shows_only_what_it_has(visit, odd_site):
    page = visit(odd_site, "/?q=beekeeping")
    expect(page.get_by_role("option")).to_have_text(["Best match", "Title, A to Z"])
    expect(page.locator(".card").first).to_contain_text("3 runs")
    titles(page).first.click()
    expect(page.get_by_role("region", name="Other runs").get_by_role("link")).to_have_count(2)
    page.goto("/courses/linked")
    source = page.get_by_role("link", name="Go to the course")
    expect(source).to_have_attribute("href", "https://example.org/knots")
    assert "Backstage" not in page.content()
    page.goto("/courses/rtl")
    expect(page.get_by_role("heading", level=1)).to_have_css("direction", "rtl")


def test_links_keep_a_path_prefix_and_the_heading_is_the_title(sample_home):
    app = create_app(LiveSearcher(Home(sample_home), Settings()), Server(title="Quillhaven & Co"))
    for path in ("/?filter=price:Paid", "/?filter=price:9000..", "/courses/ds-240", "/missing"):
        html = app.test_client().get(path, "http://localhost/learn", headers={"Accept": "text/html"}).text
        urls = re.findall(r'(?:href|src|action)="([^"#][^"]*)"', html)
        assert urls and all(url.startswith("/learn/") for url in urls)
        assert ">Quillhaven &amp; Co</a>" in html


def test_values_and_prices_read_as_words():
    ranges = ["4.5..", "100000..", "..20", "10..50", "Free"]
    words = ["4.5 and up", "100,000 and up", "Up to 20", "10 to 50", "Free"]
    assert [value_name("price", value) for value in ranges] == words
    assert value_name("org", "1..2") == "1..2"
    prices = [(None, ""), (0, "USD"), (49, "USD"), (1200.5, "CHF"), (5, "¥"), (5, "")]
    shown = [price(Course("id", "title", price=amount, currency=unit)) for amount, unit in prices]
    assert shown == ["", "Free", "$49", "1,200.50\xa0CHF", "¥5", "5"]
