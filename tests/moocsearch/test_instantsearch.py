"""The InstantSearch client in Chromium, with the real libraries from npm, on a site of another origin."""

import re
import shutil
import subprocess
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from feedback_loop.events.visits import join
from tests.moocsearch.test_page_events import Server, running

MANUAL = (Path(__file__).parents[2] / "docs/instantsearch.md").read_text()
VERSIONS = {
    "instantsearch.js": "4.123.1",
    "instantsearch.css": "8.25.1",
    "react-instantsearch": "7.55.1",
    "react": "19.3.1",
    "react-dom": "19.3.1",
    "esbuild": "0.28.2",
}
CDN = "https://cdn.jsdelivr.net/npm/"
HEAD = '<!doctype html><meta charset="utf-8">'
HOSTILE = """<img src=x onerror="alert(1)"> R&amp;D's <mark>own</mark> __ais-highlight__"""
ORGS = ["Kiln College", "Clay & Co: Online", "-Minus School", "École du Grès", "Wheel Works"]
ROWS = [
    {
        "id": f"pot/{n}",
        "title": f"Pottery {n}",
        "description": f"Over {n + 2} lessons at the bench, and with patience, you throw pottery and then fire it.",
        "org": ORGS[n % 5 if n < 25 else 0],
        "level": ["Beginner", "Intermediate", "Advanced"][n % 3],
        "skills": [skill for step, skill in ((2, "glazing"), (3, "throwing"), (5, "firing")) if n % step == 0],
        "price": 10 * (n % 6),
        "duration": f"{n + 1} weeks" if n % 2 else f"{7 * (n + 1)} days",
        "start_date": f"2027-03-{n + 1:02}",
        "certificate": n % 4 == 0,
        "margin": n,
    }
    for n in range(30)
]
#: Indexing takes a source's tags out, and reads its entities.
WEAVING = escape(f"Weaving {HOSTILE}")
OTHERS = [
    {"id": "hostile", "title": WEAVING, "description": WEAVING, "org": [escape(f"Loom {HOSTILE}")]},
    {"id": "draft", "title": "Pottery secrets", "org": "Kiln Secrets", "price": 999},
]
WIDGETS = """
<script src="%sinstantsearch.js@%s/dist/instantsearch.production.min.js"></script>
<script type="module">
  import { moocsearchClient } from "https://search.example.org/static/instantsearch.js";
  window.searchClient = moocsearchClient("https://search.example.org", %s);
  const add = (id, kind, options) => instantsearch.widgets[kind]({
    container: document.body.appendChild(Object.assign(document.createElement("div"), { id })), ...options });
  window.search = instantsearch({ indexName: "courses", searchClient, insights: searchClient.insights, routing: true });
  search.addWidgets([add("box", "searchBox"), add("stats", "stats"), %s]).start();
</script>
"""
FACETS = """
  add("org", "refinementList", { attribute: "org", limit: 2, showMore: true }),
  add("skills", "refinementList", { attribute: "skills", operator: "and" }),
  add("level", "menu", { attribute: "level" }),
  add("certificate", "toggleRefinement", { attribute: "certificate" }),
  add("price", "rangeInput", { attribute: "price" }),
  add("current", "currentRefinements"), add("clear", "clearRefinements"),
"""
IDS = 'add("hits", "hits", { templates: { item: (hit) => hit.id } })'


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def widgets(more, options="{}"):
    return HEAD + WIDGETS % (CDN, VERSIONS["instantsearch.js"], options, more)


@pytest.fixture(scope="module")
def project(unavailable, new_folder):
    if not shutil.which("npm"):
        unavailable("npm is not installed")
    folder, packages = new_folder(), [f"{name}@{version}" for name, version in VERSIONS.items()]
    command = ["npm", "install", "--prefix", folder, "--prefer-offline", "--ignore-scripts", "--no-audit", *packages]
    if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        unavailable(f"InstantSearch cannot be had from npm: {done.stderr[-300:]}")
    return folder


@pytest.fixture(scope="module")
def site(browser, project, stand_in, index_rows, app_of):
    """The site's origin, its files by path, and the search server that allows it."""
    files = {}

    def answer(request):
        path = urlsplit(request.path).path
        kind = "text/javascript" if path.endswith(".js") else "text/html"
        return 200, files.get(path, f"{HEAD}The course").encode(), ("Content-Type", kind)

    with ExitStack() as stack:
        origin, home = stack.enter_context(stand_in(answer)), index_rows(ROWS + OTHERS)
        (home / "rules.toml").write_text('hidden = ["draft"]')
        with (home / "moocsearch.toml").open("a") as file:
            file.write(f'\n[server]\nallow_origins = ["{origin}"]\n')
        app, recorder = app_of(home)
        yield origin, files, Server(stack.enter_context(running(app)), recorder, [], [])


@pytest.fixture
def server(site):
    site[2].recorder.flush()
    site[2].recorder.log.erase(None)
    return site[2]


@pytest.fixture
def show(browser, project, site, server):
    """Opens HTML on the site. Any uncaught error, dialog or request to a third origin fails the test."""
    origin, files, _ = site
    faults = []

    def from_npm(route):
        name, version, path = re.fullmatch(r"(.+?)@(.+?)/(.+)", route.request.url.removeprefix(CDN)).groups()
        assert version == VERSIONS[name]
        route.fulfill(path=project / "node_modules" / name / path)

    def open_page(html, first=""):
        files["/"] = html.replace("https://search.example.org", server.url)
        page = context.new_page()
        page.searches, page.ended = [], set()
        page.on("request", lambda sent: "/api/search" in sent.url and page.searches.append(sent))
        page.on("requestfinished", lambda sent: page.ended.add(sent))
        page.on("requestfailed", lambda sent: page.ended.add(sent))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.add_init_script(first)
        page.goto(origin)
        return page

    with browser.new_context() as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.route("https://**/*", lambda route: (faults.append(route.request.url), route.abort()))
        context.route(f"{CDN}**/*", from_npm)
        # Long timers wait until the test fires them, so a slow machine is never taken for a learner at rest.
        context.add_init_script("""
            const soon = setTimeout, waiting = [];
            window.setTimeout = (work, ms, ...more) => ms > 1000 ? -waiting.push(work) : soon(work, ms, ...more);
            window.rest = () => waiting.splice(0).forEach((work) => work());""")
        yield open_page
        for page in context.pages:
            settle(page)
    assert not faults


@pytest.fixture(scope="module")
def react_page(project, site):
    _, files, server = site
    with urlopen(f"{server.url}/static/instantsearch.js") as client:
        (project / "moocsearch.js").write_bytes(client.read())
    (project / "Search.jsx").write_text(example("jsx").replace("https://search.example.org", server.url))
    main = """import { createRoot } from "react-dom/client"; import Search from "./Search.jsx";
        createRoot(document.getElementById("root")).render(<Search />);"""
    command = [project / "node_modules/.bin/esbuild", "--bundle", "--loader=jsx", "--jsx=automatic"]
    files["/app.js"] = subprocess.run(
        command, input=main, cwd=project, capture_output=True, text=True, check=True
    ).stdout
    return f'{HEAD}<div id="root"></div><script src="/app.js"></script>'


@pytest.fixture(params=["plain", "react"])
def documented(request):
    return example("html") if request.param == "plain" else request.getfixturevalue("react_page")


def settle(page):
    """An earlier keystroke's search may be answered after a later one's."""
    while not page.ended.issuperset(page.searches):
        page.wait_for_timeout(20)


def has_total(page, total):
    settle(page)
    expect(page.locator(".ais-Stats")).to_contain_text(re.compile(rf"^{total or 'No'} results? "))


def listed(page, within):
    labels, counts = (page.locator(f"{within} [class$={part}]").all_inner_texts() for part in ("labelText", "-count"))
    return dict(zip(labels, map(int, counts), strict=True))


def choose(page, within, label):
    page.locator(within).get_by_text(label, exact=True).click()


def ask(page, params, index="courses"):
    """The client's result for one request, or its error's message."""
    return page.evaluate(
        "(request) => searchClient.search([request]).then(({ results }) => results[0], (error) => error.message)",
        {"indexName": index, "params": params},
    )


def test_the_documented_page_searches_and_a_click_is_all_that_counts(show, documented, server):
    page = show(documented)
    has_total(page, 31)
    page.locator("input[type=search]:not(.ais-RefinementList *)").press_sequentially("pottery")
    has_total(page, 30)
    expect(page.locator(".ais-Highlight:not(.ais-RefinementList *) mark")).to_have_text(["Pottery"] * 20)
    expect(page.locator(".ais-Snippet mark")).to_have_text(["pottery"] * 20)
    assert len(page.searches) == 1 + len("pottery")

    page.get_by_label("Page 2", exact=True).click()
    expect(page.locator(".ais-Hits-item")).to_have_count(10)
    link = page.locator(".ais-Hits-item a").nth(2)
    course = f"pot/{link.inner_text().split()[1]}"
    link.click()
    (visit,) = server.visits(page, ("click", 2))
    assert (visit.search.user_query, visit.search.query_response_hit_ids[2]) == ("pottery", course)
    searches, (event,) = server.stored()
    assert (len(searches), event.query_id, event.ordinal) == (len(page.searches), visit.search.query_id, 23)
    assert visit.client


def test_the_documented_page_searches_a_facet_and_keeps_its_state_in_the_url(show, documented):
    page = show(documented)
    for typed, marked, label, total in (("kil", "Kil", ORGS[0], 10), ("gres", "Grès", ORGS[3], 15)):
        page.locator(".ais-RefinementList input[type=search]").fill(typed)
        expect(page.locator(".ais-RefinementList-labelText")).to_have_text([label])
        expect(page.locator(".ais-RefinementList mark")).to_have_text([marked])
        page.locator(".ais-RefinementList-labelText").click()
        has_total(page, total)
    page.wait_for_url(re.compile("Kiln.*Gr"))
    page.reload()
    has_total(page, 15)


def test_the_documented_page_shows_markup_as_text(show, documented):
    page = show(documented)
    page.locator("input[type=search]:not(.ais-RefinementList *)").fill("weaving")
    has_total(page, 1)
    page.locator(".ais-RefinementList input[type=search]").fill("loo")
    expect(page.locator("mark")).to_have_text(["Loo", "Weaving", "Weaving"])
    for part in (".ais-Hits-item a", ".ais-Snippet", ".ais-RefinementList-labelText"):
        assert page.locator(part).inner_text().replace("\u2060", "").split(" ", 1)[1] == HOSTILE
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("escapes", ["true", "false"])
def test_any_attribute_can_be_highlighted_or_cut(show, escapes):
    page = show(
        widgets(f"""
        instantsearch.widgets.configure({{ attributesToSnippet: ["description:4"] }}),
        add("hits", "hits", {{ escapeHTML: {escapes}, templates: {{ item: (hit, {{ html, components }}) =>
          html`${{["title", "org", "skills", "price", "extra.duration"].map((attribute) =>
            html`<p>${{components.Highlight({{ hit, attribute }})}}</p>`)}}
          <p>${{components.Snippet({{ hit, attribute: "description" }})}}</p>` }} }}),
        add("raw", "hits", {{ escapeHTML: {escapes},
          templates: {{ item: (hit) => hit._highlightResult.org[0].value }} }})
        """)
    )
    page.locator("#box input").fill('"Pottery 15"')
    has_total(page, 1)
    shown = ["Pottery 15", ORGS[0], "throwing, firing", "30", "16 weeks", "…throw pottery and then…"]
    expect(page.locator("#hits p")).to_have_text(shown)
    page.locator("#box input").fill("weaving")
    expect(page.locator("#raw")).to_contain_text("""Loom <img src=x onerror="alert(1)"> R&amp;D's""")
    expect(page.locator("#hits p").first).to_contain_text("""Weaving <img src=x onerror="alert(1)"> R&amp;D's""")


def test_facets_combine_and_each_step_is_one_request(show, server):
    page = show(widgets(f'{FACETS} {IDS}, instantsearch.widgets.configure({{ filters: "price >= 0" }})'))
    has_total(page, 30)
    assert len(listed(page, "#org")) == 2
    page.get_by_text("Show more").click()
    expect(page.locator("#org li")).to_have_count(len(ORGS))
    assert [page.locator("#price input").nth(at).get_attribute("placeholder") for at in (0, 1)] == ["0", "50"]
    expect(page.locator("#certificate input")).to_be_enabled()

    holding = {}

    def kept(without=None):
        return [row for row in ROWS if all(holds(row) for name, holds in holding.items() if name != without)]

    def set_prices():
        for at, price in enumerate(["0", "20"]):
            page.locator("#price input").nth(at).fill(price)
        page.locator("#price button").click()

    steps = [
        ("org", ORGS[0], lambda row: row["org"] == ORGS[0]),
        ("org", ORGS[2], lambda row: row["org"] in ORGS[0:3:2]),
        ("org", ORGS[1], lambda row: row["org"] in ORGS[:3]),
        ("skills", "glazing", lambda row: "glazing" in row["skills"]),
        ("price", None, lambda row: row["price"] <= 20),
        ("skills", "throwing", lambda row: {"glazing", "throwing"} <= set(row["skills"])),
        ("certificate", "certificate", lambda row: row["certificate"]),
        ("level", "Beginner", lambda row: row["level"] == "Beginner"),
    ]
    for done, (name, label, holding[name]) in enumerate(steps, 2):
        choose(page, f"#{name}", label) if label else set_prices()
        page.wait_for_function("search.status === 'idle'")
        expect(page.locator("#hits li")).to_have_count(len(kept()))
        assert set(page.locator("#hits li").all_inner_texts()) == {row["id"] for row in kept()}
        assert +Counter(listed(page, "#org")) == Counter(row["org"] for row in kept("org"))
        assert listed(page, "#skills") == Counter(skill for row in kept() for skill in row["skills"])
        assert page.locator("#price input").last.get_attribute("max") == str(max(r["price"] for r in kept("price")))
        assert len(page.searches) == done
    assert len(server.stored()[0]) == len(page.searches)

    expect(page.locator("#current .ais-CurrentRefinements-item")).to_have_count(5)
    page.locator("#clear button").click()
    has_total(page, 30)


def test_a_menu_keeps_its_other_values_within_a_configured_filter(show):
    filters = "level:Beginner OR level:Advanced"
    page = show(widgets(f'{FACETS} instantsearch.widgets.configure({{ filters: "{filters}" }})'))
    has_total(page, 20)
    choose(page, "#level", "Advanced")
    has_total(page, 10)
    expect(page.locator("#level li")).to_have_text([re.compile(rf"{name}\s*10") for name in ("Advanced", "Beginner")])


def test_two_choices_on_one_field_both_hold_and_are_logged_once(show, server):
    menu = 'add("menu", "numericMenu", { attribute: "price", items: [{ label: "Any" }, { label: "Low", end: 20 }] })'
    page = show(widgets(f'add("list", "refinementList", {{ attribute: "price" }}), {menu}'))
    choose(page, "#menu", "Low")
    has_total(page, 15)
    choose(page, "#list", "Paid")
    has_total(page, 10)
    assert listed(page, "#list") == {"Free": 5, "Paid": 25}
    assert len(server.stored()[0]) == 3


def test_typed_columns_have_ranges_in_the_units_given(show):
    sliders = """add("weeks", "rangeSlider", { attribute: "extra.duration" }),
        add("start", "rangeInput", { attribute: "start_date" })"""
    page = show(widgets(sliders, '{ units: { duration: "weeks", start_date: "date" } }'))
    handle = page.locator("#weeks [role=slider]").first
    expect(handle).to_have_attribute("aria-valuemax", "30")
    handle.press("ArrowRight")
    has_total(page, 29)
    first, tenth = (str(int(datetime(2027, 3, day, tzinfo=UTC).timestamp())) for day in (2, 10))
    expect(page.locator("#start input").first).to_have_attribute("placeholder", first)
    page.locator("#start input").last.fill(tenth)
    page.locator("#start button").click()
    has_total(page, 9)


def test_sorts_page_sizes_and_endless_pages_keep_each_hit_with_its_search(show, server):
    page = show(
        widgets("""
        add("sort", "sortBy", { items: [{ label: "Best", value: "courses" },
          { label: "Longest", value: "courses:duration:desc" }] }),
        add("size", "hitsPerPage", { items: [{ label: "5", value: 5, default: true }, { label: "3", value: 3 }] }),
        instantsearch.widgets.configure({ userToken: "learner-7" }),
        add("hits", "infiniteHits", { templates: { item: (hit, { html, sendEvent }) => html`<b>${hit.id}</b>
          <i onClick=${() => sendEvent("conversion", hit, "Enrolled")}>Enrol</i>
          <u onClick=${() => sendEvent("click", hit, "not_relevant")}>No</u>` } })""")
    )
    page.locator("#sort select").select_option(label="Longest")
    page.locator("#size select").select_option(label="3")
    expect(page.locator("#hits b")).to_have_text(["pot/29", "pot/28", "pot/27"])
    page.get_by_text("Show more results").click()
    expect(page.locator("#hits b")).to_have_text([f"pot/{n}" for n in range(29, 23, -1)])
    page.locator("#hits u").nth(1).click()
    page.locator("#hits i").nth(5).click()
    visits = server.visits(page, ("not_relevant", 1), ("click", 2), ("enroll", 2))
    assert [visit.search.query_attributes.start for visit in visits] == [0, 3]
    assert {(one.ordinal, one.client_id) for one in server.stored()[1]} == {
        (ordinal, server.recorder.log.hashed("learner-7")) for ordinal in (2, 6)
    }


def test_only_the_search_that_a_learner_rests_on_counts(show, server):
    page = show(widgets(IDS))
    page.locator("#box input").press_sequentially("weaving")
    has_total(page, 1)
    page.wait_for_function("search.status === 'idle' && search.helper.lastResults.query === 'weaving'")
    assert join(*server.stored())[0] == []
    page.evaluate("rest()")
    assert [visit.search.user_query for visit in server.visits(page, ("impression", None))] == ["weaving"]


def test_a_learner_who_opts_out_sends_nothing(show):
    spy = "const real = fetch; window.sent = []; window.fetch = (url, how) => (sent.push(url), real(url, how));"
    page = show(widgets(IDS), f"Object.defineProperty(navigator, 'globalPrivacyControl', {{ value: true }}); {spy}")
    page.wait_for_function("window.moocsearch")
    page.locator("#hits li").first.click()
    page.evaluate("rest()")
    assert [urlsplit(url).path for url in page.evaluate("sent")] == ["/api/search"]
    assert page.evaluate("localStorage.length") == 0


def test_a_key_goes_with_searches_and_events_and_is_not_stored(show, server):
    # The header is noted and taken off, since this key is none of the server's.
    spy = """const real = fetch; window.sent = [];
        window.fetch = (url, { headers, ...how }) => (sent.push([url, headers.Authorization]), real(url, how));"""
    page = show(widgets(IDS, '{ key: "k-123", parameters: { lang: "fr" } }'), spy)
    page.locator("#hits li").first.click()
    server.visits(page, ("click", 0))
    sent = page.evaluate("sent")
    assert [(urlsplit(url).path, header) for url, header in sent] == [
        (path, "Bearer k-123") for path in ("/api/search", "/api/events")
    ]
    assert parse_qs(urlsplit(sent[0][0]).query)["lang"] == ["fr"]
    assert "k-123" not in page.evaluate("JSON.stringify(localStorage)")


def test_filters_mean_what_they_say_or_are_refused(show):
    page = show(widgets(""))
    has_total(page, 31)
    meanings = [
        ({"filters": "price > 10 AND price<40"}, lambda row: 10 < row["price"] < 40),
        ({"filters": "price:10 TO 30 AND price != 20"}, lambda row: row["price"] in (10, 30)),
        ({"filters": f'org:"{ORGS[1]}" OR price = 0'}, lambda row: row["org"] == ORGS[1] or not row["price"]),
        (
            {"filters": "(level:Beginner OR NOT skills:glazing) AND NOT price <= 10 AND 'extra.certificate':false"},
            lambda row: (
                (row["level"] == "Beginner" or "glazing" not in row["skills"])
                and row["price"] > 10
                and not row["certificate"]
            ),
        ),
        ({"numericFilters": ["price>0", "price<=20", "price>=20"]}, lambda row: row["price"] == 20),
        ({"numericFilters": ["price>20", "price<20"]}, lambda row: False),
        ({"numericFilters": [["price=0", "price>40"]]}, lambda row: row["price"] in (0, 50)),
        (
            {"facetFilters": ["level:-Beginner", [f"org:\\{ORGS[2]}"]]},
            lambda row: row["level"] != "Beginner" and row["org"] == ORGS[2],
        ),
    ]
    for params, holds in meanings:
        hits = ask(page, params | {"query": "pottery", "hitsPerPage": 50})["hits"]
        assert {hit["objectID"] for hit in hits} == {row["id"] for row in ROWS if holds(row)}, params

    refusals = [
        ({"filters": "level:Beginner OR price=0 AND price>1"}, "(a OR b) AND c"),
        ({"filters": "(level:Beginner AND price=0) OR price>1"}, "(a OR b) AND c"),
        ({"filters": "NOT (level:Beginner OR price=0)"}, "Write attribute:value"),
        ({"filters": "org:Kiln College"}, "quote a value"),
        ({"filters": "(level:Beginner"}, "not closed"),
        ({"filters": "published"}, "Write attribute:value"),
        ({"filters": "colour:red"}, "no field 'colour'"),
        ({"filters": "margin > 3"}, "no field 'margin'"),
        ({"facets": ["margin"]}, "no field 'margin'"),
        ({"facets": ["organisation"]}, 'called "org"'),
        ({"facetFilters": ["level"]}, "not attribute:value"),
        ({"numericFilters": ["price~3"]}, "no comparison"),
        ({"numericFilters": ["duration<3"]}, 'option "units"'),
        ({"numericFilters": ["level<3"]}, "does not hold numbers"),
        ({"tagFilters": "new"}, '"tagFilters" is not supported'),
        ({"aroundLatLng": "1,2"}, '"aroundLatLng" is not supported'),
        ({"distinct": 3}, "true or false"),
        ({"hitsPerPage": 500}, "from 0 to 100"),
    ]
    for params, message in refusals:
        assert message in ask(page, params), params
    assert "courses:price:asc" in ask(page, {}, "courses_price_asc")


def test_an_origin_that_is_not_allowed_loads_the_client_and_is_told_why_it_cannot_search(browser, stand_in, server):
    with stand_in(lambda _: (200, HEAD.encode(), ("Content-Type", "text/html"))) as origin, browser.new_page() as page:
        page.goto(origin)
        message = page.evaluate(
            """async (url) => (await import(`${url}/static/instantsearch.js`)).moocsearchClient(url)
              .search([{ indexName: "courses" }]).catch((error) => error.message)""",
            server.url,
        )
    assert "server.allow_origins" in message
