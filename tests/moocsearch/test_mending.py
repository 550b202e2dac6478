"""An operator mends search in the console: with the playground, grades, rules and experiments."""

import html
import json

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from feedback_loop.judgements import Judgements, with_grades
from moocsearch.cli import app as command
from search_core.home import Home

TOKEN = "sixteen-or-more-characters"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>'


@pytest.fixture(scope="module")
def site(copy_of_sample, app_of):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOOCSEARCH_CONSOLE_TOKEN", TOKEN)
        return Home(path := copy_of_sample()), *app_of(path)


@pytest.fixture
def home(site):
    yield site[0]
    site[0].rules_file.unlink(missing_ok=True)


@pytest.fixture
def client(site):
    return site[1].test_client()


def page_of(client, path, **parameters):
    response = client.get(f"/console/{path}", query_string=parameters, headers=BEARER)
    assert (response.status_code, "<script" in response.text) == (200, False)
    return html.unescape(response.text)


def ids(client, text, **parameters):
    return [hit["id"] for hit in client.get("/api/search", query_string={"q": text, **parameters}).json["hits"]]


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        ("guitar", "MUS 115", ["Number ", "has “guitar”", "The first result has"]),
        ("guitar", "cs-101", ["No match", "lacks “guitar”", "To match by meaning alone takes"]),
        ("music -guitar", "acoustic guitar", ["No match", "rules out “guitar”"]),
        ('"violin" music', "mus-115", ["No match", "requires “violin”"]),
        ("algorithms", "cs-201", ["Hidden", "hide cs-201"]),
        ("blues", "mus-215", ["Hidden", 'for "blues"']),
        ("guitar", MARKUP, ["No course has"]),
    ],
)
def test_the_playground_explains_any_course(home, client, text, name, said):
    home.rules_file.write_text('hidden = ["cs-201"]\n[[rule]]\naction = "hide"\ncourses = ["mus-215"]\nquery = "blues"')
    page = page_of(client, "playground", q=text, course=name)
    assert [line for line in said if line not in page] == []


def test_the_playground_goes_past_the_first_page(client):
    later = ids(client, "learn", **{"from": 20})
    assert later and all(
        f"<code>{one}</code>" in page_of(client, "playground", q="learn", **{"from": 20}) for one in later
    )


def test_grades_feed_evaluate_and_the_refresh(home, client):
    first, second, *_ = ids(client, "guitar", group="false")
    for text, course, grade in (("Guitar", first, 3), ("guitar ", first, 0), ("guitar", second, 1), ("x", first, 0)):
        assert client.post("/console/grades", data={"q": text, "id": course, "grade": grade}, headers=BEARER).location
    for bad, status in (({"id": first, "grade": 4}, 400), ({"id": "none", "grade": 1}, 404)):
        assert client.post("/console/grades", data={"q": "guitar"} | bad, headers=BEARER).status_code == status
    arguments = ["evaluate", "--json", "--no-baselines", "--no-ablations", "--home", str(home.path)]
    measured = json.loads(CliRunner().invoke(command, arguments, catch_exceptions=False).stdout)
    assert (measured["queries"], measured["systems"][0]["mrr"]) == (1, 0.5)
    merged = with_grades(Judgements({"q": "GUITAR"}, {"q": {first: 2, "other": 1}}), home, {first, second})
    assert merged.grades == {"q": {first: 0, second: 1, "other": 1}}


def test_a_preview_saves_nothing_and_names_what_is_wrong(home, client):
    assert "new</span>" in page_of(client, "rules/new", action="synonyms", words="axe, guitar", preview=1)
    assert "names none of the fields" in page_of(client, "rules/new", action="hide", where="colour:red", preview=1)
    assert "Correct that field" in page_of(client, "rules/new", action="pin", courses="a", until="soon", preview=1)
    assert client.post("/console/rules", data={"action": "boost", "courses": "a"}, headers=BEARER).status_code == 400
    assert not home.rules_file.exists()
    rule = {"action": "pin", "courses": MARKUP, "query": MARKUP, "note": MARKUP}
    assert MARKUP in page_of(client, "rules/new", preview=1, **rule)
    client.post("/console/rules", data=rule, headers=BEARER)
    assert MARKUP in page_of(client, "rules")


def test_from_a_gap_to_a_rule_and_back(site, home, client, visit_home, monkeypatch):
    for learner in "abc":
        assert not ids(client, "xqzt", client_id=learner)
    site[2].flush()
    home.rules_file.write_text(written := "# The operator's own remark\n")
    monkeypatch.setenv("MOOCSEARCH_CONSOLE_TOKEN", TOKEN)
    page = visit_home(home.path, "/console/catalogue", failing=True)

    def press(name, role="button"):
        page.get_by_role(role, name=name).first.click()

    page.get_by_label("Token").fill(TOKEN)
    press("Sign in")
    press("Add a synonym", "link")
    page.get_by_role("textbox", name="Words").fill("xqzt, guitar")
    press("Preview")
    expect(page.locator("#preview")).to_contain_text("Now: 0 results")
    expect(page.locator("#preview")).to_contain_text("Acoustic Guitar")
    press("Save the rule")
    press("See it in the playground", "link")
    assert "mus-115" in ids(client, "xqzt")

    last = page.locator("#ours li").last
    last.get_by_role("button", name="3").click()
    expect(last.get_by_role("button", name="3")).to_have_attribute("aria-pressed", "true")
    course = last.locator("code").inner_text()
    last.get_by_role("link", name="Pin").click()
    press("Try it in an experiment")
    expect(page.locator("#latest")).to_contain_text(f'pin {course} for "xqzt"')
    assert course in ids(client, "xqzt")[:2]
    press("Stop")
    expect(page.locator("#latest")).to_contain_text("No difference")

    press("Rules", "link")
    press("Remove")
    expect(page.locator("#rules")).to_contain_text("There are none yet")
    press("Undo")
    expect(page.locator("#rules")).to_contain_text("xqzt = guitar")
    press("Undo")
    expect(page.locator("#rules")).to_contain_text("There are none yet")
    assert home.rules_file.read_text() == written and not ids(client, "xqzt")
