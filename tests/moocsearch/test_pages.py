"""The learners' pages, on a real server in Chromium."""

import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from course_ranking.request import Request
from moocsearch.web import controls
from search_core.bundle import Bundle
from search_core.course import Course
from search_core.home import Home
from search_core.rewrite import Expansion, LinkedEntity, Preference
from search_core.sample import SAMPLE_FILE
from search_service.reply import RewriteSummary

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>'
ODD_IDS = ["a/../b", "..", "/lead//twice/", "course-v1:X+Y 1/2?x=1#top", "100%25 é"]
ODD_ROWS = [
    *({"id": odd, "title": f"Pottery {n}"} for n, odd in enumerate(ODD_IDS)),
    *({"id": f"run-{n}", "title": "Beekeeping", "group": "bees"} for n in range(3)),
    {"id": "linked", "title": "Knots", "url": "https://example.org/knots", "staff_note": "Backstage 9"},
    {"id": "sails", "title": "Sails", "platform": "open_water", "campus": "North Quay", "start_date": "2031-04-07"}
    | {"certificate": True, "room": "N/A", "image_url": "https://example.org/sails.png"},
    {"id": "rigging", "title": "Sails", "org": "Harbour School", "code": "SEA 210", "instructor": "Quay Instructor"},
    {"id": "long", "title": "Long" * 40, "org": "Wide" * 24, "skills": ["Broad" * 19]},
    {"id": "rtl", "title": "مقدمة في البرمجة"},
]


@pytest.fixture(scope="module")
def site(serving, copy_of_sample):
    with serving(copy_of_sample()) as url:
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


def parameters(page):
    return parse_qs(urlsplit(page.evaluate("location.href")).query)


def search_box(page):
    return page.get_by_label("Search courses")


def suggestions(page):
    return page.get_by_role("listbox", name="Suggestions").get_by_role("option")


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


def test_typing_updates_results_and_url_in_one_history_entry(visit, site):
    page = visit(site)
    expect(titles(page)).to_have_count(10)
    entries = page.evaluate("history.length")
    search_box(page).press_sequentially("machine learning")
    expect_query(page, "machine learning")
    expect(titles(page).first).to_have_text("Machine Learning")
    expect(titles(page).first.locator("mark").first).to_contain_text("Machine")
    expect(search_box(page)).to_be_focused()
    assert parameters(page) == {"q": ["machine learning"]}
    assert page.evaluate("history.length") == entries + 1


def test_a_slow_reply_is_dropped_for_a_newer_one(visit, site):
    page = visit(site)
    page.route("**/?q=chemistry", lambda route: None)
    with page.expect_request("**/?q=chemistry"):
        search_box(page).fill("chemistry")
    with page.expect_event("requestfailed"):
        search_box(page).fill("python")
    expect_query(page, "python")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_half_composed_text_is_not_searched(visit, site):
    page = visit(site)
    page.clock.install()
    page.evaluate("() => { const real = fetch; window.sent = []; fetch = (u, o) => sent.push(u) && real(u, o) }")
    search_box(page).focus()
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
    expect(search_box(shared)).to_have_value("data")
    expect(shared.get_by_label("Sort by")).to_have_value("price:desc")
    expect(facet(shared, "rating:4.5..")).to_be_checked()


def test_filters_without_a_checkbox_survive_typing_and_can_be_removed(visit, site):
    page = visit(site, "/?filter=price:10..50&filter=Level:beginner&sort=-price")
    search_box(page).fill("python")
    expect_query(page, "python")
    assert parameters(page)["filter"] == ["price:10..50", "level:Beginner"]
    page.get_by_role("link", name="Remove filter Price: 10 to 50").click()
    expect(page.get_by_role("link", name="Remove filter")).to_have_count(1)
    assert parameters(page) == {"q": ["python"], "filter": ["level:Beginner"], "sort": ["price:desc"]}


def test_back_retraces_deliberate_steps(visit, site):
    page = visit(site, "/?q=music")
    box, level = search_box(page), facet(page, "level:Beginner")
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


def test_typing_over_a_search_keeps_it_in_history(visit, site):
    page = visit(site, "/?q=music")
    stop_the_clock(page)
    for text, rest in [("pyth", 1500), ("python", 1500), ("data", 0), ("chem", 0), ("chemistry", 0)]:
        search_box(page).fill(text)
        page.clock.run_for(200)
        expect_query(page, text)
        page.clock.run_for(rest)
    for text in ("python", "music"):
        page.go_back()
        expect_query(page, text)
        expect(search_box(page)).to_have_value(text)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_a_course_leads_back_to_the_same_place_in_the_same_results(visit, site, device):
    page = visit(site, "/?q=data&filter=price:Paid&sort=title&from=10", **device)
    address, link = page.url, titles(page).nth(6).get_by_role("link")
    link.scroll_into_view_if_needed()
    page.evaluate("scrollBy(0, 23)")
    scrolled = page.evaluate("scrollY")
    link.click()
    similar = page.get_by_role("region", name="Similar courses").get_by_role("link").first
    title = similar.inner_text()
    similar.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    page.reload()
    page.get_by_role("link", name="Back to results").click()
    expect(link).to_be_focused()
    assert page.url == address
    assert page.evaluate("scrollY") == pytest.approx(scrolled, abs=1) and scrolled > 200

    page.goto("/courses/ds-240")
    expect(page.get_by_role("link", name="All courses")).to_be_visible()
    expect(page.get_by_role("link", name="Back to results")).to_have_count(0)


def test_the_way_back_needs_no_script_and_ignores_other_sites(visit, site):
    page = visit(site, "/?q=data&from=10", java_script_enabled=False)
    last = titles(page).last
    last.click()
    page.get_by_role("link", name="Back to results").click()
    expect(page.get_by_role("status")).to_contain_text("page 2")
    expect(last).to_be_in_viewport()
    html = page.request.get("/courses/ds-240", headers={"Referer": "https://example.org/?q=elsewhere"}).text()
    assert "Machine Learning" in html and "elsewhere" not in html


def test_a_card_names_its_provider_or_platform_and_a_course_its_public_columns(visit, odd_site):
    page = visit(odd_site, "/?q=sails")
    expect(page.locator("[data-course=sails] .byline")).to_have_text("Open Water")
    expect(page.locator("[data-course=rigging] .byline")).to_contain_text("Harbour School")
    page.goto("/courses/sails")
    expect(page.get_by_text("Offered on Open Water")).to_be_visible()
    details = page.get_by_role("region", name="Details")
    shown = zip(details.locator("dt").all_inner_texts(), details.locator("dd").all_inner_texts(), strict=True)
    assert dict(shown) == {"Campus": "North Quay", "Start date": "7 April 2031", "Certificate": "Yes"}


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
    page.get_by_role("list", name="Skills").get_by_role("link", name="PyTorch").click()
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
    box, links = search_box(page), titles(page).get_by_role("link")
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
    show = page.get_by_role("button", name=f"Show {total} courses")
    expect(show).to_be_in_viewport()
    show.tap()
    expect(level).to_be_hidden()
    expect(titles(page).first).to_be_in_viewport()
    expect(visit(site).locator("#show-results")).to_be_hidden()

    for phone, paths in (
        (page, ["/?from=50", "/courses/ds-240", f"/?q={'z' * 200}", f"/?q=free+pyhton+not+for+{'z' * 200}"]),
        (visit(odd_site, **PHONE), [f"/?filter=org:{'Wide' * 24}", "/courses/long"]),
    ):
        for path in paths:
            phone.goto(path)
            assert phone.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_everything_works_without_javascript(visit, site):
    page = visit(site, java_script_enabled=False)
    search_box(page).fill("python")
    search_box(page).press("Enter")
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
    search_box(page).fill("python")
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
    search_box(page).fill(f"Markup {MARKUP}")
    expect_query(page, f"Markup {MARKUP}")
    expect(injected).to_have_count(0)
    page.reload()
    expect(search_box(page)).to_have_value(f"Markup {MARKUP}")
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
    expect(page.get_by_role("option")).to_have_text(["Best match", "Title, A to Z", "Earliest start"])
    expect(page.locator(".card").first).to_contain_text("3 runs")
    titles(page).first.click()
    expect(page.get_by_role("region", name="Other runs").get_by_role("link")).to_have_count(2)
    page.goto("/courses/linked")
    source = page.get_by_role("link", name="Go to the course")
    expect(source).to_have_attribute("href", "https://example.org/knots")
    assert "Backstage" not in page.content()
    page.goto("/courses/rtl")
    expect(page.get_by_role("heading", level=1)).to_have_css("direction", "rtl")


def test_links_keep_a_path_prefix_and_the_heading_is_the_title(app_of, copy_of_sample):
    app, _ = app_of(copy_of_sample('[server]\ntitle = "Quillhaven & Co"'))
    searches = ("/?filter=price:Paid", "/?filter=price:9000..", "/?q=free+histroy")
    for path in (*searches, "/courses/ds-240", "/missing"):
        html = app.test_client().get(path, "http://localhost/learn", headers={"Accept": "text/html"}).text
        urls = re.findall(r'(?:href|src|action|data-source|data-chosen|data-courses)="([^"#][^"]*)"', html)
        assert urls and all(url.startswith("/learn/") for url in urls)
        assert ">Quillhaven &amp; Co</a>" in html


def test_values_and_prices_read_as_words(english):
    ranges = ["4.5..", "100000..", "..20", "10..50", "Free"]
    words = ["4.5 and up", "100,000 and up", "Up to 20", "10 to 50", "Free"]
    assert [english.value_name("price", value) for value in ranges] == words
    assert english.value_name("org", "1..2") == "1..2"
    prices = [(None, ""), (0, "USD"), (49, "USD"), (1200.5, "CHF"), (5, "¥"), (5, "")]
    shown = [english.price(Course("id", "title", price=amount, currency=unit)) for amount, unit in prices]
    assert shown == ["", "Free", "$49", "1,200.50\xa0CHF", "¥5", "5"]


SCRIPTED = pytest.mark.parametrize("scripted", [True, False], ids=["script", "no script"])


@SCRIPTED
def test_a_correction_is_announced_and_can_be_declined_and_taken_again(visit, site, scripted):
    page = visit(site, "/?q=pyhton", java_script_enabled=scripted)
    expect(page.get_by_text("Showing results for python")).to_be_visible()
    expect_query(page, "python")
    page.get_by_role("link", name="Search instead for pyhton").click()
    expect_query(page, "pyhton")
    expect(page.get_by_text("Showing results for")).to_have_count(0)
    assert parameters(page) == {"q": ["pyhton"], "spell": ["false"]}
    page.get_by_role("link", name="Did you mean python?").click()
    expect_query(page, "python")
    assert parameters(page) == {"q": ["pyhton"]}


@SCRIPTED
def test_a_declined_correction_lasts_until_the_text_changes(visit, site, scripted):
    page = visit(site, "/?q=data+sceince&spell=false", java_script_enabled=scripted)

    def expect_declined(part):
        expect(page).to_have_url(re.compile(part))
        expect_query(page, "data sceince")
        assert parameters(page)["spell"] == ["false"]

    page.get_by_role("link", name="Next page").click()
    expect_declined("from=10")
    page.get_by_label("Sort by").select_option(label="Highest rated")
    if not scripted:
        page.get_by_role("button", name="Sort").click()
    expect_declined("sort=rating")
    facet(page, "level:Beginner").check()
    if not scripted:
        page.get_by_role("button", name="Apply filters").click()
    expect_declined("filter=level")

    search_box(page).fill("pyhton")
    search_box(page).press("Enter")
    expect(page.get_by_text("Showing results for python")).to_be_visible()
    assert parameters(page) == {"q": ["pyhton"], "filter": ["level:Beginner"], "sort": ["rating"]}


def stop_the_clock(page):
    page.clock.install(time=0)
    page.clock.pause_at(60)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_a_correction_waits_for_the_keys_to_rest_and_moves_nothing(visit, site, device):
    page = visit(site, "/?q=music", **device)
    stop_the_clock(page)
    results, way_back = page.locator("#results"), page.get_by_role("link", name="Search instead for pyhton")
    top = results.bounding_box()["y"]
    search_box(page).fill("pyhton")
    page.clock.run_for(200)
    expect_query(page, "python")
    expect(way_back).to_be_hidden()
    assert results.bounding_box()["y"] == top
    page.clock.run_for(1500)
    expect(way_back).to_be_visible()
    assert results.bounding_box()["y"] == top

    search_box(page).fill("free")
    page.clock.run_for(200)
    expect_query(page, "free")
    expect(way_back).to_be_hidden()
    assert results.bounding_box()["y"] == top
    page.clock.run_for(1500)
    expect(page.get_by_role("list", name="Preferences")).to_be_visible()


@SCRIPTED
def test_a_preference_can_be_made_strict_or_removed(visit, site, scripted):
    page = visit(site, "/?q=free+python+for+beginners&filter=price:Paid", java_script_enabled=scripted)
    preferences = page.get_by_role("list", name="Preferences").get_by_role("listitem")
    expect(preferences).to_contain_text(["Prefer Free", "Prefer Beginner"])
    page.get_by_role("link", name="Only these: Free").click()
    expect(page.get_by_role("link", name="Remove filter Price: Free")).to_be_visible()
    assert parameters(page) == {"q": ["python for beginners"], "filter": ["price:Free"]}
    page.get_by_role("link", name="Remove preference: Prefer Beginner").click()
    expect(search_box(page)).to_have_value("python")
    expect(preferences).to_have_count(0)
    assert parameters(page) == {"q": ["python"], "filter": ["price:Free"]}


@pytest.mark.parametrize(
    ("path", "chip"),
    [
        ("/?q=python+not+for+data+science", "Less about data science"),
        ("/?q=history+in+Spanish&filter=language:Spanish", "Prefer Spanish"),
    ],
)
def test_no_strict_filter_is_offered_where_there_is_none_to_add(visit, site, path, chip):
    expect(visit(site, path).get_by_role("list", name="Preferences")).to_have_text(chip)


@pytest.mark.parametrize(
    ("text", "chip", "link", "rest"),
    [("tinkerfen python", "Prefer", "Only these", {"q": ["python"]}), ("tinkerfen", "Only", "Keep as a filter", {})],
)
def test_a_provider_is_a_chip_that_can_become_a_filter_or_be_removed(visit, site, text, chip, link, rest):
    name, page = "Tinkerfen Institute of Technology", visit(site, f"/?q={text}")
    expect(page.get_by_role("list", name="Preferences")).to_contain_text(f"{chip} {name}")
    expect(page.get_by_text("hide nothing")).to_have_count(len(rest))
    page.get_by_role("link", name=f"{link}: {name}").click()
    expect(page.get_by_role("link", name=f"Remove filter Organisation: {name}")).to_be_visible()
    assert parameters(page) == rest | {"filter": [f"org:{name}"]}
    page.go_back()
    page.get_by_role("link", name=f"Remove preference: {chip} {name}").click()
    expect(page.get_by_role("list", name="Preferences")).to_have_count(0)
    assert parameters(page) == rest


def test_a_name_becomes_a_filter_in_all_its_spellings_of_one_field(app_of, sample_home, english):
    filters = ("org:North U", "platform:north", "org:North University")
    named = Preference("north", filters[0], None, "art", "provider", "North U", filters)
    with app_of(sample_home)[0].test_request_context():
        (chip,) = controls.preference_chips(Request("north art"), RewriteSummary("art", preferences=(named,)), english)
    assert parse_qs(urlsplit(chip.filter_url).query) == {"q": ["art"], "filter": [filters[0], filters[2]]}


def test_the_nearest_courses_are_not_passed_off_as_matches(visit, site):
    page = visit(site, "/?q=haskell")
    expect(page.get_by_role("status")).to_have_text("No course matches “haskell”.")
    expect(page.get_by_role("heading", name="Nearest courses")).to_be_visible()
    expect(titles(page).first).to_be_visible()
    search_box(page).fill("violin")
    expect(page.get_by_role("status")).to_contain_text("for “violin”")
    expect(page.get_by_role("heading", name="Nearest courses")).to_have_count(0)


def test_markup_in_corrections_and_preferences_stays_text(visit, site):
    page = visit(site, "/?q=pyhton+not+for+<i>data</i>")
    expect(page.get_by_role("link", name="Search instead for pyhton not for <i>data</i>")).to_be_visible()
    expect(page.get_by_role("list", name="Preferences")).to_contain_text("<i>data</i>")
    expect(page.locator("main i")).to_have_count(0)


def test_a_related_search_replaces_the_text(visit, site):
    page = visit(site, "/?q=history&spell=false")
    link = page.get_by_role("navigation", name="Related searches").get_by_role("link").first
    text = link.inner_text()
    link.click()
    expect(search_box(page)).to_have_value(text)
    expect(page.get_by_role("status")).to_be_in_viewport()
    assert parameters(page) == {"q": [text]}


def test_related_searches_are_few_and_differ(app_of, sample_home):
    dropped = ["historians", "using history", "WorldHistory", "world histories", "история", "art history"]
    kept = ["world history", "Rome", "Greece", "Egypt", "Persia", "archives"]
    expansions = tuple(Expansion(text, "words", 0.2) for text in [kept[0], *dropped, *kept[1:], "empires"])
    avoided = Preference("not art", None, "art", "history", "exclusion", "art")
    rewrite = RewriteSummary("history", None, (avoided,), (), expansions)
    with app_of(sample_home)[0].test_request_context():
        vocabulary = Bundle.current(Home(sample_home)).vocabulary
        assert list(controls.related_searches(Request("history not art"), rewrite, vocabulary)) == kept


def test_an_entity_is_mentioned_only_if_it_tells_something(visit, site):
    page = visit(site, "/?q=java")
    expect(page.get_by_text("Understood “java” as Java (programming language)")).to_be_visible()
    page.goto("/?q=machine+learning")
    expect(page.get_by_text("Understood")).to_have_count(0)
    names = {"svm": "support vector machine", "databases": "Database", "sql": "SQL"}
    entities = tuple(LinkedEntity(label, label, "", mention) for mention, label in names.items())
    assert controls.senses(RewriteSummary("", entities=entities)) == [entities[0]]


def offer(page, *texts):
    page.route("**/api/suggest?*", lambda route: route.fulfill(json={"suggestions": [{"text": t} for t in texts]}))


def test_suggestions_follow_the_keyboard(visit, site):
    page = visit(site)
    offer(page, "python", "pytorch")
    box, options = page.get_by_role("combobox", name="Search courses"), suggestions(page)
    box.fill("py")
    expect(box).to_have_attribute("aria-expanded", "true")
    for key, at in [("ArrowDown", 0), ("ArrowDown", 1), ("ArrowDown", None), ("ArrowUp", 1), ("ArrowUp", 0)]:
        box.press(key)
        expect(box).to_be_focused()
        chosen = [] if at is None else [options.nth(at).inner_text()]
        expect(page.get_by_role("listbox").get_by_role("option", selected=True)).to_have_text(chosen)
        assert box.get_attribute("aria-activedescendant") == (None if at is None else f"suggestion-{at}")
    box.press("Enter")
    expect_query(page, "python")
    expect(box).to_have_value("python")
    expect(box).to_have_attribute("aria-expanded", "false")
    page.go_back()
    expect(box).to_have_value("")


def test_escape_keeps_the_text_and_gives_the_arrows_back_to_the_results(visit, site):
    page = visit(site)
    box = search_box(page)
    box.fill("pyth")
    expect_query(page, "pyth")
    expect(suggestions(page).first).to_contain_text("Python")
    box.press("Escape")
    expect(suggestions(page)).to_have_count(0)
    expect(box).to_have_value("pyth")
    box.press("ArrowDown")
    expect(titles(page).first.get_by_role("link")).to_be_focused()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Alt+ArrowDown")
    expect(suggestions(page).first).to_be_visible()
    page.keyboard.press("Tab")
    expect(suggestions(page)).to_have_count(0)


@pytest.mark.parametrize("path", ["/", "/courses/ds-240", "/missing"])
def test_a_tapped_suggestion_is_searched_from_every_page(visit, site, path):
    page = visit(site, path, failing=True, **PHONE)
    search_box(page).fill("machine le")
    first = suggestions(page).first
    assert first.bounding_box()["height"] >= 44
    first.tap()
    expect_query(page, "machine learning")
    expect(suggestions(page)).to_have_count(0)


def test_a_suggested_course_opens_whatever_its_id(visit, odd_site):
    page = visit(odd_site)
    for n in range(len(ODD_IDS)):
        search_box(page).fill("potter")
        suggestions(page).filter(has_text=f"Pottery {n} Course").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Pottery {n}")


def test_suggestions_say_what_they_are_and_a_name_or_code_is_searched_for(visit, odd_site):
    page = visit(odd_site)
    search_box(page).fill("sail")
    for line in ("Sails Open Water 2031-04-07 Course", "Sails Harbour School SEA 210 Course"):
        expect(suggestions(page).filter(has_text=line)).to_have_count(1)
    for typed, text, badge in [
        ("harb", "Harbour School", "Provider"),
        ("quay i", "Quay Instructor", "Instructor"),
        ("sea2", "SEA 210", "Course code"),
    ]:
        search_box(page).fill(typed)
        option = suggestions(page).filter(has=page.locator(".words", has_text=text))
        expect(option.locator(".badge")).to_have_text(badge)
        option.click()
        expect_query(page, text)
        expect(page.locator(".card").first).to_have_attribute("data-course", "rigging")


def test_markup_in_a_suggestion_stays_text(visit, site):
    page = visit(site)
    offer(page, MARKUP)
    search_box(page).fill('"><img')
    expect(suggestions(page)).to_have_text([MARKUP])
    expect(page.locator("body img, body script")).to_have_count(0)


@pytest.mark.parametrize("key", ["t", "Enter", "Escape", "Tab"])
def test_a_slow_suggestion_is_dropped(visit, site, key):
    page = visit(site)
    page.route("**/api/suggest?q=py&*", lambda route: None)
    with page.expect_request("**/api/suggest?*"):
        search_box(page).fill("py")
    with page.expect_event("requestfailed", lambda sent: "/api/suggest" in sent.url):
        page.keyboard.press(key)


def test_failing_suggestions_leave_the_search_working(visit, site):
    page = visit(site, failing=True)
    page.route("**/api/suggest?*", lambda route: route.fulfill(status=502, body="Bad gateway"))
    search_box(page).fill("python")
    expect_query(page, "python")
    expect(suggestions(page)).to_have_count(0)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_suggestions_make_way_for_an_input_method(visit, site):
    page = visit(site)
    offer(page, "python")
    search_box(page).fill("py")
    expect(suggestions(page)).to_have_count(1)
    page.keyboard.press("ArrowDown")
    search_box(page).dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(search_box(page)).to_have_value("py")
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "shu", "selectionStart": 3, "selectionEnd": 3})
    expect(suggestions(page)).to_have_count(0)
    keyboard.send("Input.insertText", {"text": "数学"})
    expect(suggestions(page)).to_have_count(1)


@pytest.mark.parametrize("name", ["Topic", "Course group"])
def test_topics_and_clusters_are_collapsed_until_used(visit, site, name):
    page = visit(site)
    first = page.locator("fieldset").filter(has=page.get_by_text(name, exact=True)).locator("input").first
    expect(first).to_be_hidden()
    page.locator("summary", has_text=name).click()
    total = count_beside(first)
    first.check()
    expect_total(page, total)
    expect(first).to_be_focused()
    page.reload()
    expect(first).to_be_visible()
    expect(page.get_by_role("link", name=f"Remove filter {name}:")).to_be_visible()


def test_a_course_links_to_its_topic_and_key_phrases(visit, site):
    page = visit(site)
    for name, links in (
        ("Topic", page.locator("dt:text-is('Topic') + dd a")),
        ("Key phrase", page.get_by_role("list", name="Key phrases").get_by_role("link")),
    ):
        page.goto("/courses/ds-240")
        links.first.click()
        expect(page.get_by_role("link", name=f"Remove filter {name}:")).to_be_visible()
        expect(titles(page).get_by_text("Machine Learning", exact=True)).to_be_visible()


def test_topics_stand_in_for_missing_subjects(visit_home, index_rows):
    rows = map(json.loads, SAMPLE_FILE.read_text("utf-8").splitlines())
    page = visit_home(
        index_rows([{key: row.get(key) for key in ("id", "title", "description")} for row in rows]), "/?q=%3F"
    )
    expect(page.get_by_role("heading", name="Browse by topic")).to_be_visible()
    link = page.get_by_role("list", name="Topics").get_by_role("link").first
    total = count_beside(link)
    link.click()
    expect_total(page, total)
    page.goto("/")
    expect(page.get_by_role("group", name="Topic").get_by_role("checkbox").first).to_be_visible()
