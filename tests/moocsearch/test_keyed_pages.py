"""The pages and the site script in Chromium, on a server that requires search keys."""

import pytest
from playwright.sync_api import expect

import moocsearch


@pytest.fixture(scope="module")
def site(copy_of_sample, serving):
    home = copy_of_sample("[keys]\nrequired = true")
    with serving(home) as url:
        yield url, moocsearch.keys(home)


def test_a_link_with_a_key_opens_pages_that_stay_within_it(site, visit):
    url, keys = site
    key = keys.mint(["org:Lanternmoss School of the Arts"])
    page = visit(url, f"/?q=guitar&key={key}", failing=True)
    assert page.url == f"{url}/?q=guitar"
    assert key not in page.content() + page.evaluate("document.cookie + document.referrer")
    with page.expect_response("**/api/suggest*") as suggested:
        page.get_by_role("combobox").first.fill("guit")
    assert suggested.value.json()["suggestions"]
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Fingerstyle and Blues Guitar").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Fingerstyle and Blues Guitar")
    assert page.goto("/courses/cs-101").status == 404
    keys.revoke(key)
    page.goto("/")
    expect(page.get_by_role("heading", level=1)).to_have_text("You need a new link")


def test_the_site_script_sends_its_key_from_another_origin(site, browser, stand_in):
    url, keys = site
    html = f"""<a class="course" data-id="cs-101" href="#">Python</a>
        <script src="{url}/static/events.js" data-results=".course" data-query="q" data-id-attribute="data-id"
        data-key="{keys.mint(["level:Beginner"])}"></script>"""
    with stand_in(lambda _: (200, html.encode(), ("Content-Type", "text/html"))) as origin, browser.new_page() as page:
        page.goto(f"{origin}/?q=python")
        with page.expect_response(lambda reply: reply.request.method == "POST") as sent:
            page.click(".course")
        assert sent.value.status == 200
