import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from moocsearch.web.labels import Labels
from moocsearch.web.po_files import load_languages

#: The first opens a page in a fraction of the time.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
]


@pytest.fixture
def english(tmp_path):
    return Labels(load_languages(tmp_path)[0])


@pytest.fixture(scope="module")
def browser(unavailable):
    if not (program := next(filter(None, map(shutil.which, PROGRAMS)), None)):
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


@pytest.fixture
def visit_home(serving, visit):
    """Serves a home and opens a page of it. The page closes first, or its last requests would find no server."""
    with ExitStack() as running:

        def open_page(home, path, **options):
            page = visit(running.enter_context(serving(home)), path, **options)
            running.callback(page.close)
            return page

        yield open_page
