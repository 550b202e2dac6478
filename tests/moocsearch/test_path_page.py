"""The page of a learning path, on a real server in Chromium."""

import html
import itertools
import random
import re
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from moocsearch.web import path_page
from moocsearch.web.path_graph import lay_out
from search_service.paths import plan

NLP = "/path?target=ds-360"
MARKUP = '"><img src=x onerror=alert(1)>'
ODD_TITLES = {"a/../b": f"Clay {MARKUP}", "x&known=1#top": "陶芸と釉薬の基礎" * 8, '100%25 "é"': "Long" * 40}


@pytest.fixture(scope="module")
def site(serving, copy_of_sample):
    with serving(copy_of_sample()) as url:
        yield url


@pytest.fixture(scope="module")
def client(app_of, copy_of_sample):
    return app_of(copy_of_sample())[0].test_client()


def parameters(page):
    return parse_qs(urlsplit(page.evaluate("location.href")).query)


def steps(page):
    return page.get_by_role("list", name="Steps", exact=True).get_by_role("heading")


def ticked(page, name):
    return page.get_by_role("checkbox", name=name, exact=True, checked=True)


def test_a_course_leads_to_its_path_with_reasons_graph_and_grid(visit, site):
    page = visit(site, "/courses/ds-340")
    expect(page.get_by_role("region", name="Take first")).to_contain_text("Machine Learning")
    page.get_by_role("region", name="Take next").get_by_role("link", name="Natural Language Processing").click()
    page.get_by_role("link", name="Plan a path to this course").click()
    path = page.request.get(f"/api{NLP}").json()["steps"]
    titles = [step["title"] for step in path]
    expect(steps(page)).to_have_text(titles)
    expect(page.get_by_role("main")).to_contain_text(f"Explains PyTorch for step {len(path)}, {titles[-1]}")

    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="PyTorch"))
    expect(row.get_by_role("cell")).to_have_text([*[""] * (len(path) - 2), "Explains", "Assumes"])
    graph = page.get_by_role("group", name="Dependency graph")
    expect(graph).to_have_accessible_description(re.compile("Machine Learning comes before Deep Learning"))
    expect(graph.get_by_role("link")).to_contain_text(titles)
    graph.get_by_role("link", name="Deep Learning").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Deep Learning")


def test_ticks_replan_in_place_keep_the_focus_and_can_be_undone(visit, site):
    page = visit(site, NLP)
    whole = steps(page).all_inner_texts()
    page.get_by_role("checkbox", name="I know this: probability").click()
    expect(ticked(page, "probability")).to_be_focused()
    expect(steps(page).filter(has_text="Probability")).to_have_count(0)
    shorter = steps(page).all_inner_texts()
    assert set(shorter) < set(whole)
    page.get_by_role("checkbox", name="I have taken this: Deep Learning").click()
    expect(ticked(page, "Deep Learning")).to_be_focused()
    expect(page.get_by_role("heading", name="You can start right away")).to_be_visible()
    expect(page.get_by_role("table")).to_have_count(0)
    assert parameters(page) == {"target": ["ds-360"], "known": ["probability"], "completed": ["ds-340"]}

    page.go_back()
    expect(steps(page)).to_have_text(shorter)
    ticked(page, "probability").click()
    expect(steps(page)).to_have_text(whole)
    expect(page.get_by_role("checkbox", name="I know this: probability")).to_be_focused()
    assert parameters(page) == {"target": ["ds-360"]}


def test_a_filter_shows_what_it_leaves_unexplained(visit, site):
    page = visit(site, NLP)
    page.get_by_role("checkbox", name="Free").check()
    gaps = page.get_by_role("region", name="Not explained on this path")
    gaps.get_by_role("checkbox", name="I know this: PyTorch").click()
    expect(ticked(page, "PyTorch")).to_be_visible()
    expect(page.get_by_role("main")).not_to_contain_text("Learn PyTorch")
    assert parameters(page)["filter"] == ["price:Free"]


def test_a_typed_term_goes_along_to_another_goal(visit, site):
    page = visit(site)
    page.get_by_role("link", name="Learning paths").click()
    page.get_by_label("Your goal").fill("natural language processing")
    page.keyboard.press("Enter")
    expect(steps(page).last).to_have_text("Natural Language Processing")
    box = page.get_by_label("Add a term you know")
    box.press_sequentially("TCP/IP")
    box.press("Enter")
    expect(ticked(page, "TCP/IP")).to_be_visible()
    expect(box).to_be_focused()
    expect(box).to_be_empty()
    page.get_by_label("Another goal").fill("?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("No course matches “?”.")
    expect(ticked(page, "TCP/IP")).to_be_visible()


def test_a_button_replans_without_javascript(visit, site):
    page = visit(site, NLP, java_script_enabled=False)
    page.get_by_role("checkbox", name="I have taken this: Machine Learning").check()
    page.get_by_role("button", name="Update the path").first.click()
    expect(ticked(page, "Machine Learning")).to_be_visible()
    expect(steps(page).filter(has_text="Machine Learning")).to_have_count(0)


def test_a_failed_replan_can_be_tried_again(visit, site):
    page = visit(site, NLP, failing=True)
    page.context.set_offline(True)
    page.get_by_role("checkbox", name="I know this: probability").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    page.get_by_role("button", name="Try again").click()
    expect(ticked(page, "probability")).to_be_visible()


def test_odd_ids_and_text_stay_themselves_and_fit_a_phone(visit_home, index_rows):
    rows = [{"id": one, "title": html.escape(title), "language": "en"} for one, title in ODD_TITLES.items()]
    rows.append({"id": "..", "title": "Kilns", "prerequisites": [*ODD_TITLES, "astrolabes"]})
    page = visit_home(
        index_rows(rows),
        f"/path?{urlencode({'target': '..', 'known': MARKUP})}",
        viewport={"width": 360, "height": 740},
    )
    assert set(steps(page).all_inner_texts()) == {*ODD_TITLES.values(), "Kilns"}
    expect(page.get_by_role("cell", name="Assumes, unexplained")).to_have_count(1)
    expect(page.get_by_role("group", name=re.compile("Language|Price"))).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for title in ODD_TITLES.values():
        expect(page.locator("body img")).to_have_count(0)
        page.get_by_role("checkbox", name=f"I have taken this: {title}").click()
        expect(ticked(page, title)).to_be_focused()
    assert parameters(page) == {"target": [".."], "known": [MARKUP], "completed": list(ODD_TITLES)[::-1]}


def test_each_choice_in_a_url_has_one_ticked_box(client):
    query = "&known=sets&known=+sets&completed=gone&filter=price:free&filter=price:Free&filter=Level:beginner"
    boxes = re.findall(r'data-key="([^"]*)"[^>]* checked', client.get(NLP + query).text)
    assert boxes == ["known:sets", "completed:gone", "filter:price:Free", "filter:level:Beginner"]


def test_a_path_that_is_not_proven_shortest_says_so(client, monkeypatch):
    assert "may exist" not in client.get(NLP).text
    monkeypatch.setattr(path_page, "plan", lambda *arguments: replace(plan(*arguments), optimal=False))
    assert "may exist" in client.get(NLP).text


@pytest.mark.parametrize(("query", "status"), [("target=none", 404), ("goal=x&filter=no:1", 400), ("goal=+", 200)])
def test_a_bad_address_gets_a_page(client, query, status):
    response = client.get(f"/path?{query}", headers={"Accept": "text/html"})
    assert (response.status_code, response.mimetype) == (status, "text/html")


def test_links_keep_a_path_prefix(client):
    for path in ("/path", NLP, "/path?goal=deep+learning", "/path?goal=%3F"):
        urls = re.findall(r'(?:href|src|action)="([^"#][^"]*)"', client.get(path, "http://localhost/learn").text)
        assert urls and all(url.startswith("/learn/") for url in urls)


def test_a_bundle_without_paths_says_so_and_is_not_linked(app_of, copy_of_sample, monkeypatch):
    monkeypatch.setattr("search_service.searcher.Planner", lambda *_: None)
    client = app_of(copy_of_sample())[0].test_client()
    response = client.get(NLP)
    assert response.status_code == 503 and "moocsearch index" in response.text
    for path in ("/", "/courses/ds-340"):
        response = client.get(path)
        assert response.status_code == 200 and 'href="/path' not in response.text


@pytest.mark.parametrize("abreast", [2, 4])
def test_the_graph_runs_downwards_and_nothing_overlaps(abreast):
    for seed in range(100):
        chance = random.Random(seed)
        readers = {
            step: chance.sample(range(step + 1, 11), min(10 - step, chance.randint(1, 3))) for step in range(1, 11)
        }
        graph = lay_out(readers, abreast=abreast, box_width=100)
        boxes = graph.boxes.values()
        assert graph.width <= abreast * 110 + 8 * 14
        assert all(0 <= box.x <= graph.width - box.width and box.y + box.height <= graph.height for box in boxes)
        assert all(a.y != b.y or abs(a.x - b.x) > a.width for a, b in itertools.combinations(boxes, 2))
        for step, line in graph.lines.items():
            ends = {(int(x), int(y)) for x, y in re.findall(r"(\d+) (\d+)(?=M|$)", line)}
            reached = {one for one, box in graph.boxes.items() if (box.x + 50, box.y - 7) in ends}
            assert reached == set(readers[step])
            assert all(graph.boxes[one].y > graph.boxes[step].y for one in reached)
            for x, y in re.findall(r"M(\d+) (\d+)v", line):
                assert not any(box.y == int(y) + 7 and box.x <= int(x) <= box.x + box.width for box in boxes)
