"""Explore further and the concept game, on a real server in Chromium."""

import re

import pytest
from playwright.sync_api import expect

GAME = "/find/game?course=ds-240"
MARKUP = '"><img src=x onerror=alert(1)>'


@pytest.fixture(scope="module")
def site(serving, copy_of_sample):
    with serving(copy_of_sample('[server]\nurl_prefix = "/find"')) as url:
        yield re.match(r"http://[^/]+", url)[0]


def button(page, name):
    return page.get_by_role("button", name=name)


def submit(page):
    with page.expect_response("**/answers") as answered:
        button(page, "Submit").dblclick()
    return answered.value


def test_a_course_leads_to_a_game_that_is_played_to_its_end(visit, site):
    page = visit(site, "/find/courses/ds-240", viewport={"width": 360, "height": 740})
    further = page.get_by_role("region", name="Explore further")
    expect(further.locator('a[href="/find/?q=deep+learning"]')).to_be_visible()
    expect(further.locator('a[href="/find/courses/ds-340"]').first).to_be_visible()
    further.get_by_role("link", name="Play the concept game").click()
    page.locator("#cards button").first.press("Enter")
    flag, total = page.get_by_role("button", pressed=True).locator("bdi").inner_text(), 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    while page.locator("#end").is_hidden():
        answered = submit(page)
        sent, result = answered.request.post_data_json, answered.json()
        assert result["counted"]
        assert sent["client_id"] == page.evaluate("moocsearch.clientId()")
        assert sent["flagged"] == ([flag] if flag else [])
        flag, total = None, total + result["points"]
        expect(page.locator("#verdict")).to_be_focused()
        button(page, "Next round").click()
        expect(page.locator("#score")).to_be_hidden()
    page.locator("#end").get_by_role("link").first.click()
    expect(button(page, "Submit")).to_be_visible()
    expect(page.locator("#total")).to_contain_text(f"Total: {total} point")


def test_a_fault_keeps_the_flags_and_a_stale_round_is_dealt_again(visit, site):
    page = visit(site, "/find/path", failing=True)
    page.route("**/rounds", lambda route: route.fulfill(json={"cards": [MARKUP], "seal": "old"}), times=1)
    page.route("**/answers", lambda route: route.abort(), times=1)
    page.goto(GAME)
    button(page, MARKUP).click()
    button(page, "Submit 1 flag").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("button", pressed=True)).to_contain_text(MARKUP)
    button(page, "Try again").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("dealt again")
    assert submit(page).json()["counted"]


@pytest.mark.parametrize(
    "setup",
    ["navigator.globalPrivacyControl = true", "Storage.prototype.setItem = () => { throw new Error('blocked') }"],
)
def test_a_private_player_plays_and_leaves_nothing_in_the_browser(visit, site, setup):
    page = visit(site, "/find/path")
    page.add_init_script(setup)
    page.goto(GAME)
    expect(page.locator("#total")).to_contain_text(f"Total: {submit(page).json()['points']} point")
    assert page.evaluate("localStorage.length") == 0


def test_without_a_script_the_page_explains_itself_and_holds_no_expansion(visit, site):
    page = visit(site, GAME, java_script_enabled=False)
    expect(page.locator("noscript p")).to_be_visible()
    assert "backpropagation" not in page.content()


def test_without_events_there_are_concepts_but_no_game(app_of, copy_of_sample):
    client = app_of(copy_of_sample("[events]\nenabled = false"))[0].test_client()
    course = client.get("/courses/ds-240").text
    assert "Explore further" in course
    assert "/game" not in course
    assert client.get("/game?course=ds-240").status_code == 404
