import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
]


@pytest.fixture(scope="module")
def browser(unavailable):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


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
