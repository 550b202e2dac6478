import json
import re
import shutil
import time
from datetime import UTC, datetime

import msgspec
import pytest
from playwright.sync_api import expect

import moocsearch
from course_ranking.merchandising import PINNED
from course_ranking.part_meanings import MEANINGS
from course_ranking.reranking import CROSS_ENCODER
from course_ranking.signals import all_features
from feedback_loop.reports import Report, Trial, write_report
from moocsearch.commands import serving as commands
from search_core.bundle import Bundle
from search_core.errors import SettingsError, SourceError
from search_core.events import SearchRecord
from search_core.home import Home, State
from site_proxy.comparison import SHADOW_FILE, Comparison, Side
from site_proxy.mode import read_mode

VARIABLE, TOKEN = "MOOCSEARCH_CONSOLE_TOKEN", "sixteen-or-more-characters"
BEARER, HTML = {"Authorization": f"Bearer {TOKEN}"}, {"Accept": "text/html"}
MARKUP = '"><img src=x onerror=alert(1)></title><script>alert(2)</script>'
PAGES = (
    *("", "/", "/?period=24h", "/catalogue?period=90d", "/refreshes", "/playground", "/playground?q=violin"),
    *("/rules", "/rules/new?action=boost&where=level:Beginner&by=2&preview=1&try=music", "/experiments", "/shadow"),
)
TABLES = "searches top rising empty unclicked corrections gaps positions latency degraded topics refreshes grades"
OLDER = "20200101-000000-abcd"


@pytest.fixture(autouse=True)
def _token(_no_ambient_login, monkeypatch):
    monkeypatch.setenv(VARIABLE, TOKEN)


@pytest.fixture(scope="module")
def busy_home(copy_of_sample, app_of):
    """It has searches, clicks, a refresh and an earlier bundle."""
    home = Home(copy_of_sample('[server]\nurl_prefix = "/find"'))
    current = home.state().current
    manifest = shutil.copytree(home.bundle_folder(current), home.bundle_folder(OLDER)) / "manifest.json"
    manifest.write_text(manifest.read_text().replace(current, OLDER))
    home.promote(State(current, OLDER))
    app, recorder = app_of(home.path)
    client, now = app.test_client(), datetime.now(UTC)
    for learner in "abc":
        for text in ("xqzt", "=1+1", MARKUP, "pyhton", "violin"):
            reply = client.get("/api/search", query_string={"q": text, "client_id": learner}).json
        click = {"action_name": "click", "timestamp": now.isoformat(), "query_id": reply["query_id"]}
        client.post("/api/events", json=[click | {"event_attributes": {"position": {"ordinal": 1}}}])
    recorder.flush()
    counts = dict.fromkeys(("searches", "events", "used", "clients", "strays", "seconds"), 1)
    trials = (Trial("held-out events", True, "0.61 to 0.67"),)
    report = {"outcome": "promoted", "reason": "It won.", "incumbent": OLDER, "bundle": current}
    write_report(home, Report(time=now, trials=trials, **report, **counts))
    return home


@pytest.fixture(scope="module")
def busy(busy_home, app_of):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, TOKEN)
        return app_of(busy_home.path)


@pytest.fixture
def client(busy):
    return busy[0].test_client()


def every_route(app):
    rules = [rule for rule in app.url_map.iter_rules() if rule.rule.startswith("/console")]
    rules = [rule for rule in rules if rule.endpoint != "console.logout"]
    assert len(rules) > 8
    return [(method, re.sub("<.*>", "top", rule.rule)) for rule in rules for method in rule.methods]


@pytest.mark.parametrize("headers", [{}, HTML, {"Authorization": "Bearer wrong"}, {"Cookie": "moocsearch_console=a.é"}])
def test_every_route_refuses_without_the_token(busy, headers):
    client = busy[0].test_client(use_cookies=False)
    for method, path in every_route(busy[0]):
        response = client.open(path, method=method, headers=headers, query_string={"token": TOKEN})
        assert response.status_code == 401, path
        assert "violin" not in response.text
        assert (response.headers["Cache-Control"], response.headers["X-Frame-Options"]) == ("no-store", "DENY")


def test_with_no_token_set_every_route_says_how_to_set_one(busy_home, app_of, monkeypatch):
    monkeypatch.delenv(VARIABLE)
    app = app_of(busy_home.path)[0]
    for method, path in every_route(app):
        for headers in (HTML, {"Authorization": "Bearer "}):
            response = app.test_client().open(path, method=method, headers=headers, data={"token": ""})
            assert response.status_code == 401
            assert method == "HEAD" or f"Set {VARIABLE}" in response.text


def test_a_short_token_stops_start_up(busy_home, app_of, monkeypatch):
    monkeypatch.setenv(VARIABLE, "short")
    with pytest.raises(SettingsError, match="too short"):
        app_of(busy_home.path)


def test_a_login_is_a_strict_cookie_that_expires(client, monkeypatch):
    response = client.post("/console/login", data={"token": TOKEN, "destination": "//example.org/console/"})
    assert response.location == "/console/"
    cookie = client.get_cookie("moocsearch_console", path="/console")
    assert (cookie.http_only, cookie.same_site, TOKEN in cookie.value) == (True, "Strict", False)
    assert client.get("/console").status_code == 200
    later = time.time() + 13 * 3600
    monkeypatch.setattr("time.time", lambda: later)
    assert client.get("/console").status_code == 401


def test_signing_out_ends_the_login_on_every_server_and_cannot_fail(busy_home, app_of, client):
    client.post("/console/login", data={"token": TOKEN})
    copied = {"Cookie": f"moocsearch_console={client.get_cookie('moocsearch_console', path='/console').value}"}
    other = app_of(busy_home.path)[0].test_client(use_cookies=False)
    assert other.get("/console", headers=copied).status_code == 200
    for _ in range(2):
        assert client.post("/console/logout", data={"proof": "out of date"}).status_code == 303
    assert other.get("/console", headers=copied).status_code == 401


def test_every_table_is_a_page_and_a_file(client):
    for name in TABLES.split():
        assert "<script" not in (page := client.get(f"/console/tables/{name}", headers=BEARER)).text
        export = client.get(f"/console/tables/{name}.csv", headers=BEARER)
        assert (page.status_code, export.mimetype) == (200, "text/csv")
    top = client.get("/console/tables/top.csv", headers=BEARER).text
    assert '"violin",3,3,1.0' in top
    assert '"\'=1+1",3' in top


def test_the_playground_explains_and_logs_nothing(busy, client):
    ours, stock = client.get("/console/playground?q=violn", headers=BEARER).text.split('id="stock"')
    assert all(text in ours for text in ("Corrected to", "Violin", "<dt>meaning</dt>", MEANINGS["meaning"]))
    assert "No course matches" in stock
    for text in (MARKUP, "-java", '"a b" OR c -d for beginners', "?!", "\0"):
        response = client.get("/console/playground", query_string={"q": text}, headers=BEARER)
        assert (response.status_code, "<script" in response.text) == (200, False)
    busy[1].flush()
    assert len(list(busy[1].log.read(SearchRecord))) == 15


def test_rollback_needs_the_form_s_proof_and_can_be_repeated(busy_home, client):
    before = busy_home.state()
    client.post("/console/login", data={"token": TOKEN})
    assert client.post("/console/rollback", data={"expected": before.current}).status_code == 403
    assert client.post("/console/rollback", headers=BEARER).status_code == 400
    assert client.post("/console/rollback", data={"expected": "another"}, headers=BEARER).status_code == 409
    assert busy_home.state() == before
    for _ in range(2):
        assert client.post("/console/rollback", data={"expected": before.current}, headers=BEARER).status_code == 303
        assert client.get("/healthz").json["bundle"] == before.previous
    assert client.post("/console/rollback", data={"expected": before.previous}, headers=BEARER).status_code == 409
    page = client.get("/console/refreshes").text
    assert "Rolled back</span>" in page and "Promoted" not in page and "Roll back" not in page
    client.post("/console/rollback", data={"expected": before.previous, "to": before.current}, headers=BEARER)
    assert "Promoted" in client.get("/console/refreshes").text


def test_a_failed_refresh_or_index_run_is_shown_until_one_succeeds(busy_home, client):
    with pytest.raises(FileNotFoundError):
        moocsearch.refresh(busy_home.path, queries="missing.tsv", qrels="missing.tsv")
    with pytest.raises(SourceError):
        moocsearch.index("missing.csv", home=busy_home.path)
    page = client.get("/console/refreshes", headers=BEARER).text
    assert all(text in page for text in ("The last refresh failed", "The last index run failed", "missing.csv"))
    moocsearch.refresh(busy_home.path)
    assert "The last refresh failed" not in client.get("/console", headers=BEARER).text
    assert client.get("/console/tables/refreshes.csv", headers=BEARER).text.count('"failed"') == 2


def test_every_part_of_a_score_has_its_meaning():
    parts = {feature.part for feature in (*all_features(), PINNED, CROSS_ENCODER)}
    assert MEANINGS.keys() - parts == {"alternative", "boost"} and parts <= MEANINGS.keys()


def test_shadow_modes_report_and_its_switch(busy_home, client):
    sides = Side(0, []), Side(2, ["cs-101", MARKUP])
    lines = [Comparison(datetime.now(UTC), text, None, *sides, 12.5) for text in ("pyton", MARKUP)]
    (busy_home.path / SHADOW_FILE).write_bytes(msgspec.json.Encoder().encode_lines(lines) + b'{"half')
    page = client.get("/console/shadow", headers=BEARER).text
    title = Bundle.current(busy_home).course_with("cs-101").title
    assert all(text in page for text in ("2 of 2", "12.5", "pyton", title)) and "<script" not in page
    assert client.post("/console/shadow/mode", data={"mode": "on!"}, headers=BEARER).status_code == 400
    client.post("/console/shadow/mode", data={"mode": "off"}, headers=BEARER)
    assert read_mode(busy_home) == "off"


def test_an_unused_private_server_with_hidden_courses(copy_of_sample, app_of):
    home = Home(copy_of_sample())
    courses = list(Bundle.current(home).courses)
    topic = next(one.topic for one in courses if "Violin" in one.title and one.topic)
    hidden = [one.id for one in courses if one.topic == topic or "Violin" in one.title]
    home.rules_file.write_text(f"hidden = {json.dumps(hidden)}")
    client = app_of(home.path, public=False)[0].test_client()
    for path in {*PAGES, "/tables/topics.csv"} - {"/rules"}:
        response = client.get(f"/console{path}", headers=BEARER | HTML)
        assert (response.status_code, topic in response.text, "Violin" in response.text) == (200, False, False)
    assert "No searches in the last 7 days" in client.get("/console", headers=BEARER).text
    for path, status in {
        "?period=1y": 400,
        "/no": 404,
        "/tables/no.csv": 404,
        f"/playground?q={'a' * 1001}": 400,
    }.items():
        response = client.get(f"/console{path}", headers=BEARER | HTML)
        assert (response.status_code, "That did not work" in response.text) == (status, True)
        assert client.get(f"/console{path}", headers=BEARER).json["error"]["message"]


@pytest.mark.parametrize("own", ["", TOKEN])
@pytest.mark.slow
def test_the_demo_prints_a_token_only_if_it_made_one(own, tmp_path, monkeypatch, capsys):
    served = []
    monkeypatch.setenv(VARIABLE, own)
    monkeypatch.setattr(commands, "index", lambda *_, **__: None)
    monkeypatch.setattr(commands, "_serve", lambda _, settings: served.append(settings.server.port))
    commands.demo(port=0, home=tmp_path)
    ending = f"your {VARIABLE}" if own else f"the token {commands.os.environ[VARIABLE]}"
    assert capsys.readouterr().out == f"Console on http://127.0.0.1:{served[0]}/console with {ending}\n"


def test_an_operator_on_a_phone_under_a_prefix(busy_home, visit_home):
    before = busy_home.state()
    page = visit_home(
        busy_home.path, "/find/console/catalogue?period=30d", failing=True, viewport={"width": 360, "height": 740}
    )
    for token in ("wrong", TOKEN):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
    expect(page).to_have_url("/find/console/catalogue?period=30d")
    expect(page.locator("#gaps")).to_contain_text("xqzt")
    expect(page.locator("#map circle").first).to_be_visible()
    for path in reversed(PAGES):
        assert page.goto(f"/find/console{path}").ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("#top").get_by_role("link", name=MARKUP).click()
    expect(page.get_by_label("Query")).to_have_value(MARKUP)
    page.get_by_role("link", name="Refreshes").click()
    expect(page.locator("#refreshes")).to_contain_text("0.61 to 0.67")
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("status")).to_contain_text(f"Rolled back to {before.previous}")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
